//! All that is printed goes through here, so that text from a server or a file stays text.

use std::{
    fmt::Write as _,
    io::{self, IsTerminal, Write},
};

use actorpool_codec::text::{self, steers_a_terminal};
use serde::Serialize;
use tabwriter::TabWriter;

use crate::failure::{Exit, Failure};

/// An error may quote a value of any length.
const MAX_ERROR_BYTES: usize = 2048;

#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub json: bool,
}

impl Output {
    /// Whether a person reads standard output.
    pub(crate) fn is_interactive(self) -> bool {
        !self.json && io::stdout().is_terminal()
    }

    /// Prints a failure on standard error.
    pub(crate) fn report(self, failure: &Failure) {
        if failure.exit == Exit::Success {
            return;
        }
        let line = match self.json {
            true => json_line(failure).unwrap_or_default(),
            false => format!("error: {}\n", printable(&shortened(failure.to_string()))),
        };
        // There is nowhere left to complain if this fails.
        _ = io::stderr().write_all(line.as_bytes());
    }
}

/// Writes to standard output. A reader that has seen enough ends the program quietly.
pub(crate) fn print(text: &str) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).map_err(|error| {
        let closed = error.kind() == io::ErrorKind::BrokenPipe;
        let exit = if closed { Exit::Success } else { Exit::Failed };
        Failure::new(exit, format!("cannot write the output: {error}"))
    })
}

pub(crate) fn json_line(value: &impl Serialize) -> Result<String, Failure> {
    finish_json(serde_json::to_string(value))
}

pub(crate) fn indented(json: &str) -> Result<String, Failure> {
    let mut text = Vec::new();
    let (from, to) = (
        &mut serde_json::Deserializer::from_str(json),
        &mut serde_json::Serializer::pretty(&mut text),
    );
    finish_json(
        serde_transcode::transcode(from, to).map(|()| String::from_utf8_lossy(&text).into()),
    )
}

fn finish_json(json: serde_json::Result<String>) -> Result<String, Failure> {
    let json = json.map_err(|error| Failure::system(format!("cannot write JSON: {error}")))?;
    Ok(harmless(json + "\n"))
}

/// serde_json escapes only the first 32 controls. The others can only be inside strings.
pub(crate) fn harmless(json: String) -> String {
    if json.is_ascii() && !json.contains('\x7f') {
        return json;
    }
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        match character != '\n' && steers_a_terminal(character) {
            true => _ = write!(safe, "\\u{:04x}", u32::from(character)),
            false => safe.push(character),
        }
    }
    safe
}

/// One line, with its controls spelled out.
pub(crate) fn printable(text: &str) -> String {
    text::printable(text, usize::MAX)
}

fn shortened(mut text: String) -> String {
    if text.len() > MAX_ERROR_BYTES {
        let start = text.floor_char_boundary(MAX_ERROR_BYTES / 2);
        let end = text.floor_char_boundary(text.len() - MAX_ERROR_BYTES / 2);
        text.replace_range(start..end, "…");
    }
    text
}

/// Aligned columns and then a blank line, or nothing if there are no rows.
pub(crate) fn table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows = rows.into_iter().map(|row| row.map(|cell| printable(&cell)).join("\t") + "\n");
    let rows: String = rows.collect();
    if rows.is_empty() {
        return rows;
    }
    let mut columns = TabWriter::new(Vec::new());
    write!(columns, "{}\n{rows}", heading.join("\t")).expect("memory takes every write");
    let aligned = columns.into_inner().expect("memory takes every write");
    String::from_utf8_lossy(&aligned)
        .lines()
        .chain([""])
        .flat_map(|it| [it.trim_end(), "\n"])
        .collect()
}

/// A length of time, to about three digits.
pub(crate) fn micros(micros: u64) -> String {
    let (value, unit) = match micros {
        ..1_000 => return format!("{micros} µs"),
        1_000..1_000_000 => (micros as f64 / 1e3, "ms"),
        _ => (micros as f64 / 1e6, "s"),
    };
    let scale = if value < 10.0 { 100.0 } else { 10.0 };
    format!("{} {unit}", (value * scale).round() / scale)
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEERING: &str = "a\u{1b}[2J\u{9b}\u{202e}\n\té";

    #[test]
    fn controls_are_spelled_out_in_a_table() {
        let shown = table(["A", "B"], [[STEERING.into(), "b".into()]]);
        assert_eq!(shown.lines().nth(1), Some(r"a\u{1b}[2J\u{9b}\u{202e}\n\té  b"));
    }

    #[test]
    fn json_has_no_controls_and_means_the_same() {
        let line = json_line(&STEERING).unwrap();
        assert_eq!(line, "\"a\\u001b[2J\\u009b\\u202e\\n\\té\"\n");
        assert_eq!(serde_json::from_str::<String>(&line).unwrap(), STEERING);
    }
}
