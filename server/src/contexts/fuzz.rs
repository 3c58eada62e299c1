//! An id is its 32 hexadecimal digits, and nothing else is.

use actorpool_fuzz::check;

use super::ContextId;

#[test]
fn fuzz_context_ids() {
    check(5000, |choices| {
        let first = choices.pick(&['0', 'f', 'F', '7', '+', '-']);
        let text = format!("{first}{:015x}{:016x}", choices.extreme() >> 4, choices.word());
        let text = choices.damage(text, 3);
        let is_valid = text.len() == 32 && text.iter().all(u8::is_ascii_hexdigit);
        let printed = ContextId::parse(&text).map(|id| id.to_string().into_bytes());
        assert_eq!(printed, is_valid.then(|| text.to_ascii_lowercase()), "{}", text.escape_ascii());
        is_valid
    });
}
