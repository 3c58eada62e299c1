//! What is known about a call before its body is read.

use std::{net::SocketAddr, sync::Arc};

use tokio_util::sync::CancellationToken;

use crate::{
    access::Transport,
    clock::{Moment, Nanos},
    jobs::Courier,
    memory::{Account, Charge},
    pool::{Caller, Class, LaneId, Terms},
    replica::Replica,
    telemetry::Trace,
    workers::Limits,
};

/// One connection, as its calls see it.
pub(crate) struct Link {
    /// Whom a call without `actorpool-caller` is from.
    pub(super) caller: Arc<Caller>,
    pub(super) calls: Arc<Account>,
    pub(super) discovery: Arc<Account>,
    pub(super) courier: Arc<Courier>,
    /// The address at which the caller reached us.
    pub(super) local: SocketAddr,
    pub transport: Transport,
    /// Fires at the drain, and when the credentials that let the caller in may have changed.
    pub(super) era: CancellationToken,
    /// Fires when the caller should move to a new connection.
    pub retiring: CancellationToken,
}

impl Link {
    pub(crate) fn new(
        peer: SocketAddr,
        local: SocketAddr,
        courier: Arc<Courier>,
        replica: &Replica,
    ) -> Self {
        let era = replica.access.era();
        Self {
            caller: Arc::new(Caller::new(peer.to_string())),
            calls: Account::new(&replica.call_memory),
            discovery: Account::new(&replica.discovery_memory),
            courier,
            local: SocketAddr::new(local.ip().to_canonical(), local.port()),
            transport: Transport::Plain,
            retiring: era.child_token(),
            era,
        }
    }
}

#[derive(Clone)]
pub(super) struct Call {
    pub arrived: Moment,
    pub timeout: Option<Nanos>,
    pub caller: Arc<Caller>,
    /// The worker or the kind whose typed service was called.
    pub typed: Option<Arc<str>>,
    /// Covers the call and its request.
    pub charge: Arc<Charge>,
    pub link: Arc<Link>,
    pub trace: Trace,
}

impl Call {
    pub(super) fn terms(&self, lane: LaneId, deadline: Moment, class: Class) -> Terms {
        let (caller, bytes) = (self.caller.clone(), self.charge.bytes());
        Terms { caller, lane, arrived: self.arrived, deadline, class, bytes }
    }

    pub(super) fn deadline(&self, limits: &Limits) -> Moment {
        self.arrived + limits.time_allowed(self.timeout)
    }

    /// The kind of actor that it means, given the one that its request names.
    pub(super) fn kind<'a>(&'a self, named: &'a str) -> &'a str {
        self.typed.as_deref().unwrap_or(named)
    }

    pub(super) fn trace_of<T>(request: &http::Request<T>) -> Trace {
        request.extensions().get::<Self>().map(|call| call.trace.clone()).unwrap_or_default()
    }

    pub(super) fn of<T>(request: tonic::Request<T>) -> (Self, T) {
        let (_, mut extensions, message) = request.into_parts();
        (extensions.remove().expect("every call has passed the front"), message)
    }
}
