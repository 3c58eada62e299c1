//! One job.

use std::{
    ops::ControlFlow,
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

/// Where a job's one outcome goes.
pub(crate) trait ReplyTo: Send + Sync + 'static {
    fn send(&self, outcome: Outcome) -> Bell;
}

impl ReplyTo for Inbox<Option<Outcome>> {
    fn send(&self, outcome: Outcome) -> Bell {
        self.post(|slot| slot.replace(outcome).is_none())
    }
}

pub(crate) struct Single<R> {
    pub binding: Binding,
    input: Bytes,
    /// The job owns its memory, since it may outlive its call.
    charge: Arc<Charge>,
    answered: AtomicBool,
    pub reply_to: R,
}

impl<R: ReplyTo> Single<R> {
    pub(crate) fn new(binding: Binding, input: Bytes, charge: Arc<Charge>, reply_to: R) -> Self {
        Self { binding, input, charge, answered: AtomicBool::new(false), reply_to }
    }

    fn answer(&self, outcome: Outcome) -> Bell {
        if self.answered.swap(true, Relaxed) { None } else { self.reply_to.send(outcome) }
    }

    fn output(&self, field: Vec<u8>, turn: &Turn) -> Outcome {
        let mut charge = None;
        if field.len() > PREPAID_OUTPUT_BYTES {
            self.binding.worker.limits.check_reply(field.len())?;
            charge.insert(self.charge.sibling()).grow(field.len())?;
        }
        let queued = turn.began() - turn.task().terms.arrived;
        Ok(Output { field, times: Times { queued, ran: turn.run_time() }, charge })
    }
}

impl<R: ReplyTo> Work for Single<R> {
    fn run(&self, turn: &Turn) -> Bell {
        let (mut field, mut result) = (Vec::with_capacity(64), None);
        self.binding.run(
            turn,
            &self.charge,
            |_| &self.input,
            &mut field,
            |item_result, _| {
                result = Some(item_result);
                ControlFlow::Break(())
            },
        );
        self.answer(result?.and_then(|()| self.output(field, turn)))
    }

    fn fail(&self, failure: Failure) -> Bell {
        self.answer(Err(failure))
    }

    fn input(&self, _: u32) -> Input<'_> {
        self.binding.input(&self.input)
    }
}
