//! Lets prost reach checkpoints while it decodes a large payload.

use prost::bytes::Buf;

use crate::{Error, Job};

/// Decoding this much takes at most about 200 µs.
pub(super) const BYTES_PER_CHECKPOINT: usize = 16 << 10;

/// The most that a key, a length or a number takes.
const MAX_NUMBER_BYTES: usize = 10;

/// Once the job has been told to stop, the bytes end early.
pub(super) struct Paced<'a> {
    rest: &'a [u8],
    /// The next checkpoint comes when fewer bytes than this remain.
    checkpoint_below: usize,
    job: &'a Job<'a>,
    pub outcome: Result<(), Error>,
}

impl<'a> Paced<'a> {
    pub(super) fn new(bytes: &'a [u8], job: &'a Job) -> Self {
        let checkpoint_below = bytes.len().saturating_sub(BYTES_PER_CHECKPOINT);
        Self { rest: bytes, checkpoint_below, job, outcome: Ok(()) }
    }

    #[cold]
    fn checkpoint(&mut self) {
        self.checkpoint_below = self.rest.len().saturating_sub(BYTES_PER_CHECKPOINT);
        self.outcome = self.job.checkpoint();
        if self.outcome.is_err() {
            (self.rest, self.checkpoint_below) = (&[], 0);
        }
    }
}

impl Buf for Paced<'_> {
    #[inline]
    fn remaining(&self) -> usize {
        self.rest.len()
    }

    #[inline]
    fn chunk(&self) -> &[u8] {
        self.rest
    }

    #[inline]
    fn advance(&mut self, bytes: usize) {
        self.rest = &self.rest[bytes..];
        // prost reads the last few bytes one by one, without looking again how many remain.
        if self.rest.len() < self.checkpoint_below && self.rest.len() > MAX_NUMBER_BYTES {
            self.checkpoint();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::{super::decode_for, *};
    use crate::{
        ErrorKind, Host,
        proto::game::v1::{MoveQuery, MoveSample, TriangleMesh},
    };

    struct StopsAt(Cell<usize>);

    impl Host for StopsAt {
        fn checkpoint(&self) -> Result<(), Error> {
            self.0.set(self.0.get() - 1);
            if self.0.get() > 0 { Ok(()) } else { Err(Error::stopped()) }
        }
    }

    fn stops_at_each_checkpoint<M: crate::Payload + PartialEq>(message: &M) {
        let bytes = message.encode_to_vec();
        let decode = |checkpoints| {
            let (host, mut decoded) = (StopsAt(Cell::new(checkpoints)), M::default());
            decode_for(&Job::new(&host), "input", &bytes, &mut decoded).map(|()| decoded)
        };
        assert!(decode(usize::MAX).unwrap() == *message);
        for checkpoints in 1..bytes.len() / BYTES_PER_CHECKPOINT {
            assert_eq!(decode(checkpoints).err().map(|it| it.kind()), Some(ErrorKind::Stopped));
        }
    }

    #[test]
    fn a_large_payload_is_decoded_whole_or_stops_at_any_checkpoint() {
        let sample = |time_millis| MoveSample { x: 1.5, time_millis, ..Default::default() };
        let samples = (0..20_000).map(sample).collect();
        stops_at_each_checkpoint(&MoveQuery { samples, ..Default::default() });
        let (vertices, indices) = (vec![1.0; 40_000], (0..60_000).collect());
        stops_at_each_checkpoint(&TriangleMesh { vertices, indices });
    }
}
