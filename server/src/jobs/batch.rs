//! A batch, which many threads run at once.

use std::{
    ops::{ControlFlow, Range},
    sync::Arc,
    task::{Context, Poll},
};

use bytes::Bytes;
use parking_lot::Mutex;

use super::{
    Binding, Courier, Inbox, Times,
    results::{Chunk, Results},
};
use crate::{
    clock::{Moment, Nanos},
    failure::Failure,
    memory::Charge,
    pool::{Bell, Input, Turn, Work},
};

/// A slice ends early once it holds this part of the largest reply. That bounds the memory that is
/// not charged yet, and the finished work that is dropped when a reply fills up.
const CHUNKS_PER_FULL_REPLY: usize = 64;

/// The items of a batch, where they arrived.
pub(crate) struct Items {
    pub request: Bytes,
    pub spans: Vec<Range<u32>>,
}

impl Items {
    #[inline]
    fn get(&self, item: u32) -> &[u8] {
        let span = &self.spans[item as usize];
        &self.request[span.start as usize..span.end as usize]
    }

    pub(crate) fn count(&self) -> u32 {
        self.spans.len() as u32
    }
}

#[derive(Default)]
pub(crate) struct BatchReply {
    pub results: Results,
    pub times: Times,
}

pub(crate) struct Batch {
    binding: Binding,
    items: Items,
    allow_partial: bool,
    /// Covers the request, and the results as they come.
    charge: Arc<Charge>,
    state: Inbox<State>,
}

enum State {
    Gathering(Gathering),
    Concluded(Option<Result<BatchReply, Failure>>),
}

#[derive(Default)]
struct Gathering {
    results: Results,
    queued: Option<Nanos>,
    ran: Nanos,
    /// Without `allow_partial`: the lowest item that has failed so far.
    lowest_failure: Option<(u32, Failure)>,
    /// With `allow_partial`: the chunks being filled. They are shared, so that an item which
    /// outlasts the deadline does not take the finished ones of its slice with it.
    open: Vec<Arc<Mutex<Chunk>>>,
}

impl Batch {
    pub(crate) fn new(
        binding: Binding,
        items: Items,
        allow_partial: bool,
        charge: Arc<Charge>,
        courier: &Arc<Courier>,
    ) -> Self {
        let state = Inbox::new(State::Gathering(Gathering::default()), courier);
        Self { binding, items, allow_partial, charge, state }
    }

    pub(crate) fn poll_reply(&self, context: &Context) -> Poll<Result<BatchReply, Failure>> {
        self.state.poll(context, |state| match state {
            State::Gathering(_) => None,
            State::Concluded(outcome) => outcome.take(),
        })
    }

    fn max_chunk_bytes(&self) -> usize {
        self.binding.worker.limits.message_bytes / CHUNKS_PER_FULL_REPLY
    }

    /// Applies `step` unless the batch has its outcome. `step` breaks with that outcome's cause:
    /// `None` if every wanted item has ended, or else why the rest never will.
    fn advance(&self, step: impl FnOnce(&mut Gathering) -> ControlFlow<Option<Failure>>) -> Bell {
        self.state.post(|state| {
            let State::Gathering(gathering) = state else { return false };
            let ControlFlow::Break(cause) = step(gathering) else { return false };
            *state = State::Concluded(Some(self.conclude(std::mem::take(gathering), cause)));
            true
        })
    }

    fn conclude(
        &self,
        mut gathering: Gathering,
        cause: Option<Failure>,
    ) -> Result<BatchReply, Failure> {
        match (cause, gathering.lowest_failure.take()) {
            (None, None) => {}
            (None, Some((index, cause))) => {
                return Err(Failure::Item { index, cause: Box::new(cause) });
            }
            (Some(cause), _) => {
                // A refusal stays a refusal, so that the caller can retry it elsewhere.
                let refused =
                    gathering.queued.is_none() && !matches!(cause, Failure::DeadlinePassed(_));
                if !self.allow_partial || refused {
                    return Err(cause);
                }
                for chunk in std::mem::take(&mut gathering.open) {
                    let _ = self.keep(&mut gathering, std::mem::take(&mut chunk.lock()));
                }
                gathering.results.fill(self.items.count(), &cause);
            }
        }
        let times = Times {
            queued: gathering.queued.unwrap_or(0),
            ran: gathering.ran,
            ended: Moment::now(),
        };
        Ok(BatchReply { results: gathering.results, times })
    }

    fn keep(&self, gathering: &mut Gathering, chunk: Chunk) -> Result<(), Failure> {
        if chunk.count > 0 {
            let reply_bytes = gathering.results.reply_bytes_with(&chunk, self.items.count());
            self.binding.worker.limits.check_reply(reply_bytes)?;
            self.charge.grow(chunk.reply_bytes())?;
            gathering.results.insert(chunk);
        }
        Ok(())
    }

    /// Takes in a slice's results, and `stop` if it found that the whole batch must end.
    fn commit(
        &self,
        gathering: &mut Gathering,
        turn: &Turn,
        chunk: Chunk,
        stop: Option<Failure>,
    ) -> ControlFlow<Option<Failure>> {
        gathering.note_start(turn);
        gathering.ran += turn.run_time();
        let wanted =
            gathering.lowest_failure.as_ref().map_or(self.items.count(), |(item, _)| *item);
        let kept = if chunk.first < wanted { self.keep(gathering, chunk) } else { Ok(()) };
        let cause = match kept.err().or(stop) {
            _ if gathering.results.complete >= wanted => None,
            None => return ControlFlow::Continue(()),
            cause => cause,
        };
        if gathering.results.complete < self.items.count() {
            turn.task().abandon_from(0);
        }
        ControlFlow::Break(cause)
    }

    fn run_until_failure(&self, turn: &Turn) -> Bell {
        let mut chunk = Chunk::starting_at(turn.position());
        let (max_bytes, mut failure) = (self.max_chunk_bytes(), None);
        let input = |item| self.items.get(item);
        self.binding.run(turn, &self.charge, input, &mut chunk.bytes, |result, bytes| {
            match result {
                Ok(()) if bytes.len() < max_bytes => return ControlFlow::Continue(()),
                Ok(()) => {}
                Err(cause) => failure = Some(cause),
            }
            ControlFlow::Break(())
        });
        let end = turn.position() - u32::from(failure.is_some());
        chunk.count = end - chunk.first;

        self.advance(|gathering| {
            let (stop, failure) = match failure {
                Some(cause @ Failure::DeadlinePassed(_)) => (Some(cause), None),
                other => (None, other),
            };
            // An item that was stopped because a lower one failed is not the lowest.
            if let Some(cause) = failure
                && gathering.lowest_failure.as_ref().is_none_or(|(lowest, _)| end < *lowest)
            {
                gathering.lowest_failure = Some((end, cause));
                turn.task().abandon_from(end);
            }
            self.commit(gathering, turn, chunk, stop)
        })
    }

    fn run_past_failures(&self, turn: &Turn) -> Bell {
        let shared = Arc::new(Mutex::new(Chunk::starting_at(turn.position())));
        self.advance(|gathering| {
            gathering.note_start(turn);
            gathering.open.push(shared.clone());
            ControlFlow::Continue(())
        });

        let (max_bytes, mut stop) = (self.max_chunk_bytes(), None);
        let input = |item| self.items.get(item);
        self.binding.run(turn, &self.charge, input, &mut Vec::new(), |result, field| {
            let mut chunk = shared.lock();
            match result {
                Ok(()) => chunk.push_result(field),
                Err(cause @ Failure::DeadlinePassed(_)) => stop = Some(cause),
                Err(cause) => chunk.push_failures(1, &cause),
            }
            field.clear();
            let goes_on = stop.is_none() && chunk.reply_bytes() < max_bytes;
            if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });

        self.advance(|gathering| {
            gathering.open.retain(|open| !Arc::ptr_eq(open, &shared));
            let chunk = std::mem::take(&mut *shared.lock());
            self.commit(gathering, turn, chunk, stop)
        })
    }
}

impl Gathering {
    fn note_start(&mut self, turn: &Turn) {
        let queued = turn.began() - turn.task().terms.arrived;
        self.queued = Some(self.queued.map_or(queued, |earlier| earlier.min(queued)));
    }
}

impl Work for Batch {
    fn run(&self, turn: &Turn) -> Bell {
        if self.allow_partial { self.run_past_failures(turn) } else { self.run_until_failure(turn) }
    }

    fn fail(&self, failure: Failure) -> Bell {
        self.advance(|_| ControlFlow::Break(Some(failure)))
    }

    fn input(&self, item: u32) -> Input<'_> {
        self.binding.input(self.items.get(item))
    }
}
