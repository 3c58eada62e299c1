//! A `traceparent` is accepted if, and only if, it has the standard's form.

use actorpool_fuzz::check;

use super::traceparent::Parent;

const FORM: &[u8] = b"00-00000000000000000000000000000000-0000000000000000-00";

#[test]
fn fuzz_traceparent() {
    check(5000, |choices| {
        let (version, flags) = (choices.pick(&[0, 0, 1, 0xfe, 0xff]), choices.byte());
        let (trace, span) = (u128::from(choices.extreme()) << choices.below(65), choices.extreme());
        let rest = choices.pick(&["", "", "", "-", "-x"]);
        let text = format!("{version:02x}-{trace:032x}-{span:016x}-{flags:02x}{rest}");
        let text = choices.damage(text, 3);

        let shape = |&byte: &u8| if b"0123456789abcdef".contains(&byte) { b'0' } else { byte };
        let is_valid = match Vec::from_iter(text.iter().map(shape)).strip_prefix(FORM) {
            None => false,
            Some(rest) => {
                (rest.is_empty() || (rest[0] == b'-' && !text.starts_with(b"00")))
                    && !text.starts_with(b"ff")
                    && [3..35, 36..52].into_iter().all(|id| text[id.clone()] != FORM[id])
            }
        };
        let parent = Parent::parse(&text);
        assert_eq!(parent.is_some(), is_valid, "{}", text.escape_ascii());
        if let Some(Parent { trace, span, sampled }) = parent {
            assert_eq!(format!("{trace}-{span}").as_bytes(), &text[3..52]);
            assert_eq!(sampled, b"13579bdf".contains(&text[54]));
        }
        is_valid
    });
}
