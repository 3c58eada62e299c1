//! Converts between JSON and protobuf at a call's expense, and says why not as a [`Failure`].

use actorpool_codec::{
    json::{self, Error, Host, Schema, Stopped},
    text::printable,
};

use super::buffer::{Buffer, Paid, Room};
use crate::failure::{Failure, Limit};

/// Fails if the conversion should stop. It may pause first, to lend its core.
pub(super) type Checkpoint<'a> = &'a dyn Fn() -> Result<(), Failure>;

struct Expenses<'a> {
    room: Room,
    beside: Option<Paid>,
    checkpoint: Checkpoint<'a>,
    stop: Option<Failure>,
}

impl Expenses<'_> {
    fn note<T>(&mut self, result: Result<T, Failure>) -> Result<T, Stopped> {
        result.map_err(|failure| {
            self.stop = Some(failure);
            Stopped
        })
    }
}

impl Host for Expenses<'_> {
    fn checkpoint(&mut self) -> Result<(), Stopped> {
        self.note((self.checkpoint)())
    }

    fn grow(&mut self, output: &mut Vec<u8>, more: usize) -> Result<(), Stopped> {
        let grown = self.room.grow(output, more);
        self.note(grown)
    }

    fn hold(&mut self, bytes: usize) -> Result<(), Stopped> {
        self.beside = None;
        if bytes > 0 {
            self.beside = Some(self.note(self.room.pay_beside(bytes))?);
        }
        Ok(())
    }
}

fn paying(
    room: Room,
    checkpoint: Checkpoint,
    convert: impl FnOnce(&mut dyn Host) -> Result<Vec<u8>, Error>,
    explain: impl FnOnce(Error) -> Failure,
) -> Result<Buffer, Failure> {
    let mut expenses = Expenses { room, beside: None, checkpoint, stop: None };
    match convert(&mut expenses) {
        Ok(bytes) => Ok(Buffer::filled(bytes, expenses.room)),
        Err(error) => Err(expenses.stop.unwrap_or_else(|| explain(error))),
    }
}

/// The protobuf of `text`, whose own lists may have `max_items` elements.
pub(super) fn read(
    what: &str,
    schema: &Schema,
    text: &[u8],
    max_items: usize,
    room: Room,
    checkpoint: Checkpoint,
) -> Result<Buffer, Failure> {
    let explain = |error| {
        let Error::Invalid(mistake) = error else {
            return Failure::TooLarge { what: "the batch", limit: Limit::BatchItems(max_items) };
        };
        let json::Mistake { cause, field, line, column, is_syntax } = *mistake;
        let cause = match is_syntax {
            false => cause,
            true if str::from_utf8(text).is_err() => "it is not JSON in UTF-8".into(),
            true => format!("it is not valid JSON: {cause} at line {line} column {column}"),
        };
        let (at, field) = (if field.is_empty() { "" } else { " at " }, printable(&field, 256));
        Failure::bad_input(format_args!("cannot read {what}{at}{field}: {cause}"))
    };
    paying(room, checkpoint, |host| json::read(schema, text, max_items, host), explain)
}

/// The text of a reply.
pub(super) fn write(
    room: Room,
    checkpoint: Checkpoint,
    write: impl FnOnce(&mut dyn Host) -> Result<Vec<u8>, Error>,
) -> Result<Buffer, Failure> {
    let trimmed = |host: &mut dyn Host| {
        let mut text = write(host)?;
        text.shrink_to_fit();
        Ok(text)
    };
    paying(room, checkpoint, trimmed, |error| {
        Failure::worker_failed(format_args!("cannot write the reply as JSON: {error}"))
    })
}
