//! `actorpool.v1.Actors`.

use std::{sync::Arc, time::Duration};

use actorpool_proto::v1::*;
use bytes::Bytes;
use futures_util::{FutureExt, Stream, StreamExt, stream::BoxStream};
use tokio::time::timeout_at;
use tonic::{Request, Response, Status};

use super::{call::Call, codec::Reply, fields::decode, generated::actors_server, service::Answer};
use crate::{
    actors::{Actor, Ending, Kind, Sender, Spawn, Spawner, Waiting, Wanted, check_name},
    clock::{MICROSECOND, Moment},
    contexts::{Recipe, Stored},
    failure::{Failure, Stage, printable},
    jobs::Times,
    replica::Replica,
};

const DEFAULT_PAGE_SIZE: u32 = 100;
const MAX_PAGE_SIZE: u32 = 1000;

pub(super) struct ActorsService(pub Arc<Replica>);

type Replies = BoxStream<'static, Result<Reply, Status>>;

/// The requests that name an actor do so with the same three fields.
macro_rules! wanted {
    ($call:expr, $request:expr) => {
        Wanted { name: &$request.name, id: &$request.actor_id, kind: $call.kind(&$request.kind) }
    };
}

#[tonic::async_trait]
impl actors_server::Actors for ActorsService {
    async fn spawn(&self, request: Request<Bytes>) -> Answer {
        let (call, request) = self.read::<SpawnRequest>(request)?;
        let kind = self.routed(self.0.actors.kind(call.kind(&request.kind)))?;
        call.trace.note("actorpool.kind", || kind.code.name.clone());
        let tally = kind.figures.accept();
        let spawned = self.build(&call, kind, &request).await;
        tally.end(spawned.as_ref().map(|(_, times)| Some(*times)));
        Ok(Response::new(Reply::of(&spawned?.0)))
    }

    async fn ask(&self, request: Request<Bytes>) -> Answer {
        let (call, request) = self.read::<AskRequest>(request)?;
        let actor = self.reach(&call, self.0.actors.directory.find(wanted!(call, request)))?;
        let tally = actor.kind.figures.accept();
        let courier = &call.link.courier;
        let waiting = Waiting::new(call.arrived, call.deadline(&actor.kind.limits), courier);
        call.trace.follow(&waiting, |waiting| waiting.wait.time());
        let sender = Sender::Caller(waiting.clone());
        let outcome = match actor.post(&request.message, sender, Moment::now(), Some(courier)) {
            Ok(()) => waiting.outcome().await,
            Err(failure) => Err(failure),
        };
        tally.end(outcome.as_ref().map(|(_, times)| Some(*times)));

        let (reply, times @ Times { queued, ran, .. }) = outcome?;
        call.trace.ran(Some(times));
        // The actor has changed, so its reply is not refused.
        call.charge.force(reply.len());
        let (queue_micros, run_micros) = (queued / MICROSECOND, ran / MICROSECOND);
        let rest = AskResponse { reply: None, queue_micros, run_micros };
        Ok(Reply::new([reply], &rest, Some(call.charge)).into_unary_response())
    }

    async fn tell(&self, request: Request<Bytes>) -> Answer {
        let (call, request) = self.read::<TellRequest>(request)?;
        let actors = &self.0.actors;
        let found = actors.directory.find(wanted!(call, request)).inspect_err(|failure| {
            actors.dead_letters.publish(&request.message, failure, || DeadLetter {
                name: printable(&request.name, 255),
                actor_id: printable(&request.actor_id, 16),
                ..DeadLetter::default()
            });
        });
        let actor = self.reach(&call, found)?;
        let courier = Some(&*call.link.courier);
        let posted = actor.post(&request.message, Sender::Teller(None), Moment::now(), courier);
        actor.kind.figures.accept().end(posted.as_ref().map(|()| None));
        Ok(posted.map(|()| Response::new(Reply::default()))?)
    }

    async fn lookup(&self, request: Request<Bytes>) -> Answer {
        let (call, request) = self.read::<LookupRequest>(request)?;
        let actor = self.reach(&call, self.0.actors.directory.find(wanted!(call, request)))?;
        Ok(Response::new(Reply::of(&LookupResponse { actor: Some(self.describe(&actor, &call)) })))
    }

    async fn list(&self, request: Request<Bytes>) -> Answer {
        let (call, request) = self.read::<ListRequest>(request)?;
        let actors = &self.0.actors;
        let kind = Some(call.kind(&request.kind)).filter(|kind| !kind.is_empty());
        let kind = self.routed(kind.map(|kind| actors.kind(kind)).transpose())?;
        let size = match request.page_size {
            0 => DEFAULT_PAGE_SIZE,
            size => size.min(MAX_PAGE_SIZE),
        };
        let (page, last) =
            actors.directory.page(&request.prefix, &request.page_token, size as usize, |actor| {
                kind.is_none_or(|kind| Arc::ptr_eq(kind, &actor.kind))
            });
        Ok(Response::new(Reply::of(&ListResponse {
            actors: page.iter().map(|actor| self.describe(actor, &call)).collect(),
            next_page_token: last.as_deref().unwrap_or_default().into(),
        })))
    }

    async fn stop(&self, request: Request<Bytes>) -> Answer {
        let (call, request) = self.read::<StopRequest>(request)?;
        let actor = self.reach(&call, self.0.actors.directory.find(wanted!(call, request)))?;
        actor.stop(Ending::because(TerminationReason::Stopped));
        let ended = until_ended(&actor, call.deadline(&actor.kind.limits)).await?;
        Ok(Response::new(Reply::of(&StopResponse { termination: Some(ended.clone()) })))
    }

    type WatchStream = Replies;

    async fn watch(&self, request: Request<Bytes>) -> Answer<Replies> {
        let (call, request) = self.read::<WatchRequest>(request)?;
        let (directory, wanted) = (&self.0.actors.directory, wanted!(call, request));
        let termination = match directory.find(wanted) {
            Ok(actor) => async move { actor.ended.wait().await.clone() }.left_future(),
            Err(failure @ Failure::ActorNotFound(_)) => {
                let ended = self.routed(directory.termination(wanted).ok_or(failure))?;
                std::future::ready(ended).right_future()
            }
            Err(failure) => return Err(self.0.count_unrouted(failure).into()),
        };
        let replies = termination.into_stream().map(|ended| {
            Reply::of(&WatchResponse { termination: Some(Arc::unwrap_or_clone(ended)) })
        });
        Ok(Response::new(within_deadline(replies, call)))
    }

    type DeadLettersStream = Replies;

    async fn dead_letters(&self, request: Request<Bytes>) -> Answer<Replies> {
        let (call, request) = self.read::<DeadLettersRequest>(request)?;
        let listener = self.0.actors.dead_letters.listen(request.prefix, call.charge.sibling());
        let replies = futures_util::stream::unfold(self.routed(listener)?, async |listener| {
            Some((Reply::new([listener.next().await?], &(), None), listener))
        });
        Ok(Response::new(within_deadline(replies, call)))
    }
}

impl ActorsService {
    fn read<M: prost::Message + Default>(
        &self,
        request: Request<Bytes>,
    ) -> Result<(Call, M), Failure> {
        let (call, bytes) = Call::of(request);
        Ok((call, self.routed(decode(bytes))?))
    }

    fn routed<T>(&self, found: Result<T, Failure>) -> Result<T, Failure> {
        found.map_err(|failure| self.0.count_unrouted(failure))
    }

    fn reach(
        &self,
        call: &Call,
        found: Result<Arc<Actor>, Failure>,
    ) -> Result<Arc<Actor>, Failure> {
        let actor = self.routed(found)?;
        call.trace.note("actorpool.kind", || actor.kind.code.name.clone());
        call.trace.note("actorpool.actor_id", || actor.id.to_string());
        Ok(actor)
    }

    fn address(&self, call: &Call) -> String {
        self.0.settings.advertise.clone().unwrap_or_else(|| call.link.local.to_string())
    }

    fn describe(&self, actor: &Actor, call: &Call) -> ActorInfo {
        ActorInfo {
            name: actor.name.to_string(),
            actor_id: actor.id.to_string(),
            kind: actor.kind.code.name.clone(),
            address: self.address(call),
            waiting: actor.waiting() as u32,
            stopping: actor.is_stopping(),
        }
    }

    async fn build(
        &self,
        call: &Call,
        kind: &Arc<Kind>,
        request: &SpawnRequest,
    ) -> Result<(SpawnResponse, Times), Failure> {
        let Replica { actors, settings, .. } = &*self.0;
        let SpawnRequest { name, props, .. } = request;
        check_name(name, name.len())?;
        let deadline = call.deadline(&kind.limits);
        let context = self.context(call, kind, request).await?;
        let inline = context.as_ref().filter(|_| request.context.is_some());
        let context_id = inline.map(|context| context.id.to_string()).unwrap_or_default();

        if let Ok(holder) = actors.directory.find(Wanted { name, ..Wanted::default() })
            && holder.is_stopping()
        {
            until_ended(&holder, deadline).await?;
        }
        let courier = &call.link.courier;
        let waiting = Waiting::new(call.arrived, deadline, courier);
        call.trace.follow(&waiting, |waiting| waiting.wait.time());
        let idle_timeout = match request.idle_timeout_millis {
            0 => settings.actor_idle_timeout,
            millis => Some(Duration::from_millis(millis.into())),
        };
        let caller = &call.caller;
        let by = Spawner::Caller { caller, waiting: waiting.clone(), courier, idle_timeout };
        let actor = actors.spawn(Spawn { name, kind, props, context, by })?;

        let mut unclaimed = Unclaimed(Some(&actor));
        let (_, times) = waiting.outcome().await.map_err(|failure| match failure {
            Failure::DeadlinePassed(_) => Failure::DeadlinePassed(Stage::Building),
            other => other,
        })?;
        unclaimed.0 = None;
        call.trace.ran(Some(times));
        call.trace.note("actorpool.actor_id", || actor.id.to_string());
        let (actor_id, address) = (actor.id.to_string(), self.address(call));
        Ok((SpawnResponse { actor_id, address, context_id }, times))
    }

    /// Finds or shares the context of a new actor, and waits for it.
    async fn context(
        &self,
        call: &Call,
        kind: &Kind,
        request: &SpawnRequest,
    ) -> Result<Option<Arc<Stored>>, Failure> {
        let (Replica { contexts, pool, .. }, name) = (&*self.0, &kind.code.name);
        let stored = match (&kind.context, request.context.clone(), request.context_id.as_bytes()) {
            (None, None, b"") => return Ok(None),
            (None, ..) => return Err(Failure::BadInput(format!("{name} takes no context"))),
            (Some(needed), None, id) => contexts.find_of(needed, name, id, call.arrived)?,
            (Some(needed), Some(bytes), _) => {
                let recipe = Recipe { base: None, bytes, charge: call.charge.clone() };
                contexts
                    .share(needed, recipe, &call.caller, call.deadline(&kind.limits), pool)
                    .await
            }
        };
        stored.ready(call.deadline(&kind.limits)).await?;
        Ok(Some(stored))
    }
}

/// An actor whose id its caller never learns must not keep its name.
struct Unclaimed<'a>(Option<&'a Arc<Actor>>);

impl Drop for Unclaimed<'_> {
    fn drop(&mut self) {
        if let Some(actor) = self.0 {
            actor.stop_at_once(Ending::because(TerminationReason::StartFailed));
        }
    }
}

async fn until_ended(actor: &Actor, deadline: Moment) -> Result<&Termination, Failure> {
    let ended = timeout_at(deadline.to_instant(), actor.ended.wait()).await;
    ended.map(|ended| &**ended).map_err(|_| Failure::DeadlinePassed(Stage::Stopping))
}

/// A stream has a deadline only if its caller gave one. It keeps the call's memory.
fn within_deadline(replies: impl Stream<Item = Reply> + Send + 'static, call: Call) -> Replies {
    let replies = futures_util::stream::try_unfold((replies.boxed(), call), async |mut open| {
        let reply = match open.1.timeout {
            Some(timeout) => {
                timeout_at((open.1.arrived + timeout).to_instant(), open.0.next()).await
            }
            None => Ok(open.0.next().await),
        };
        let reply = reply.map_err(|_| Failure::DeadlinePassed(Stage::Streaming))?;
        Ok(reply.map(|reply| (reply, open)))
    });
    replies.boxed()
}
