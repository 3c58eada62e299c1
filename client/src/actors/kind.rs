use std::{marker::PhantomData, sync::Arc, time::Duration};

use actorpool_proto::v1::*;
use bytes::Bytes;

use super::{
    Actor,
    home::{Home, sent},
};
use crate::{
    Code, Context, Deadline, Error, Payload, Result,
    fleet::{Fleet, Link, Needs},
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
            let needs = Needs { worker: "", context: context.as_ref() };
            let (link, SpawnResponse { actor_id, address, .. }) = loop {
                let link =
                    fleet.run(needs, deadline, |link| vet(link, needs.context, deadline)).await?;
                let outcome = link.actors().spawn(trace.request(request.clone(), deadline)).await;
                if let Some(spawned) = sent(&link, outcome) {
                    break (link, spawned?);
                }
            };
            let SpawnRequest { name, kind, .. } = request;
            let info = ActorInfo { name, actor_id, kind, address, ..Default::default() };
            let route = fleet.replica_of(&link);
            Ok(Actor::at(Home::new(fleet, info, &link, route)))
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
        let look_up = async {
            let replica = self.fleet.replica_at(address).await?;
            let link = replica.link().await?;
            let found = link.actors().lookup(deadline.request(request)).await?.into_inner();
            let info = found.actor.unwrap_or_default();
            Ok(Actor::at(Home::new(self.fleet.clone(), info, &link, Some(replica))))
        };
        deadline.bound(look_up).await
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
            Code::Unavailable,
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
