//! Reads messages from JSON: one value, JSON Lines, or an array, an item at a time.

mod message;
mod split;

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Read},
    path::PathBuf,
};

use actorpool_client::Encoded;
use actorpool_codec::json::Schema;
use encoding_rs_io::DecodeReaderBytesBuilder;
use prost_reflect::MessageDescriptor;

use self::split::{Position, Splitter};
use crate::failure::{Failure, Place};

#[derive(Clone)]
pub(crate) enum Source {
    Stdin,
    File(PathBuf),
    Argument(String),
}

impl From<OsString> for Source {
    fn from(argument: OsString) -> Self {
        match argument.to_str().map(str::trim_start) {
            Some("-") => Self::Stdin,
            Some(json) if json.starts_with(['{', '[']) => Self::Argument(json.into()),
            _ => Self::File(argument.into()),
        }
    }
}

impl Source {
    pub(crate) fn open(&self, kind: MessageDescriptor) -> Result<Items, Failure> {
        let bytes: Box<dyn Read + Send> = match self {
            Self::Stdin => Box::new(io::stdin()),
            Self::File(path) => Box::new(File::open(path).map_err(|error| self.mistake(error))?),
            Self::Argument(json) => Box::new(io::Cursor::new(json.clone())),
        };
        // Windows tools write byte-order marks, and PowerShell's `>` writes UTF-16.
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let (schema, splitter) = (Schema::new(&kind), Some(Splitter::new(Box::new(text))));
        Ok(Items { source: self.clone(), kind, schema, splitter })
    }

    /// The size of a file that has one.
    pub(crate) fn bytes(&self) -> Option<u64> {
        let Self::File(path) = self else { return None };
        path.metadata().ok().filter(|it| it.is_file()).map(|it| it.len())
    }

    pub(crate) fn place(&self, at: Position) -> Place {
        Place { line: Some(at.line), column: Some(at.column), ..self.whole() }
    }

    pub(crate) fn mistake(&self, message: impl std::fmt::Display) -> Failure {
        Failure::mistake(message).at(self.whole())
    }

    fn whole(&self) -> Place {
        let file = match self {
            Self::Stdin => "<stdin>".into(),
            Self::File(path) => path.display().to_string(),
            Self::Argument(_) => "<argument>".into(),
        };
        Place { file: Some(file), ..Place::default() }
    }
}

pub(crate) struct Item {
    pub payload: Encoded,
    pub start: Position,
}

/// The items of a source, in order. They go on after one that is JSON of the wrong shape, and end
/// after text that is not JSON, since nothing says where the next would start.
pub(crate) struct Items {
    source: Source,
    kind: MessageDescriptor,
    schema: Schema,
    splitter: Option<Splitter>,
}

impl Items {
    /// The item of a source that must have exactly one. `rule` says why.
    pub(crate) fn only(mut self, rule: &str) -> Result<Item, Failure> {
        let item = self.next().unwrap_or_else(|| Err(self.none()))?;
        let Some(second) = self.next().transpose()? else { return Ok(item) };
        let failure = Failure::mistake(format!("this is a second item, but {rule}"));
        Err(failure.at(self.source.place(second.start)))
    }

    /// The failure for a source without items.
    pub(crate) fn none(&self) -> Failure {
        self.source.mistake(format!("is empty, but must hold a {} as JSON", self.kind.name()))
    }

    /// Whether the last item has been given, or the rest cannot be read.
    pub(crate) fn has_ended(&self) -> bool {
        self.splitter.is_none()
    }

    pub(crate) fn bytes_read(&self) -> Option<u64> {
        self.splitter.as_ref().map(Splitter::bytes_read)
    }
}

impl Iterator for Items {
    type Item = Result<Item, Failure>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut splitter = self.splitter.take()?;
        let value = match splitter.next_value() {
            Ok(value) => value?,
            Err(error) => {
                let failure = Failure::mistake(error).at(self.source.place(splitter.position()));
                return Some(Err(failure));
            }
        };
        self.splitter = value.is_json.then_some(splitter);
        let payload = message::encode(&value, &self.schema, &self.source);
        Some(payload.map(|payload| Item { payload, start: value.start }))
    }
}
