//! The replicas of a service.
//!
//! [`discovery`] turns targets into [`replica`]s. Each keeps a [`link`] open: a [`connection`] with
//! a [`stream`] on it. [`routing`] chooses a link for a job, and another if that one fails.

mod budget;
mod connection;
mod discovery;
mod link;
mod replica;
mod routing;
mod stream;

use std::sync::{Arc, atomic::AtomicUsize};

use parking_lot::RwLock;
use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;

pub use self::connection::Connection;
use self::{budget::RetryBudget, discovery::Roster};
pub(crate) use self::{
    connection::{Dialer, Unsent},
    discovery::Target,
    link::Link,
    replica::Replica,
    routing::Needs,
};
use crate::{Error, Result};

pub(crate) struct Fleet {
    common: Arc<Common>,
    roster: Arc<RwLock<Roster>>,
    /// `None` if retries are off.
    budget: Option<RetryBudget>,
    /// Among replicas with equal loads, whose turn it is.
    turn: AtomicUsize,
    /// Random, so that short-lived clients do not all call one replica.
    first_turn: usize,
    _discovery: AbortOnDropHandle<()>,
}

/// What a fleet's background tasks share. It holds no replica, so they keep none alive.
pub(crate) struct Common {
    dialer: Dialer,
    /// Marked whenever a call that found no replica should look again.
    changed: watch::Sender<()>,
    /// Asks for the names to be resolved sooner.
    resolve: Notify,
}

impl Fleet {
    pub(crate) fn start(targets: Vec<Target>, dialer: Dialer, retries: bool) -> Arc<Self> {
        let common =
            Arc::new(Common { dialer, changed: watch::Sender::new(()), resolve: Notify::new() });
        let roster = Arc::new(RwLock::default());
        let discovery = tokio::spawn(discovery::follow(targets, roster.clone(), common.clone()));
        Arc::new(Self {
            common,
            roster,
            budget: retries.then(RetryBudget::new),
            turn: AtomicUsize::new(0),
            first_turn: fastrand::usize(..1 << 16),
            _discovery: AbortOnDropHandle::new(discovery),
        })
    }

    /// In order of address.
    pub(crate) fn replicas(&self) -> Vec<Arc<Replica>> {
        self.roster.read().replicas.clone()
    }

    /// The open links, one for each instance.
    pub(crate) fn links(&self) -> Vec<Arc<Link>> {
        let roster = self.roster.read();
        let mut links: Vec<_> =
            roster.replicas.iter().filter_map(|it| it.with_link(Arc::clone)).collect();
        links.sort_by_key(|link| link.instance);
        links.dedup_by_key(|link| link.instance);
        links
    }

    pub(crate) fn replica_of(&self, link: &Link) -> Option<Arc<Replica>> {
        let leads_there =
            |replica: &Arc<Replica>| replica.with_link(|it| it.instance) == Some(link.instance);
        self.replicas().into_iter().find(leads_there)
    }

    /// The replica at `target`, which need not be one of the fleet's.
    pub(crate) async fn replica_at(&self, target: &str) -> Result<Arc<Replica>> {
        let target = Target::parse(target)?;
        let mut failure = Error::unreachable(format_args!("{} has no address", target.authority()));
        for address in target.resolve().await? {
            let replica = self.roster.write().find_or_start(&target, address, &self.common);
            match replica.link().await {
                Ok(_) => return Ok(replica),
                Err(error) => failure = error.or_weightier(Some(failure)),
            }
        }
        Err(failure)
    }

    /// Has the calls that wait for a replica look again.
    pub(crate) fn note_change(&self) {
        self.common.changed.send_replace(());
    }
}
