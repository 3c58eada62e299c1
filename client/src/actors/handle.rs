use std::{fmt, marker::PhantomData, sync::Arc};

use actorpool_proto::v1::{actors_client::ActorsClient, *};
use futures_util::{FutureExt, TryFutureExt};
use tonic::{Request, Response, Status};

use super::home::Home;
use crate::{Connection, Deadline, Error, Payload, Result, payload::encode, trace::Traceparent};

/// One actor, on its replica. Dropping the handle does not stop it.
pub struct Actor<M, R> {
    home: Arc<Home>,
    trace: Traceparent,
    types: PhantomData<fn(M) -> R>,
}

impl<M: Payload, R: Payload> Actor<M, R> {
    pub(super) fn at(home: Home) -> Self {
        Self { home: Arc::new(home), trace: Traceparent::default(), types: PhantomData }
    }

    /// The same actor, where `ask`, `tell` and `stop` continue the trace that this W3C
    /// `traceparent` names. A malformed one is ignored.
    #[must_use]
    pub fn traced(&self, traceparent: &str) -> Self {
        Self { trace: Traceparent::new(traceparent), ..self.clone() }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.home.info.name
    }

    /// Its `actor_id`.
    pub fn id(&self) -> &str {
        &self.home.info.actor_id
    }

    /// Where its replica says that it can be called.
    pub fn address(&self) -> &str {
        &self.home.info.address
    }

    /// Sends a message and returns the reply. After `DEADLINE_PASSED` or `CONNECTION_LOST` the
    /// actor may have handled it.
    pub fn ask<D: Into<Deadline>>(
        &self,
        message: &M,
        deadline: D,
    ) -> impl Future<Output = Result<R>> + Send + use<M, R, D> {
        let (name, actor_id, kind) = self.home.names();
        let request = AskRequest { name, actor_id, kind, message: encode(message) };
        self.send(request, deadline.into(), |mut stub, it| async move { stub.ask(it).await })
            .map(|asked| R::from_bytes(asked?.reply.unwrap_or_default()))
    }

    /// Sends a message, and returns once the mailbox has it. Await each to keep their order.
    pub fn tell<D: Into<Deadline>>(
        &self,
        message: &M,
        deadline: D,
    ) -> impl Future<Output = Result<()>> + Send + use<M, R, D> {
        let (name, actor_id, kind) = self.home.names();
        let request = TellRequest { name, actor_id, kind, message: encode(message) };
        self.send(request, deadline.into(), |mut stub, it| async move { stub.tell(it).await })
            .map_ok(drop)
    }

    /// Stops it after the messages that it has accepted.
    pub fn stop<D: Into<Deadline>>(
        &self,
        deadline: D,
    ) -> impl Future<Output = Result<Termination>> + Send + use<M, R, D> {
        let (name, actor_id, kind) = self.home.names();
        let request = StopRequest { name, actor_id, kind };
        self.send(request, deadline.into(), |mut stub, it| async move { stub.stop(it).await })
            .map_ok(|stopped| stopped.termination.unwrap_or_default())
    }

    /// Waits for its end. It fails if its replica is lost, which the actor does not survive unless
    /// only the network failed.
    pub fn watch(&self) -> impl Future<Output = Result<Termination>> + Send + use<M, R> {
        let home = self.home.clone();
        async move {
            let watch = |mut stub: ActorsClient<Connection>| {
                let (name, actor_id, kind) = home.names();
                async move { stub.watch(WatchRequest { name, actor_id, kind }).await }
            };
            let ended =
                home.call(watch).await?.message().await?.and_then(|reply| reply.termination);
            ended.ok_or_else(|| Error::lost("the server ended the watch"))
        }
    }

    /// Makes the call `method` within the deadline and this handle's trace.
    fn send<Q: Clone, T, F: Future<Output = Result<Response<T>, Status>>>(
        &self,
        request: Q,
        deadline: Deadline,
        method: fn(ActorsClient<Connection>, Request<Q>) -> F,
    ) -> impl Future<Output = Result<T>> + use<M, R, Q, T, F> {
        let (home, trace) = (self.home.clone(), self.trace.clone());
        deadline.bound(async move {
            home.call(|stub| method(stub, trace.request(request.clone(), deadline))).await
        })
    }
}

impl<M, R> Clone for Actor<M, R> {
    fn clone(&self) -> Self {
        Self { home: self.home.clone(), trace: self.trace.clone(), types: PhantomData }
    }
}

impl<M, R> fmt::Debug for Actor<M, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ActorInfo { name, actor_id, address, .. } = &self.home.info;
        f.debug_tuple("Actor").field(name).field(actor_id).field(address).finish()
    }
}
