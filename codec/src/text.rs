//! Keeps other people's text from steering a terminal or forging a line of a log.

use std::fmt::Display;

/// Controls, and the marks that reorder text.
pub fn steers_a_terminal(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line of at most `max_bytes`, with its controls spelled out.
pub fn printable(text: impl Display, max_bytes: usize) -> String {
    let mut shown = String::new();
    for character in text.to_string().chars() {
        if steers_a_terminal(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
        if shown.len() > max_bytes {
            shown.truncate(shown.floor_char_boundary(max_bytes - '…'.len_utf8()));
            shown.push('…');
            break;
        }
    }
    shown
}

/// A name or id that a caller sent, fit to be quoted back.
pub fn quotable(name: &[u8]) -> String {
    const MAX_BYTES: usize = 80;
    printable(String::from_utf8_lossy(&name[..name.len().min(2 * MAX_BYTES)]), MAX_BYTES)
}

#[test]
fn controls_and_marks_that_reorder_text_are_escaped() {
    assert_eq!(quotable(b"a\x1b[2J\n\xff"), "a\\u{1b}[2J\\n\u{fffd}");
    assert_eq!(printable("a\u{202e}b", 99), "a\\u{202e}b");
}
