//! The process that has an actor, and the way there.

use std::sync::Arc;

use actorpool_proto::v1::{ActorInfo, actors_client::ActorsClient};
use parking_lot::Mutex;
use tonic::{Response, Status};

use crate::{
    Connection, Error, Result,
    fleet::{Fleet, Link, Replica},
};

pub(super) struct Home {
    fleet: Arc<Fleet>,
    pub info: ActorInfo,
    /// The process that has the actor.
    instance: u64,
    /// The way there that worked last. It is tried before `info.address`, which a mapped port or a
    /// tunnel hides.
    route: Mutex<Option<Arc<Replica>>>,
}

impl Home {
    pub(super) fn new(
        fleet: Arc<Fleet>,
        info: ActorInfo,
        link: &Link,
        route: Option<Arc<Replica>>,
    ) -> Self {
        Self { fleet, info, instance: link.instance, route: Mutex::new(route) }
    }

    /// The fields `name`, `actor_id` and `kind` of a request.
    pub(super) fn names(&self) -> (String, String, String) {
        (self.info.name.clone(), self.info.actor_id.clone(), self.info.kind.clone())
    }

    pub(super) async fn call<T, F>(&self, call: impl Fn(ActorsClient<Connection>) -> F) -> Result<T>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        loop {
            let link = self.link().await?;
            if let Some(outcome) = sent(&link, call(link.actors()).await) {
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
        let replica = self.fleet.replica_at(&self.info.address).await?;
        let link = replica.link().await?;
        if link.instance == self.instance {
            *self.route.lock() = Some(replica);
        }
        Ok(link)
    }
}

/// The outcome of a call, or `None` if the link closed before it was sent.
pub(super) fn sent<T>(link: &Link, outcome: Result<Response<T>, Status>) -> Option<Result<T>> {
    let outcome = outcome.map(Response::into_inner).map_err(Error::from);
    if outcome.as_ref().is_err_and(|error| error.is("UNREACHABLE")) {
        link.stream.close();
        return None;
    }
    Some(outcome)
}
