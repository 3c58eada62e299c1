//! Converts a small body on the spot, and any other on the pool, as a job of its caller.

use std::{future::poll_fn, sync::Arc};

use actorpool_codec::json::{Defaults, Schema, write};
use bytes::Bytes;
use parking_lot::Mutex;
use prost_reflect::{MessageDescriptor, MethodDescriptor};

use super::{
    Exchange,
    buffer::{Buffer, Payer, Room},
    json::{self, Checkpoint},
    partial,
};
use crate::{
    Settings,
    clock::Moment,
    failure::{Failure, Stage},
    jobs::{Inbox, catch_panic},
    memory::{Account, Budget, Charge},
    pool::{Bell, Class, Input, LaneId, Task, Terms, Turn, Work},
    rpc::codec::Reply,
};

/// This much takes some tens of microseconds, as does the way to a pool thread and back.
const MAX_INLINE_BYTES: usize = 1 << 10;

/// A partial batch's results are written for this much of its deadline.
const WRITE_PERCENT: u64 = 90;

/// The messages of one method.
pub(in crate::rpc) struct Schemas {
    request: Schema,
    reply: Schema,
}

impl Schemas {
    pub(in crate::rpc) fn of(method: &MethodDescriptor) -> Self {
        Self { request: Schema::new(&method.input()), reply: Schema::new(&method.output()) }
    }
}

type Outcome = Result<Buffer, Failure>;

/// Reads a file as a request would be read, so that a context gets the same id either way.
pub(crate) fn from_json(
    message: &MessageDescriptor,
    text: &[u8],
    settings: &Settings,
) -> Result<Vec<u8>, Failure> {
    let charge = Arc::new(Charge::empty(&Account::new(&Budget::for_calls(settings.call_memory))));
    let wire = Room::new(Payer::growing(&charge), "its protobuf", settings.max_message_size);
    json::read("its JSON", &Schema::new(message), text, usize::MAX, wire, &|| Ok(()))
        .map(Buffer::into_unpaid)
}

pub(super) struct Converter<'a>(pub &'a Exchange<'a>);

impl Converter<'_> {
    pub(super) async fn request(&self, text: Buffer) -> Outcome {
        let Exchange { replica, route, call, .. } = self.0;
        let payer = Payer::growing(&call.charge);
        let max_bytes = route.max_request_bytes(&replica.settings);
        let wire = Room::new(payer, "the request, as protobuf,", max_bytes);
        let (schemas, max_items) = (route.schemas().clone(), replica.settings.max_batch_items);
        let terms = self.terms(replica.catalog.json_lanes.reading, Class::Conversion);
        self.run(text.len(), terms, Stage::ReadingJson, move |checkpoint| {
            json::read("the request", &schemas.request, &text, max_items, wire, checkpoint)
        })
        .await
    }

    pub(super) async fn reply(&self, request: Bytes, reply: Reply) -> Outcome {
        let Exchange { replica, route, call, .. } = self.0;
        let mut terms = self.terms(replica.catalog.json_lanes.writing, Class::Duty);
        let mut payer = Payer::growing(&call.charge);
        if route.to_actors {
            // The actor has changed, so neither time nor memory refuses its reply.
            (terms.class, payer) = (Class::ActorReply, Payer::forcing(&call.charge));
        }
        let (schemas, text) = (route.schemas().clone(), Room::new(payer, "the reply", usize::MAX));
        let batch = (route.method.name() == "ForkJoin").then_some(request);
        let stop_at = call.arrived + (terms.deadline - call.arrived) / 100 * WRITE_PERCENT;
        self.run(
            reply.len().max(batch.as_ref().map_or(0, Bytes::len)),
            terms,
            Stage::WritingJson,
            move |checkpoint| {
                // Moves all of it, so that its charge lasts as long as its pieces.
                let reply = reply;
                let pieces = Vec::from_iter(reply.pieces.iter().map(|piece| &**piece));
                json::write(text, checkpoint, |host| match batch {
                    Some(batch) if partial::is_allowed_by(&batch) => {
                        partial::write(&schemas.reply, &pieces, host, || Moment::now() >= stop_at)
                    }
                    _ => write(&schemas.reply, &pieces, Defaults::LeftOut, host),
                })
            },
        )
        .await
    }

    fn terms(&self, lane: LaneId, class: Class) -> Terms {
        let Exchange { call, deadline, .. } = self.0;
        call.terms(lane, *deadline, class)
    }

    async fn run(
        &self,
        bytes: usize,
        terms: Terms,
        stage: Stage,
        convert: impl FnOnce(Checkpoint) -> Outcome + Send + 'static,
    ) -> Outcome {
        // A status must come even when every core is stuck, and its size is not up to the caller.
        if bytes <= MAX_INLINE_BYTES || self.0.route.reports {
            return convert(&|| Ok(()));
        }
        let outcome = Inbox::new(None, &self.0.call.link.courier);
        let task = Task::new(terms, Conversion { convert: Mutex::new(Some(convert)), outcome });
        let pool = &self.0.replica.pool;
        let cancel = pool.cancel_on_drop(&*task);
        pool.submit_and_rouse(task.clone(), Moment::now());
        let outcome = poll_fn(|context| task.work.outcome.poll(context, Option::take)).await;
        cancel.disarm();
        outcome.map_err(|failure| match failure {
            Failure::DeadlinePassed(_) => Failure::DeadlinePassed(stage),
            other => other,
        })
    }
}

struct Conversion<F> {
    convert: Mutex<Option<F>>,
    outcome: Inbox<Option<Outcome>>,
}

impl<F> Conversion<F> {
    fn answer(&self, outcome: Outcome) -> Bell {
        self.outcome.post(|slot| slot.is_none() && slot.replace(outcome).is_none())
    }
}

impl<F: FnOnce(Checkpoint) -> Outcome + Send + 'static> Work for Conversion<F> {
    fn run(&self, turn: &Turn) -> Bell {
        let _ = turn.next_item()?;
        let convert = self.convert.lock().take()?;
        self.answer(catch_panic(|| convert(&|| turn.checkpoint())).flatten())
    }

    fn fail(&self, failure: Failure) -> Bell {
        self.answer(Err(failure))
    }

    /// Every conversion ends, so one that is late says nothing about another.
    fn input(&self, _: u32) -> Input<'_> {
        Input { context: Some(std::ptr::from_ref(self).addr() as u128), bytes: &[] }
    }
}
