//! Protobuf's JSON mapping, a part at a time.
//!
//! prost-reflect does the mapping, through a tree that can be hundreds of times the size of the
//! message and whose building cannot be interrupted. So reading and writing walk the nesting
//! themselves, and hand it only small parts.

mod keys;
mod partial;
mod read;
#[cfg(test)]
mod tests;
mod write;

use std::io;

use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor, Syntax};

pub(super) use self::{partial::write_partial, read::read, write::write};
use super::buffer::{Buffer, Paid};
use crate::failure::Failure;

/// Fails if the conversion should stop. It may pause first, to lend its core.
pub(super) type Checkpoint<'a> = &'a dyn Fn() -> Result<(), Failure>;

/// Lists are cut into parts of about this size. A multiple of every fixed number's.
const PART_BYTES: usize = 1 << 10;

/// How many times its size a part takes while it is converted: if it is only strings and numbers,
/// and at worst, which is a tree node for every two bytes.
const FLAT_GROWTH: usize = 4;
const TREE_GROWTH: usize = 512;

const STEPS_PER_CHECKPOINT: usize = 64;

/// Where a conversion goes. Writing to it reaches checkpoints.
struct Output<'a> {
    buffer: Buffer,
    checkpoint: Checkpoint<'a>,
    steps: usize,
}

impl<'a> Output<'a> {
    fn new(buffer: Buffer, checkpoint: Checkpoint<'a>) -> Self {
        Self { buffer, checkpoint, steps: 0 }
    }

    fn put(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.step(bytes.len())?;
        self.buffer.put(bytes)
    }

    /// Counts some work on `bytes`.
    fn step(&mut self, bytes: usize) -> Result<(), Failure> {
        self.steps += 1 + bytes / 16;
        if self.steps < STEPS_PER_CHECKPOINT {
            return Ok(());
        }
        self.steps = 0;
        (self.checkpoint)()
    }

    /// Pays for the tree of a part. A small one cannot grow enough to matter.
    fn pay_for_part(
        &mut self,
        bytes: usize,
        growth: impl FnOnce() -> usize,
    ) -> Result<Option<Paid>, Failure> {
        self.step(bytes)?;
        let is_large = bytes > 2 * PART_BYTES;
        is_large.then(|| self.buffer.pay_beside(bytes.saturating_mul(growth()))).transpose()
    }
}

impl io::Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.put(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The type of the field's values, if they are messages that can be converted field by field.
/// Well-known types have a JSON of their own, and so do proto2's groups and extensions.
fn nested(field: &FieldDescriptor) -> Option<MessageDescriptor> {
    let Kind::Message(message) = field.kind() else { return None };
    let is_special = message.is_map_entry()
        || message.package_name() == "google.protobuf"
        || (message.parent_file().syntax() == Syntax::Proto2
            && (message.extensions().len() > 0 || message.fields().any(|it| it.is_group())));
    (!is_special).then_some(message)
}

/// The growth of a part that holds one large value of `field`.
fn growth(field: &FieldDescriptor) -> usize {
    let is_single =
        |field: FieldDescriptor| !field.is_list() && field.kind().as_message().is_none();
    match field.kind() {
        Kind::Message(message)
            if message.full_name() == "google.protobuf.Any" || !message.fields().all(is_single) =>
        {
            TREE_GROWTH
        }
        _ => FLAT_GROWTH,
    }
}
