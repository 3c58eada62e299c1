//! However a body is cut into frames, the same messages are found as in the whole of it.

use actorpool_fuzz::check;

use super::Framing;

#[test]
fn fuzz_frames() {
    check(5000, |choices| {
        let messages = choices.list(5, |choices| {
            let (len, bound) = (choices.number(300), choices.pick(&[1, 1, 6, 300]));
            let len = if len < 300 { len % bound } else { len };
            [&[0][..], &len.to_be_bytes(), &vec![choices.byte(); len.min(300) as usize]].concat()
        });
        let body = choices.damage(messages.concat(), 3);

        let (mut expected, mut end) = (Vec::new(), 0);
        while let Some(&[flag, a, b, c, d]) = body.get(end..end + 5) {
            let len = u32::from_be_bytes([a, b, c, d]) as usize;
            expected.push((flag, len, end + 5));
            end += 5 + len;
        }

        let (mut framing, mut found, mut start) = (Framing::default(), Vec::new(), 0);
        while start < body.len() {
            let len = choices.pick(&[usize::MAX, 0, 1, 2, 4, 5, 6, 100]).min(body.len() - start);
            let mut frame = &body[start..][..len];
            start += len;
            while let Some(len) = framing.next_message(&mut frame) {
                found.push((framing.prefix[0], len, start - frame.len()));
            }
            assert!(frame.is_empty());
        }
        assert_eq!((found, framing.between_messages()), (expected, end == body.len()));
        end == body.len()
    });
}
