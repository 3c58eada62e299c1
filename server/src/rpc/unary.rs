//! Dispatch, ForkJoin and ShareContext.

use std::{
    future::poll_fn,
    sync::Arc,
    task::{Context, Poll},
};

use actorpool_proto::v1::{DispatchResponse, ForkJoinResponse, ShareContextResponse};
use bytes::Bytes;
use tonic::{Response, Status};

use super::{call::Call, codec::Reply, envelope::Envelope};
use crate::{
    clock::{MICROSECOND, Moment},
    contexts::{Recipe, Stored},
    failure::Failure,
    jobs::{Batch, BatchReply, Binding, Inbox, Items, Origin, Output, Single, Times},
    metrics::Tally,
    pool::{Class, Task, Work},
    replica::Replica,
    workers::Worker,
};

/// A partial batch leaves this much of its deadline to its work, so that the answer can still
/// arrive.
const DEFAULT_WORK_PERCENT: u32 = 80;

/// A reply, and the times of its job if it ran one.
type Outcome = Result<(Reply, Option<Times>), Failure>;

/// A unary call that has found its worker.
pub(super) struct Unary<'a> {
    replica: &'a Replica,
    worker: &'a Arc<Worker>,
    call: Call,
    request: Envelope,
    deadline: Moment,
    tally: Tally<'a>,
}

impl<'a> Unary<'a> {
    pub(super) fn accept(
        replica: &'a Replica,
        call: Call,
        request: Result<Envelope, Failure>,
    ) -> Result<Self, Failure> {
        let routed = request.and_then(|request| {
            let name = call.typed.as_ref().map_or(request.worker(), |it| it.as_bytes());
            Ok((replica.catalog.find(name)?, request))
        });
        let (worker, request) = routed.map_err(|failure| replica.count_unrouted(failure))?;
        call.trace.note("actorpool.worker", || worker.name.clone());
        let deadline = call.deadline(&worker.limits);
        Ok(Self { replica, worker, call, request, deadline, tally: worker.figures.accept() })
    }

    pub(super) fn end(self, outcome: Outcome) -> Result<Response<Reply>, Status> {
        self.call.trace.ran(outcome.as_ref().ok().and_then(|(_, times)| *times));
        self.tally.end(outcome.as_ref().map(|(_, times)| *times));
        Ok(outcome?.0.into_unary_response())
    }

    pub(super) async fn dispatch(&mut self) -> Outcome {
        let binding = self.bind().await?;
        let context_id = self.inline_id(&binding);
        let origin = Origin {
            binding,
            request: std::mem::take(&mut self.request.bytes),
            charge: self.call.charge.clone(),
            reply_to: Inbox::new(None, &self.call.link.courier),
        };
        let job = Single::new(Arc::new(origin), 0, self.request.input.clone());
        let Output { field, times, charge } = self
            .run(Class::Job, job, |job, context| job.origin.reply_to.poll(context, Option::take))
            .await?;
        let rest = DispatchResponse {
            output: None,
            queue_micros: times.queued / MICROSECOND,
            run_micros: times.ran / MICROSECOND,
            context_id,
        };
        Ok((Reply::new([field], &rest, charge.map(Arc::new)), Some(times)))
    }

    pub(super) async fn fork_join(&mut self) -> Outcome {
        self.request.check_item_count()?;
        let spans = std::mem::take(&mut self.request.items);
        let items = Items { request: self.request.bytes.clone(), spans };
        let count = items.count();
        self.tally.items = count;
        self.call.trace.note("actorpool.items", || i64::from(count));
        self.call.charge.grow(size_of_val(&items.spans[..]))?;
        let work_percent = match self.request.work_percent {
            0 => DEFAULT_WORK_PERCENT,
            percent @ 1..=100 => percent,
            other => {
                return Err(Failure::BadInput(format!("work_percent is {other}, not 1 to 100")));
            }
        };
        let binding = self.bind().await?;
        let context_id = self.inline_id(&binding);

        let partial = self.request.allow_partial;
        if partial {
            let allowed = self.deadline - self.call.arrived;
            self.deadline = self.call.arrived + allowed / 100 * u64::from(work_percent);
        }
        let max_slice =
            if self.request.chunk_size == 0 { u32::MAX } else { self.request.chunk_size };
        let BatchReply { results, times } = match count {
            0 => BatchReply::default(),
            count => {
                let Call { charge, link, .. } = &self.call;
                let batch = Batch::new(binding, items, partial, charge.clone(), &link.courier);
                let class = Class::Batch { items: count, max_slice, partial };
                self.run(class, batch, Batch::poll_reply).await?
            }
        };

        results.failures().for_each(|(reason, count)| self.tally.items_failed(reason, count));
        self.call.trace.note("actorpool.failed_items", || i64::from(count - self.tally.items));
        let (pieces, failures) = results.into_reply();
        let rest = ForkJoinResponse {
            results: Vec::new(),
            failures: failures.collect(),
            queue_micros: times.queued / MICROSECOND,
            run_micros: times.ran / MICROSECOND,
            context_id,
        };
        Ok((Reply::new(pieces, &rest, Some(self.call.charge.clone())), Some(times)))
    }

    pub(super) async fn share_context(&mut self) -> Outcome {
        self.tally.items = 0;
        let mut binding = self.bind().await?;
        if !self.request.has_inline_context() {
            if self.worker.patch_type().is_none() {
                return Err(Failure::BadInput(format!(
                    "the context of worker {} takes no patches",
                    self.worker.name
                )));
            }
            binding = self
                .share(binding.context, self.request.bytes.slice(self.request.input.clone()))
                .await?;
            binding.ready(self.deadline).await?;
        }
        let context_id = binding.context.iter().map(|context| context.id.to_string()).collect();
        Ok((Reply::of(&ShareContextResponse { context_id }), None))
    }

    async fn share(&self, base: Option<Arc<Stored>>, bytes: Bytes) -> Result<Binding, Failure> {
        let Replica { contexts, pool, .. } = self.replica;
        let recipe = Recipe { base, bytes, charge: self.call.charge.clone() };
        let (kind, caller) = (self.worker.context_kind()?, &self.call.caller);
        let stored = contexts.share(kind, recipe, caller, self.deadline, pool).await;
        Ok(Binding { worker: self.worker.clone(), context: Some(stored) })
    }

    /// Finds or shares the context, and waits for it and for the worker.
    async fn bind(&self) -> Result<Binding, Failure> {
        let binding = match self.request.inline_context() {
            // Boxed, so that the usual call's future stays small.
            Some(source) => Box::pin(self.share(None, source)).await?,
            None => Binding::by_id(
                self.worker,
                self.request.context_id(),
                &self.replica.contexts,
                self.call.arrived,
            )?,
        };
        if !binding.is_ready()? {
            Box::pin(binding.ready(self.deadline)).await?;
        }
        Ok(binding)
    }

    fn inline_id(&self, binding: &Binding) -> String {
        let inline = binding.context.as_ref().filter(|_| self.request.has_inline_context());
        inline.map(|context| context.id.to_string()).unwrap_or_default()
    }

    async fn run<W: Work, T>(
        &self,
        class: Class,
        work: W,
        poll: impl Fn(&W, &Context) -> Poll<Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let task = Task::new(self.call.terms(self.worker.lane, self.deadline, class), work);
        self.call.trace.follow(&task, |task| task.wait.time());
        let pool = &self.replica.pool;
        let cancel = pool.cancel_on_drop(&*task);
        pool.submit([task.clone() as Arc<Task>], Moment::now());
        self.call.link.courier.rouse_after_burst();

        let outcome = poll_fn(|context| poll(&task.work, context)).await;
        // A batch that ended early may have left items in the queue.
        if matches!(class, Class::Job) || task.wants(0) {
            cancel.disarm();
        }
        outcome
    }
}
