//! Actors. Nothing here is ever sent twice: a call is made again only if it never left this side.

use std::{fmt, marker::PhantomData, sync::Arc, time::Duration};

use actorpool_proto::v1::*;
use bytes::Bytes;

use parking_lot::Mutex;
use tonic::{Response, Status};

use crate::{
    Context, Deadline, Error, Payload, Result,
    fleet::{Fleet, Link, Needs, Replica, Target},
    payload::{check_type, encode},
    trace::Traceparent,
};

/// A kind of actor that is built from `P`, takes `M` and answers `R`.
pub struct ActorKind<P, M, R> {
    fleet: Arc<Fleet>,
    info: Arc<ActorKindInfo>,
    context: Option<Context>,
    /// Or else the bytes of a context to send along.
    source: Option<Result<Bytes>>,
    idle_timeout: Option<Duration>,
    trace: Traceparent,
    types: PhantomData<fn(P, M) -> R>,
}

/// One actor, on its replica. Dropping the handle does not stop it.
pub struct Actor<M, R> {
    home: Arc<Home>,
    trace: Traceparent,
    types: PhantomData<fn(M) -> R>,
}

struct Home {
    fleet: Arc<Fleet>,
    info: ActorInfo,
    /// The process that has the actor.
    instance: u64,
    /// The way there that worked last. It is tried before `info.address`, which a mapped port or a
    /// tunnel hides.
    route: Mutex<Option<Arc<Replica>>>,
}

impl<P: Payload, M: Payload, R: Payload> ActorKind<P, M, R> {
    pub(crate) fn new(fleet: Arc<Fleet>, info: ActorKindInfo) -> Result<Self> {
        check_type::<P>(&info.name, "props", &info.props_type)?;
        check_type::<M>(&info.name, "message", &info.message_type)?;
        check_type::<R>(&info.name, "reply", &info.reply_type)?;
        let info = Arc::new(info);
        Ok(Self {
            fleet,
            info,
            context: None,
            source: None,
            idle_timeout: None,
            trace: Traceparent::default(),
            types: PhantomData,
        })
    }

    /// The same kind, whose actors are spawned with `context`.
    #[must_use]
    pub fn on(&self, context: &Context) -> Self {
        Self { context: Some(context.clone()), source: None, ..self.clone() }
    }

    /// The same for a context that no worker takes. It is sent with each Spawn.
    #[must_use]
    pub fn on_source<S: Payload>(&self, source: &S) -> Self {
        let checked = check_type::<S>(&self.info.name, "context", &self.info.context_type);
        Self { context: None, source: Some(checked.map(|()| encode(source))), ..self.clone() }
    }

    /// The same kind, whose actors stop after this long without a message.
    #[must_use]
    pub fn idle_timeout(&self, timeout: Duration) -> Self {
        Self { idle_timeout: Some(timeout), ..self.clone() }
    }

    /// The same kind, whose Spawns continue the trace that this W3C `traceparent` names. The
    /// handles that they return do not, since an actor outlives a trace.
    #[must_use]
    pub fn traced(&self, traceparent: &str) -> Self {
        Self { trace: Traceparent::new(traceparent), ..self.clone() }
    }

    /// Builds an actor on one of the replicas. Its name need be unique only there.
    pub fn spawn<D: Into<Deadline>>(
        &self,
        name: &str,
        props: &P,
        deadline: D,
    ) -> impl Future<Output = Result<Actor<M, R>>> + Send + use<P, M, R, D> {
        let idle_millis = |time: Duration| time.as_millis().clamp(1, u32::MAX.into()) as u32;
        let mut request = SpawnRequest {
            name: name.into(),
            kind: self.info.name.clone(),
            props: encode(props),
            context_id: self.context.as_ref().map_or("", Context::id).into(),
            context: None,
            idle_timeout_millis: self.idle_timeout.map_or(0, idle_millis),
        };
        let (Self { fleet, context, source, trace, .. }, deadline) =
            (self.clone(), deadline.into());
        deadline.bound(async move {
            request.context = source.transpose()?;
            loop {
                let vet = |link| vet(link, context.as_ref(), deadline);
                let link = fleet
                    .run(Needs { worker: "", context: context.as_ref() }, deadline, vet)
                    .await?;
                let mut actors = link.actors();
                let Some(spawned) =
                    sent(&link, actors.spawn(trace.request(request.clone(), deadline)).await)
                else {
                    continue;
                };
                let (SpawnResponse { actor_id, address, .. }, SpawnRequest { name, kind, .. }) =
                    (spawned?, request);
                let info = ActorInfo { name, actor_id, kind, address, ..Default::default() };
                return Ok(Actor::new(fleet.clone(), info, &link, fleet.replica_of(&link)));
            }
        })
    }

    /// Finds an actor again from what [`Actor::address`], [`Actor::name`] and [`Actor::id`] gave,
    /// as another process would.
    pub async fn attach(
        &self,
        address: &str,
        name: &str,
        id: &str,
        deadline: impl Into<Deadline>,
    ) -> Result<Actor<M, R>> {
        let deadline = deadline.into();
        let request =
            LookupRequest { name: name.into(), actor_id: id.into(), kind: self.info.name.clone() };
        let look_up = async |replica: Arc<Replica>| {
            let link = replica.link().await?;
            let found = link.actors().lookup(deadline.request(request.clone())).await?.into_inner();
            Ok(Actor::new(
                self.fleet.clone(),
                found.actor.unwrap_or_default(),
                &link,
                Some(replica),
            ))
        };
        deadline
            .bound(async { look_up(self.fleet.replica_at(&Target::parse(address)?).await?).await })
            .await
    }
}

impl<P, M, R> Clone for ActorKind<P, M, R> {
    fn clone(&self) -> Self {
        Self {
            fleet: self.fleet.clone(),
            info: self.info.clone(),
            context: self.context.clone(),
            source: self.source.clone(),
            idle_timeout: self.idle_timeout,
            trace: self.trace.clone(),
            types: PhantomData,
        }
    }
}

/// A Spawn gets one try, so calls that are safe to repeat first show that the replica would take it.
async fn vet(link: Arc<Link>, context: Option<&Context>, deadline: Deadline) -> Result<Arc<Link>> {
    if !link.carry(1, link.is_ready(deadline.request(GetStatusRequest {}))).await? {
        return Err(Error::new(
            tonic::Code::Unavailable,
            "NOT_READY",
            "the replica is starting or shutting down",
        ));
    }
    if let Some(context) = context {
        let (worker, context_id) = (context.endpoint().info.name.clone(), context.id().into());
        let empty_batch = ForkJoinRequest { worker, context_id, ..Default::default() };
        link.pool().fork_join(deadline.request(empty_batch)).await?;
    }
    Ok(link)
}

/// The outcome of a call, or `None` if the link closed before it was sent.
fn sent<T>(link: &Link, outcome: Result<Response<T>, Status>) -> Option<Result<T>> {
    let outcome = outcome.map(Response::into_inner).map_err(Error::from);
    if outcome.as_ref().is_err_and(|error| error.is("UNREACHABLE")) {
        link.stream.close();
        return None;
    }
    Some(outcome)
}

impl<M: Payload, R: Payload> Actor<M, R> {
    fn new(fleet: Arc<Fleet>, info: ActorInfo, link: &Link, route: Option<Arc<Replica>>) -> Self {
        let home = Home { fleet, info, instance: link.instance, route: Mutex::new(route) };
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
        let (home, deadline, (name, actor_id, kind)) =
            (self.home.clone(), deadline.into(), self.home.names());
        let request = AskRequest { name, actor_id, kind, message: encode(message) };
        let trace = self.trace.clone();
        deadline.bound(async move {
            let ask = |link: Arc<Link>| {
                let request = trace.request(request.clone(), deadline);
                async move { link.actors().ask(request).await }
            };
            R::from_bytes(home.call(ask).await?.reply.unwrap_or_default())
        })
    }

    /// Sends a message, and returns once the mailbox has it. Await each to keep their order.
    pub fn tell<D: Into<Deadline>>(
        &self,
        message: &M,
        deadline: D,
    ) -> impl Future<Output = Result<()>> + Send + use<M, R, D> {
        let (home, deadline, (name, actor_id, kind)) =
            (self.home.clone(), deadline.into(), self.home.names());
        let request = TellRequest { name, actor_id, kind, message: encode(message) };
        let trace = self.trace.clone();
        deadline.bound(async move {
            let tell = |link: Arc<Link>| {
                let request = trace.request(request.clone(), deadline);
                async move { link.actors().tell(request).await }
            };
            home.call(tell).await.map(drop)
        })
    }

    /// Stops it after the messages that it has accepted.
    pub fn stop<D: Into<Deadline>>(
        &self,
        deadline: D,
    ) -> impl Future<Output = Result<Termination>> + Send + use<M, R, D> {
        let (home, trace, deadline) = (self.home.clone(), self.trace.clone(), deadline.into());
        deadline.bound(async move {
            let stop = |link: Arc<Link>| {
                let (name, actor_id, kind) = home.names();
                let request = trace.request(StopRequest { name, actor_id, kind }, deadline);
                async move { link.actors().stop(request).await }
            };
            Ok(home.call(stop).await?.termination.unwrap_or_default())
        })
    }

    /// Waits for its end. It fails if its replica is lost, which the actor does not survive unless
    /// only the network failed.
    pub fn watch(&self) -> impl Future<Output = Result<Termination>> + Send + use<M, R> {
        let home = self.home.clone();
        async move {
            let watch = |link: Arc<Link>| {
                let (name, actor_id, kind) = home.names();
                async move { link.actors().watch(WatchRequest { name, actor_id, kind }).await }
            };
            let ended =
                home.call(watch).await?.message().await?.and_then(|reply| reply.termination);
            ended.ok_or_else(|| Error::lost("the server ended the watch"))
        }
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

impl Home {
    fn names(&self) -> (String, String, String) {
        (self.info.name.clone(), self.info.actor_id.clone(), self.info.kind.clone())
    }

    async fn call<T, F>(&self, call: impl Fn(Arc<Link>) -> F) -> Result<T>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        loop {
            let link = self.link().await?;

            if let Some(outcome) = sent(&link, call(link.clone()).await) {
                return outcome;
            }
        }
    }

    async fn link(&self) -> Result<Arc<Link>> {
        let route = self.route.lock().clone();
        if let Some(replica) = route
            && let Ok(link) = replica.link().await
            && link.instance == self.instance
        {
            return Ok(link);
        }
        // A balancer has led the new connection elsewhere. If another process has the address too,
        // it answers that it has no such actor.
        let replica = self.fleet.replica_at(&Target::parse(&self.info.address)?).await?;
        let link = replica.link().await?;
        if link.instance == self.instance {
            *self.route.lock() = Some(replica);
        }
        Ok(link)
    }
}
