//! One job.

use std::{
    ops::{ControlFlow, Range},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use bytes::Bytes;

use super::{Binding, Inbox, Times};
use crate::{
    failure::Failure,
    memory::Charge,
    pool::{Bell, Input, Turn, Work},
};

/// An output up to this size is covered by what every job is charged in advance.
const PREPAID_OUTPUT_BYTES: usize = 256;

pub(crate) type Outcome = Result<Output, Failure>;

pub(crate) struct Output {
    /// The worker's output as field 1 of a reply.
    pub field: Vec<u8>,
    pub times: Times,
    pub charge: Option<Charge>,
}

/// Where the one outcome of the job with this `id` goes.
pub(crate) trait ReplyTo: Send + Sync + 'static {
    fn send(&self, id: u64, outcome: Outcome) -> Bell;
}

impl ReplyTo for Inbox<Option<Outcome>> {
    fn send(&self, _: u64, outcome: Outcome) -> Bell {
        self.post(|slot| slot.replace(outcome).is_none())
    }
}

/// What neighbouring jobs of one request have in common. The jobs own it, and with it their
/// memory, since they may outlive their call.
pub(crate) struct Origin<R> {
    pub binding: Binding,
    pub request: Bytes,
    pub charge: Arc<Charge>,
    pub reply_to: R,
}

pub(crate) struct Single<R> {
    pub origin: Arc<Origin<R>>,
    id: u64,
    /// Where its input lies in the request.
    input: Range<usize>,
    answered: AtomicBool,
}

impl<R: ReplyTo> Single<R> {
    pub(crate) fn new(origin: Arc<Origin<R>>, id: u64, input: Range<usize>) -> Self {
        Self { origin, id, input, answered: AtomicBool::new(false) }
    }

    fn input_bytes(&self) -> &[u8] {
        &self.origin.request[self.input.clone()]
    }

    #[inline]
    fn answer(&self, outcome: Outcome) -> Bell {
        if self.answered.swap(true, Relaxed) {
            return None;
        }
        self.origin.reply_to.send(self.id, outcome)
    }

    #[inline]
    fn output(&self, field: Vec<u8>, turn: &Turn) -> Outcome {
        let mut charge = None;
        if field.len() > PREPAID_OUTPUT_BYTES {
            self.origin.binding.worker.limits.check_reply(field.len())?;
            charge.insert(self.origin.charge.sibling()).grow(field.len())?;
        }
        let queued = turn.began() - turn.task().terms.arrived;
        let times = Times { queued, ran: turn.run_time(), ended: turn.ended_at() };
        Ok(Output { field, times, charge })
    }
}

impl<R: ReplyTo> Work for Single<R> {
    fn run(&self, turn: &Turn) -> Bell {
        let Origin { binding, charge, .. } = &*self.origin;
        let (mut field, mut result) = (Vec::with_capacity(64), None);
        let input = |_| self.input_bytes();
        binding.run(turn, charge, input, &mut field, |item_result, _| {
            result = Some(item_result);
            ControlFlow::Break(())
        });
        self.answer(result?.and_then(|()| self.output(field, turn)))
    }

    fn fail(&self, failure: Failure) -> Bell {
        self.answer(Err(failure))
    }

    fn input(&self, _: u32) -> Input<'_> {
        self.origin.binding.input(self.input_bytes())
    }
}
