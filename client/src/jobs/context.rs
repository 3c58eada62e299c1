//! A context, and its way to the replicas that lack it.

use std::{
    fmt,
    sync::{Arc, OnceLock},
    time::Duration,
};

use actorpool_proto::v1::ShareContextRequest;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::{
    presence::{Presence, Presences},
    worker::Endpoint,
};
use crate::{
    Deadline, Payload, Result,
    fleet::{Fleet, Link, Needs},
    payload::{check_type, encode},
};

/// For sharing again in the background: twice the server's default limit for a preparation.
const SUPPLY_TIME: Duration = Duration::from_secs(60);

/// How long a replica that refused a context is not offered it again.
const REFUSAL_TIME: Duration = Duration::from_millis(500);

/// Read-only data that the replicas have been given, such as a map. While a clone of it lives, so
/// do its bytes and those of the contexts that it was patched from, and any replica that lacks it
/// is given it again.
#[derive(Clone)]
pub struct Context(Arc<Version>);

struct Version {
    endpoint: Arc<Endpoint>,
    /// The whole context, or with a `base`, a patch.
    bytes: Bytes,
    base: Option<Context>,
    /// Set by the first replica that takes it.
    id: OnceLock<String>,
    presence: Mutex<Presences>,
    /// One lock for each instance, common to a context and all its patches. Otherwise each patch
    /// would replay the whole chain on a new replica.
    supplying: Arc<Mutex<foldhash::HashMap<u64, Arc<tokio::sync::Mutex<()>>>>>,
}

impl Context {
    /// Its `context_id`, which is the same on every replica.
    pub fn id(&self) -> &str {
        self.0.id.get().expect("a caller gets a context only once a replica has taken it")
    }

    /// The context that `patch` makes of this one, which stays as it is.
    pub fn patch<P: Payload, D: Into<Deadline>>(
        &self,
        patch: &P,
        deadline: D,
    ) -> impl Future<Output = Result<Self>> + Send + use<P, D> {
        let endpoint = self.0.endpoint.clone();
        let checked = check_type::<P>(&endpoint.info.name, "patch", &endpoint.info.patch_type);
        let (bytes, base, deadline) = (encode(patch), self.clone(), deadline.into());
        async move { checked.map(|()| Self::share(endpoint, bytes, Some(base), deadline))?.await }
    }

    /// Returns once one replica has it. The others get it in the background.
    pub(super) async fn share(
        endpoint: Arc<Endpoint>,
        bytes: Bytes,
        base: Option<Self>,
        deadline: Deadline,
    ) -> Result<Self> {
        let supplying = base.as_ref().map(|base| base.0.supplying.clone()).unwrap_or_default();
        let (id, presence) = Default::default();
        let context = Self(Arc::new(Version { endpoint, bytes, base, id, presence, supplying }));
        let Endpoint { fleet, info, .. } = context.endpoint();
        let needs = Needs { worker: &info.name, context: context.0.base.as_ref() };
        let send = |link: Arc<Link>| {
            let context = &context;
            async move { context.send(&link, deadline).await }
        };
        fleet.run(needs, deadline, send).await?;
        fleet.links().iter().for_each(|link| _ = context.supply(link, fleet));
        Ok(context)
    }

    pub(crate) fn endpoint(&self) -> &Endpoint {
        &self.0.endpoint
    }

    /// Whether the replica has it. If not, it is on its way, unless it was refused just now.
    pub(crate) fn supply(&self, link: &Arc<Link>, fleet: &Arc<Fleet>) -> Presence {
        let mut presence = self.0.presence.lock();
        if let Some(known) = presence.get(link.instance) {
            return known.clone();
        }
        presence.note(link.instance, Presence::Coming);
        let (context, link, fleet) = (self.clone(), link.clone(), fleet.clone());
        tokio::spawn(async move {
            let deadline = Deadline::from(SUPPLY_TIME);
            let sent = deadline.bound(context.send_with_bases(&link, deadline)).await;
            let presence = &context.0.presence;
            match sent {
                Ok(()) => presence.lock().note(link.instance, Presence::There),
                // The next link to that replica is offered it afresh.
                Err(_) if !link.is_open() => presence.lock().forget(link.instance),
                Err(error) => {
                    let until = Instant::now() + REFUSAL_TIME;
                    presence.lock().note(link.instance, Presence::Refused { error, until });
                }
            }
            fleet.note_change();
        });
        Presence::Coming
    }

    pub(super) fn is_on(&self, instance: u64) -> bool {
        self.0.presence.lock().is_on(instance)
    }

    /// A replica has said that it lacks it.
    pub(crate) fn missed(&self, instance: u64) {
        let mut presence = self.0.presence.lock();
        if presence.is_on(instance) {
            presence.forget(instance);
        }
    }

    /// Sends it after those of its bases that the replica lacks.
    async fn send_with_bases(&self, link: &Link, deadline: Deadline) -> Result<()> {
        let lock = {
            let mut supplying = self.0.supplying.lock();
            supplying.retain(|_, lock| Arc::strong_count(lock) > 1);
            supplying.entry(link.instance).or_default().clone()
        };
        let _one_at_a_time = lock.lock().await;
        let mut lacking = vec![self];
        while let Some(&next) = lacking.last() {
            match &next.0.base {
                _ if next.is_on(link.instance) => _ = lacking.pop(),
                Some(base) if !base.is_on(link.instance) => lacking.push(base),
                base => match (next.send(link, deadline).await, base) {
                    (Err(error), Some(base)) if error.is("CONTEXT_NOT_FOUND") => {
                        base.missed(link.instance)
                    }
                    (sent, _) => sent.map(|()| _ = lacking.pop())?,
                },
            }
        }
        Ok(())
    }

    async fn send(&self, link: &Link, deadline: Deadline) -> Result<()> {
        let Version { endpoint, bytes, base, id, .. } = &*self.0;
        let (worker, bytes) = (endpoint.info.name.clone(), bytes.clone());
        let request = match base {
            Some(base) => ShareContextRequest {
                worker,
                base_id: base.id().into(),
                patch: bytes,
                ..Default::default()
            },
            None => ShareContextRequest { worker, context: bytes, ..Default::default() },
        };

        let shared = link.carry(1, link.pool().share_context(deadline.request(request))).await?;
        id.get_or_init(|| shared.into_inner().context_id);
        self.0.presence.lock().note(link.instance, Presence::There);
        Ok(())
    }
}

impl Drop for Version {
    /// A long chain of patches would otherwise overflow the stack.
    fn drop(&mut self) {
        let mut base = self.base.take();
        while let Some(mut version) = base.and_then(|context| Arc::into_inner(context.0)) {
            base = version.base.take();
        }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Context").field(&self.id()).finish()
    }
}
