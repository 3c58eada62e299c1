//! What is known about a call before its body is read.

use std::{net::SocketAddr, sync::Arc};

use tokio_util::sync::CancellationToken;

use crate::{
    clock::{Moment, Nanos},
    jobs::Courier,
    memory::{Account, Charge},
    pool::Caller,
    replica::Replica,
    workers::Worker,
};

/// One connection, as its calls see it.
pub(crate) struct Link {
    /// Whom a call without `actorpool-caller` is from.
    pub(super) caller: Arc<Caller>,
    pub(super) calls: Arc<Account>,
    pub(super) discovery: Arc<Account>,
    pub(super) courier: Arc<Courier>,
    /// Fires when the caller should move to a new connection.
    pub retiring: CancellationToken,
}

impl Link {
    pub(crate) fn new(peer: SocketAddr, courier: Arc<Courier>, replica: &Replica) -> Self {
        Self {
            caller: Arc::new(Caller::new(peer.to_string())),
            calls: Account::new(&replica.call_memory),
            discovery: Account::new(&replica.discovery_memory),
            courier,
            retiring: replica.life.draining.child_token(),
        }
    }
}

#[derive(Clone)]
pub(super) struct Call {
    pub arrived: Moment,
    pub timeout: Option<Nanos>,
    pub caller: Arc<Caller>,
    /// The worker whose typed service was called.
    pub typed: Option<Arc<Worker>>,
    /// Covers the call and its request.
    pub charge: Arc<Charge>,
    pub link: Arc<Link>,
}

impl Call {
    pub(super) fn of<T>(request: tonic::Request<T>) -> (Self, T) {
        let (_, mut extensions, message) = request.into_parts();
        (extensions.remove().expect("every call has passed the front"), message)
    }
}
