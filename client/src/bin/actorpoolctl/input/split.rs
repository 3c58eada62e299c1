//! Cuts a stream of text into JSON values, and keeps count of lines.
//!
//! serde_json can read an array an element at a time, but does not say where each one starts.

use std::io::{self, BufRead, BufReader, Read};

use serde::{Deserialize, de::IgnoredAny};

/// Enough for the largest Grid, with its cells and what blocks sight in base64.
const MAX_VALUE_MIB: usize = 256;

const BUFFER_BYTES: usize = 64 << 10;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Counted from 1. A column is a byte, as in serde_json's errors.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub line: u64,
    pub column: u64,
}

pub(super) struct Value {
    pub text: Vec<u8>,
    pub start: Position,
    /// If not, the text ends where it stops being JSON.
    pub is_json: bool,
}

#[derive(Clone, Copy)]
enum State {
    Start,
    /// Among values that are in no array.
    Outside,
    AfterArray,
    ArrayStart,
    AfterElement,
}

pub(super) struct Splitter {
    text: BufReader<Box<dyn Read + Send>>,
    position: Position,
    bytes_read: u64,
    state: State,
}

impl Splitter {
    pub(super) fn new(text: Box<dyn Read + Send>) -> Self {
        let position = Position { line: 1, column: 1 };
        Self {
            text: BufReader::with_capacity(BUFFER_BYTES, text),
            position,
            bytes_read: 0,
            state: State::Start,
        }
    }

    pub(super) fn position(&self) -> Position {
        self.position
    }

    pub(super) fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    /// The next value at the top level, or the next element of an array that is there.
    pub(super) fn next_value(&mut self) -> io::Result<Option<Value>> {
        loop {
            match (self.state, self.skip_blanks()?) {
                (State::Start | State::Outside | State::AfterArray, None) => return Ok(None),
                (_, None) => return Err(io::Error::other("the array has no closing `]`")),
                (State::Start, Some(b'[')) => self.state = State::ArrayStart,
                // Its elements would be items too, and later results would not match their lines.
                (State::Outside, Some(b'[')) | (State::AfterArray, _) => {
                    return Err(io::Error::other(
                        "an array must be the whole input; an empty item is `{}`",
                    ));
                }
                (State::Start | State::Outside, _) => {
                    self.state = State::Outside;
                    break;
                }
                (_, Some(b']')) => self.state = State::AfterArray,
                (State::ArrayStart, _) => {
                    self.state = State::AfterElement;
                    break;
                }
                (State::AfterElement, Some(b',')) => {
                    self.advance();
                    if self.skip_blanks()? == Some(b']') {
                        return Err(io::Error::other("JSON allows no comma before this `]`"));
                    }
                    break;
                }
                (State::AfterElement, _) => return Err(io::Error::other("expected `,` or `]`")),
            }
            self.advance();
        }
        self.value().map(Some)
    }

    fn value(&mut self) -> io::Result<Value> {
        let start = self.position;
        let mut recorder = Recorder { splitter: self, text: Vec::new(), given: 0 };
        let scanned =
            IgnoredAny::deserialize(&mut serde_json::Deserializer::from_reader(&mut recorder));
        recorder.keep();
        match scanned {
            Err(error) if error.is_io() => Err(error.into()),
            _ => Ok(Value { text: recorder.text, start, is_json: scanned.is_ok() }),
        }
    }

    fn skip_blanks(&mut self) -> io::Result<Option<u8>> {
        loop {
            match self.peek()? {
                Some(b' ' | b'\t' | b'\r' | b'\n') => self.advance(),
                Some(byte) if byte == BYTE_ORDER_MARK[0] => self.skip_byte_order_mark()?,
                next => return Ok(next),
            }
        }
    }

    /// Files that were joined bring theirs along. It takes up no column.
    fn skip_byte_order_mark(&mut self) -> io::Result<()> {
        for &byte in BYTE_ORDER_MARK {
            if self.peek()? != Some(byte) {
                return Err(io::Error::other("not JSON: no value starts with this character"));
            }
            self.text.consume(1);
            self.bytes_read += 1;
        }
        Ok(())
    }

    fn peek(&mut self) -> io::Result<Option<u8>> {
        Ok(self.text.fill_buf()?.first().copied())
    }

    /// Passes the byte that `peek` gave.
    fn advance(&mut self) {
        self.advance_by(1);
    }

    fn advance_by(&mut self, bytes: usize) {
        let (Position { line, column }, passed) = (self.position, &self.text.buffer()[..bytes]);
        self.position = match passed.iter().filter(|&&byte| byte == b'\n').count() as u64 {
            0 => Position { line, column: column + bytes as u64 },
            lines => {
                let on_the_last = passed.iter().rev().take_while(|&&byte| byte != b'\n').count();
                Position { line: line + lines, column: 1 + on_the_last as u64 }
            }
        };
        self.text.consume(bytes);
        self.bytes_read += bytes as u64;
    }
}

/// Hands serde_json a byte at a time, so that it takes none beyond its value.
struct Recorder<'a> {
    splitter: &'a mut Splitter,
    text: Vec<u8>,
    /// The bytes of the splitter's buffer that have been handed over, and are not in `text` yet.
    given: usize,
}

impl Recorder<'_> {
    fn keep(&mut self) {
        self.text.extend_from_slice(&self.splitter.text.buffer()[..self.given]);
        self.splitter.advance_by(std::mem::take(&mut self.given));
    }

    #[cold]
    fn refill(&mut self) -> io::Result<Option<u8>> {
        self.keep();
        if self.text.len() > MAX_VALUE_MIB << 20 {
            return Err(io::Error::other(format!("an item is over {MAX_VALUE_MIB} MiB of JSON")));
        }
        self.splitter.peek()
    }

    fn is_in_a_number(&self) -> bool {
        let first = self.text.first().or(self.splitter.text.buffer()[..self.given].first());
        matches!(first, Some(b'-' | b'0'..=b'9'))
    }
}

impl Read for Recorder<'_> {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let next = match self.splitter.text.buffer().get(self.given) {
            Some(&byte) => Some(byte),
            None => self.refill()?,
        };
        let (Some(byte), Some(slot)) = (next, buffer.first_mut()) else { return Ok(0) };
        // Only a bare number has no end of its own, and serde_json would take what follows it.
        if matches!(byte, b',' | b']' | b'{' | b'[' | b'"') && self.is_in_a_number() {
            return Ok(0);
        }
        (*slot, self.given) = (byte, self.given + 1);
        Ok(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &'static str) -> Result<Vec<String>, String> {
        let mut splitter = Splitter::new(Box::new(text.as_bytes()));
        let shown = |Value { text, start, .. }| {
            format!("{}:{} {}", start.line, start.column, String::from_utf8(text).unwrap())
        };
        let values = std::iter::from_fn(|| splitter.next_value().transpose());
        values.map(|value| value.map(shown).map_err(|error| error.to_string())).collect()
    }

    #[test]
    fn each_value_is_found_with_its_place() {
        assert_eq!(split("{}\r\n\n {\"a\": \"}\"}").unwrap(), ["1:1 {}", "3:2 {\"a\": \"}\"}"]);
        assert_eq!(split("[{},\n [1],2,3]").unwrap(), ["1:2 {}", "2:2 [1]", "2:6 2", "2:8 3"]);
    }

    #[test]
    fn a_byte_order_mark_is_a_blank_between_values_and_text_within_one() {
        let values = split("{}\n\u{feff}\u{feff}\"\u{feff}\"\u{feff}").unwrap();
        assert_eq!(values, ["1:1 {}", "2:1 \"\u{feff}\""]);
        assert!(split("{}\n\u{ff5b}").unwrap_err().starts_with("not JSON"));
    }

    #[test]
    fn a_broken_array_is_refused() {
        for text in ["{}\n[]\n{}", "[]\n{}"] {
            assert!(split(text).unwrap_err().contains("the whole input"));
        }
        assert_eq!(split("[{}").unwrap_err(), "the array has no closing `]`");
        assert_eq!(split("[{} {}]").unwrap_err(), "expected `,` or `]`");
        assert_eq!(split("[{},]").unwrap_err(), "JSON allows no comma before this `]`");
    }
}
