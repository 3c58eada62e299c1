use std::fmt;

use crate::File;

const MAX_BYTES: usize = 4096;

/// Every call is compared with all of them.
const MAX_TOKENS: usize = 256;

/// A bearer token. `Debug` does not show it.
#[derive(Clone, PartialEq, Eq)]
pub struct Token(String);

impl Token {
    /// Takes the characters that RFC 6750 allows, without the white space around them.
    pub fn new(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let is_allowed = |it: char| it.is_ascii_alphanumeric() || "-._~+/=".contains(it);
        match text.chars().position(|it| !is_allowed(it)) {
            Some(index) => Err(format!(
                "character {} of a token is not a letter, a digit or one of -._~+/=",
                index + 1
            )),
            None if text.is_empty() => Err("the token is empty".into()),
            None if text.len() > MAX_BYTES => Err(format!("a token is over {MAX_BYTES} bytes")),
            None => Ok(Self(text.into())),
        }
    }

    /// One or more, with commas or line ends between them.
    pub fn list(text: &str) -> Result<Vec<Self>, String> {
        let tokens = text.split([',', '\n']).filter(|token| !token.trim().is_empty());
        Self::counted(tokens.map(Self::new).collect::<Result<_, _>>()?)
    }

    /// One to a line, but for lines that start with `#`. A comma is refused, or the name in
    /// `alice,<token>` would be a token too.
    pub fn list_in(file: &File) -> Result<Vec<Self>, String> {
        let lines =
            file.text.lines().zip(1..).filter(|(it, _)| !it.is_empty() && !it.starts_with('#'));
        let tokens = lines
            .map(|(line, number)| Self::new(line).map_err(|why| format!("line {number}: {why}")));
        tokens.collect::<Result<_, _>>().and_then(Self::counted).map_err(|why| file.fault(why))
    }

    fn counted(tokens: Vec<Self>) -> Result<Vec<Self>, String> {
        match tokens.len() {
            0 => Err("it holds no token".into()),
            1..=MAX_TOKENS => Ok(tokens),
            _ => Err(format!("it holds more than {MAX_TOKENS} tokens")),
        }
    }

    /// The secret itself.
    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}
