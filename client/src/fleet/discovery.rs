//! Which replicas there are.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    sync::{Arc, Weak},
    time::Duration,
};

use futures_util::future::join_all;
use http::uri::Authority;
use parking_lot::RwLock;
use tokio::time::{sleep, timeout};

use super::{Common, Replica};
use crate::{Error, Result};

const RESOLVE_TIMEOUT: Duration = Duration::from_secs(6);
const RESOLVE_INTERVAL: Duration = Duration::from_secs(5);

/// The pause between lookups while replicas are failing.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(250);

/// A host and a port.
#[derive(Clone)]
pub(crate) struct Target(Authority);

impl Target {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let authority = text.trim().parse::<Authority>().ok();
        let whole = authority.filter(|it| it.port_u16().is_some() && !it.host().is_empty());
        whole.map(Self).ok_or_else(|| {
            Error::bad_input(format_args!(
                "{text:?} is not a host and a port, such as localhost:50051"
            ))
        })
    }

    pub(super) fn authority(&self) -> &Authority {
        &self.0
    }

    pub(crate) fn host(&self) -> &str {
        self.0.host()
    }

    pub(super) async fn resolve(&self) -> Result<Vec<SocketAddr>> {
        // Time for the resolver to try a second server, but not to hold up other names for long.
        let addresses = timeout(RESOLVE_TIMEOUT, tokio::net::lookup_host(self.0.as_str())).await;
        let addresses = addresses.unwrap_or_else(|elapsed| Err(elapsed.into()));
        let failed = |error| Error::unreachable(format_args!("cannot resolve {}: {error}", self.0));
        Ok(addresses.map_err(failed)?.collect())
    }
}

#[derive(Default)]
pub(super) struct Roster {
    /// In order of address.
    pub replicas: Vec<Arc<Replica>>,
    /// Those that only actors' handles call.
    outsiders: Vec<Weak<Replica>>,
    /// How the last round of lookups went. `None` before the first.
    pub resolved: Option<Result<()>>,
}

pub(super) async fn follow(targets: Vec<Target>, roster: Arc<RwLock<Roster>>, common: Arc<Common>) {
    let mut known = vec![Vec::new(); targets.len()];
    loop {
        let mut failure = None;
        for (known, found) in
            known.iter_mut().zip(join_all(targets.iter().map(Target::resolve)).await)
        {
            // A failing name server says nothing about the replicas.
            match found {
                Ok(addresses) => *known = addresses,
                Err(error) => failure = Some(error),
            }
        }
        let wanted = targets.iter().zip(&known);
        let wanted = wanted.flat_map(|(target, known)| known.iter().map(move |at| (*at, target)));
        roster.write().update(wanted.collect(), failure, &common);
        common.changed.send_replace(());

        sleep(SHORTEST_INTERVAL).await;
        let _ = timeout(RESOLVE_INTERVAL, common.resolve.notified()).await;
    }
}

impl Roster {
    /// A replica that no target names lives only as long as it is held.
    pub(super) fn find_or_start(
        &mut self,
        target: &Target,
        address: SocketAddr,
        common: &Arc<Common>,
    ) -> Arc<Replica> {
        self.outsiders.retain(|outsider| outsider.strong_count() > 0);
        let outsiders = self.outsiders.iter().filter_map(Weak::upgrade);
        let known = self.replicas.iter().cloned().chain(outsiders).find(|it| it.address == address);
        known.unwrap_or_else(|| {
            let replica = Replica::start(target.clone(), address, common.clone());
            self.outsiders.push(Arc::downgrade(&replica));
            replica
        })
    }

    /// A replica that is dropped still finishes its calls, and serves its actors' handles.
    fn update(
        &mut self,
        wanted: BTreeMap<SocketAddr, &Target>,
        failure: Option<Error>,
        common: &Arc<Common>,
    ) {
        let replica = |(address, target): (_, &Target)| match self
            .replicas
            .binary_search_by_key(&address, |replica| replica.address)
        {
            Ok(index) => self.replicas[index].clone(),
            Err(_) => Replica::start(target.clone(), address, common.clone()),
        };
        self.replicas = wanted.into_iter().map(replica).collect();
        self.resolved = Some(failure.map_or(Ok(()), Err));
    }
}
