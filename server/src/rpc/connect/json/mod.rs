//! Protobuf's JSON mapping, a part at a time.
//!
//! prost-reflect does the mapping through a tree, which can be hundreds of times the size of the
//! message, is slow to build and cannot be interrupted. So reading and writing walk the nesting
//! themselves and convert plain values, and hand it only the rest, in small parts.

mod keys;
mod partial;
mod read;
mod scalar;
mod schema;
#[cfg(test)]
mod tests;
mod write;

use std::io;

use prost::encoding::{WireType, encode_varint};
use prost_reflect::{FieldDescriptor, Kind};

pub(in crate::rpc) use self::schema::Schema;
pub(super) use self::{partial::write_partial, read::read, write::write};
use super::buffer::{Buffer, Paid};
use crate::failure::Failure;

/// Fails if the conversion should stop. It may pause first, to lend its core.
pub(super) type Checkpoint<'a> = &'a dyn Fn() -> Result<(), Failure>;

/// A part up to this size cannot grow enough to matter.
const UNPAID_PART_BYTES: usize = 2 << 10;

/// How many times its size a part takes while it is converted: if it is only strings and numbers,
/// and at worst, which is a tree node for every two bytes.
const FLAT_GROWTH: usize = 4;
const TREE_GROWTH: usize = 512;

/// A step is at most some tens of nanoseconds.
const STEPS_PER_CHECKPOINT: usize = 1024;
const STEPS_PER_PART: usize = 32;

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

    #[inline]
    fn put(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.step(1 + bytes.len() / 16)?;
        self.buffer.put(bytes)
    }

    #[inline]
    fn varint(&mut self, number: u64) -> Result<(), Failure> {
        if number < 0x80 {
            return self.put(&[number as u8]);
        }
        let mut bytes = [0; 10];
        let mut room = &mut bytes[..];
        encode_varint(number, &mut room);
        let len = 10 - room.len();
        self.put(&bytes[..len])
    }

    #[inline]
    fn key(&mut self, number: u32, wire_type: WireType) -> Result<(), Failure> {
        self.varint((number << 3 | wire_type as u32).into())
    }

    #[inline]
    fn json(&mut self, value: &impl serde::Serialize) -> Result<(), Failure> {
        serde_json::to_writer(self, value)
            .map_err(|error| io::Error::from(error).downcast().unwrap_or_else(write::unwritable))
    }

    #[inline]
    fn step(&mut self, steps: usize) -> Result<(), Failure> {
        self.steps += steps;
        if self.steps < STEPS_PER_CHECKPOINT {
            return Ok(());
        }
        self.steps = 0;
        (self.checkpoint)()
    }

    /// Pays for the tree that prost-reflect makes of `bytes` of `field`.
    fn pay_for_part(
        &mut self,
        field: &FieldDescriptor,
        bytes: usize,
    ) -> Result<Option<Paid>, Failure> {
        self.step(STEPS_PER_PART + bytes)?;
        let is_large = bytes > UNPAID_PART_BYTES;
        is_large.then(|| self.buffer.pay_beside(bytes.saturating_mul(growth(field)))).transpose()
    }
}

impl io::Write for Output<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.put(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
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
