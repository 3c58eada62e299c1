//! Where a conversion goes. Writing to it reaches checkpoints.

use std::io;

use prost::encoding::{WireType, encode_varint};
use prost_reflect::{Kind, MessageDescriptor};

use super::{Error, Host};

/// A step is at most some tens of nanoseconds.
const STEPS_PER_CHECKPOINT: usize = 1024;
const STEPS_PER_TREE: usize = 32;

/// A value up to this size cannot grow enough to matter.
const UNPAID_BYTES: usize = 2 << 10;

/// How many times its size a value takes while prost-reflect converts it: if it is only strings
/// and numbers, and at worst, which is a tree node for every two bytes.
const FLAT_GROWTH: usize = 4;
const TREE_GROWTH: usize = 512;

pub(super) struct Output<'a> {
    pub bytes: Vec<u8>,
    host: &'a mut dyn Host,
    steps: usize,
}

impl<'a> Output<'a> {
    pub(super) fn new(host: &'a mut dyn Host) -> Self {
        Self { bytes: Vec::new(), host, steps: 0 }
    }

    #[inline]
    pub(super) fn reserve(&mut self, more: usize) -> Result<(), Error> {
        if more > self.bytes.capacity() - self.bytes.len() {
            self.host.grow(&mut self.bytes, more)?;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn put(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.step(1 + bytes.len() / 16)?;
        self.reserve(bytes.len())?;
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    #[inline]
    pub(super) fn varint(&mut self, number: u64) -> Result<(), Error> {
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
    pub(super) fn key(&mut self, number: u32, wire_type: WireType) -> Result<(), Error> {
        self.varint((number << 3 | wire_type as u32).into())
    }

    /// For a number, a boolean or a string, which fail only if the host stops them.
    #[inline]
    pub(super) fn json(&mut self, value: &impl serde::Serialize) -> Result<(), Error> {
        serde_json::to_writer(self, value).map_err(|_| Error::Stopped)
    }

    #[inline]
    pub(super) fn step(&mut self, steps: usize) -> Result<(), Error> {
        self.steps += steps;
        if self.steps >= STEPS_PER_CHECKPOINT {
            self.steps = 0;
            self.host.checkpoint()?;
        }
        Ok(())
    }

    /// Pays for the tree that prost-reflect makes of a value of `bytes`, while `convert` runs.
    pub(super) fn with_tree(
        &mut self,
        kind: &Kind,
        bytes: usize,
        convert: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.step(STEPS_PER_TREE + bytes)?;
        if bytes <= UNPAID_BYTES {
            return convert(self);
        }
        let is_flat = kind.as_message().is_none_or(is_flat);
        self.host.hold(bytes.saturating_mul(if is_flat { FLAT_GROWTH } else { TREE_GROWTH }))?;
        convert(self)?;
        Ok(self.host.hold(0)?)
    }
}

fn is_flat(message: &MessageDescriptor) -> bool {
    message.full_name() != "google.protobuf.Any"
        && message.fields().all(|field| !field.is_list() && field.kind().as_message().is_none())
}

impl io::Write for Output<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.put(bytes).map_err(|_| io::ErrorKind::Other.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
