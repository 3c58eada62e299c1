use std::{
    fmt,
    marker::PhantomData,
    sync::{Arc, atomic::AtomicU64},
};

use actorpool_proto::v1::{DispatchRequest, StreamJob, WorkerInfo};
use bytes::Bytes;

use super::{Context, batch::Batch};
use crate::{
    Deadline, Payload, Result,
    fleet::{Fleet, Link, Needs},
    payload::{check_type, encode},
    trace::Traceparent,
};

/// A worker that takes `I` and returns `O`. It is cheap to clone.
///
/// Each method encodes its input and fixes its deadline at once, and sends when its future is
/// first polled. Dropping the future cancels the work.
pub struct Worker<I, O> {
    binding: Binding,
    types: PhantomData<fn(I) -> O>,
}

/// A worker, whatever its context.
pub(crate) struct Endpoint {
    pub fleet: Arc<Fleet>,
    pub info: WorkerInfo,
    /// What an item of the last batch cost, or 0 before the first.
    pub(super) item_nanos: AtomicU64,
}

#[derive(Clone)]
pub(super) struct Binding {
    pub endpoint: Arc<Endpoint>,
    pub context: Option<Context>,
    pub trace: Traceparent,
}

impl<I: Payload, O: Payload> Worker<I, O> {
    pub(crate) fn new(fleet: Arc<Fleet>, info: WorkerInfo) -> Result<Self> {
        check_type::<I>(&info.name, "input", &info.input_type)?;
        check_type::<O>(&info.name, "output", &info.output_type)?;
        let endpoint = Arc::new(Endpoint { fleet, info, item_nanos: AtomicU64::new(0) });
        let binding = Binding { endpoint, context: None, trace: Traceparent::default() };
        Ok(Self { binding, types: PhantomData })
    }

    /// What the server says of it.
    pub fn info(&self) -> &WorkerInfo {
        &self.binding.endpoint.info
    }

    /// The same worker, with `context` for its jobs. That may have been shared through any worker
    /// that takes its type.
    #[must_use]
    pub fn on(&self, context: &Context) -> Self {
        let binding = Binding { context: Some(context.clone()), ..self.binding.clone() };
        Self { binding, types: PhantomData }
    }

    /// The same worker, whose jobs and batches continue the trace that this W3C `traceparent`
    /// names. A malformed one is ignored.
    #[must_use]
    pub fn traced(&self, traceparent: &str) -> Self {
        let binding = Binding { trace: Traceparent::new(traceparent), ..self.binding.clone() };
        Self { binding, types: PhantomData }
    }

    /// Gives the replicas large read-only data, such as a map. It returns once one has prepared it.
    pub fn share_context<S: Payload, D: Into<Deadline>>(
        &self,
        source: &S,
        deadline: D,
    ) -> impl Future<Output = Result<Context>> + Send + use<I, O, S, D> {
        let checked = check_type::<S>(&self.info().name, "context", &self.info().context_type);
        let share =
            Context::share(self.binding.endpoint.clone(), encode(source), None, deadline.into());
        async { checked.map(|()| share)?.await }
    }

    /// Runs one job. Concurrent ones travel together, so there is no need to batch for speed.
    ///
    /// To replace a job, as when an NPC has a new goal, drop its future. The replica hears of that
    /// before the jobs that follow.
    pub fn dispatch<D: Into<Deadline>>(
        &self,
        input: &I,
        deadline: D,
    ) -> impl Future<Output = Result<O>> + Send + use<I, O, D> {
        let (binding, input, deadline) = (self.binding.clone(), encode(input), deadline.into());
        async move {
            let attempt = |link| binding.dispatch(link, input.clone(), deadline);
            O::from_bytes(binding.endpoint.fleet.run(binding.needs(), deadline, attempt).await?)
        }
    }

    /// Runs a batch of any size, on several replicas if that pays, and returns the results in
    /// order. It fails with the lowest [item](crate::Error::item) that fails.
    pub fn fork_join<D: Into<Deadline>>(
        &self,
        items: &[I],
        deadline: D,
    ) -> impl Future<Output = Result<Vec<O>>> + Send + use<I, O, D> {
        let batch = Batch::new(self.binding.clone(), items, false, deadline.into());
        async move { batch.run().await?.into_iter().map(|result| O::from_bytes(result?)).collect() }
    }

    /// The same with a result for each item. Work stops at 80% of the time left, and keeps what has
    /// finished. The call itself fails only if no replica took any of it.
    pub fn fork_join_partial<D: Into<Deadline>>(
        &self,
        items: &[I],
        deadline: D,
    ) -> impl Future<Output = Result<Vec<Result<O>>>> + Send + use<I, O, D> {
        let batch = Batch::new(self.binding.clone(), items, true, deadline.into());
        async move { Ok(batch.run().await?.into_iter().map(|result| O::from_bytes(result?)).collect()) }
    }
}

impl<I, O> Clone for Worker<I, O> {
    fn clone(&self) -> Self {
        Self { binding: self.binding.clone(), types: PhantomData }
    }
}

impl<I, O> fmt::Debug for Worker<I, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Binding { endpoint, context, .. } = &self.binding;
        f.debug_tuple("Worker").field(&endpoint.info.name).field(context).finish()
    }
}

impl Binding {
    pub(super) fn needs(&self) -> Needs<'_> {
        Needs { worker: &self.endpoint.info.name, context: self.context.as_ref() }
    }

    /// The fields `worker` and `context_id` of a request.
    pub(super) fn names(&self) -> (String, String) {
        (self.endpoint.info.name.clone(), self.context.as_ref().map_or("", Context::id).into())
    }

    async fn dispatch(&self, link: Arc<Link>, input: Bytes, deadline: Deadline) -> Result<Bytes> {
        let (worker, context_id) = self.names();
        if link.stream.takes(&input) {
            let traceparent = self.trace.field();
            let job = StreamJob { worker, input, context_id, traceparent, ..Default::default() };
            return link.stream.run(job, deadline).await;
        }
        // Boxed, so that the usual call's future stays small.
        Box::pin(async move {
            let request = DispatchRequest { worker, input, context_id, context: None };
            let request = self.trace.request(request, deadline);
            let reply = link.carry(1, link.pool().dispatch(request)).await?;
            Ok(reply.into_inner().output.unwrap_or_default())
        })
        .await
    }
}
