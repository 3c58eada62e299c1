use std::{
    fmt,
    net::{Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use actorpool_proto::v1::{
    GetStatusRequest, GetStatusResponse, ListWorkersRequest, ListWorkersResponse,
};
use futures_util::future::join_all;
use http::HeaderValue;

use crate::{
    ActorKind, Code, Connection, Deadline, Error, Payload, Result, Worker,
    access::AccessOptions,
    fleet::{Dialer, Fleet, Link, Needs, Target},
};

/// For the calls that set a client or a handle up.
const SETUP_TIME: Duration = Duration::from_secs(10);

/// The replicas of one service. Clones share their connections, which close when the last clone,
/// handle and call have gone.
#[derive(Clone)]
pub struct Client {
    fleet: Arc<Fleet>,
}

/// The options of a [`Client`].
#[must_use]
pub struct Builder {
    targets: String,
    caller: Option<String>,
    retries: bool,
    pub(crate) access: AccessOptions,
}

impl Builder {
    /// Names this caller to the servers, which share their cores fairly between names. Without
    /// one, each connection is a caller.
    pub fn caller(self, name: impl Into<String>) -> Self {
        Self { caller: Some(name.into()), ..self }
    }

    /// Whether a job that a replica refuses or loses goes to another. It does by default.
    pub fn retries(self, retries: bool) -> Self {
        Self { retries, ..self }
    }

    /// Returns once a replica answers, and fails if none does. The client's tasks run on the
    /// current tokio runtime.
    pub async fn connect(self) -> Result<Client> {
        let caller = self.caller.map(HeaderValue::try_from).transpose();
        let caller =
            caller.map_err(|_| Error::bad_input("the caller's name must be printable ASCII"))?;
        let targets: Vec<_> = self.targets.split(',').map(Target::parse).collect::<Result<_>>()?;
        let authorization = self.access.authorization()?.map(Arc::new);
        let dialer = Dialer { caller, authorization, tls: self.access.tls(&targets)? };
        let client = Client { fleet: Fleet::start(targets, dialer, self.retries) };
        client.connection(SETUP_TIME).await?;
        Ok(client)
    }
}

impl Client {
    /// Connects with the default options; see [`Self::builder`].
    pub async fn connect(targets: impl Into<String>) -> Result<Self> {
        Self::builder(targets).connect().await
    }

    /// `targets` is one or more `host:port`, with commas between. Every address of every host is a
    /// replica, and names are resolved again every few seconds.
    pub fn builder(targets: impl Into<String>) -> Builder {
        Builder {
            targets: targets.into(),
            caller: None,
            retries: true,
            access: AccessOptions::default(),
        }
    }

    /// A handle of the worker `name`. It fails unless that takes `I` and returns `O`.
    pub async fn worker<I: Payload, O: Payload>(&self, name: &str) -> Result<Worker<I, O>> {
        let pick = |all: ListWorkersResponse| {
            find(all.workers, |it| &it.name, name, "worker", "UNKNOWN_WORKER")
        };
        Worker::new(self.fleet.clone(), self.listed(SETUP_TIME.into(), pick).await?)
    }

    /// A handle of the kind of actor `name`. It fails unless that is built from `P`, takes `M` and
    /// answers `R`.
    pub async fn actor_kind<P: Payload, M: Payload, R: Payload>(
        &self,
        name: &str,
    ) -> Result<ActorKind<P, M, R>> {
        let pick = |all: ListWorkersResponse| {
            find(all.actor_kinds, |it| &it.name, name, "kind of actor", "UNKNOWN_KIND")
        };
        ActorKind::new(self.fleet.clone(), self.listed(SETUP_TIME.into(), pick).await?)
    }

    /// The workers and the kinds of actor, as one replica lists them.
    pub async fn workers(&self, deadline: impl Into<Deadline>) -> Result<ListWorkersResponse> {
        self.listed(deadline.into(), Ok).await
    }

    /// If one replica lacks what `pick` wants, the others are asked.
    async fn listed<T>(
        &self,
        deadline: Deadline,
        pick: impl Fn(ListWorkersResponse) -> Result<T>,
    ) -> Result<T> {
        let pick = &pick;
        let list = |link: Arc<Link>| async move {
            let request = deadline.request(ListWorkersRequest {});
            pick(link.carry(1, link.pool().list_workers(request)).await?.into_inner())
        };
        self.fleet.run(Needs::NOTHING, deadline, list).await
    }

    /// What each replica is doing, in order of address.
    pub async fn statuses(
        &self,
        deadline: impl Into<Deadline>,
    ) -> Vec<(SocketAddr, Result<GetStatusResponse>)> {
        let deadline = deadline.into();
        let statuses = self.fleet.replicas().into_iter().map(async |replica| {
            let status = deadline.bound(async {
                let mut pool = replica.link().await?.pool();
                Ok(pool.get_status(deadline.request(GetStatusRequest {})).await?.into_inner())
            });
            (replica.address, status.await)
        });
        let mut statuses = join_all(statuses).await;
        // `localhost` has an address of each family, and a server listens on one.
        if statuses.iter().any(|(address, status)| {
            address.ip().is_loopback() && address.is_ipv4() && status.is_ok()
        }) {
            statuses
                .retain(|(address, status)| status.is_ok() || address.ip() != Ipv6Addr::LOCALHOST);
        }
        statuses
    }

    /// The connection to one replica, for tonic stubs such as reflection's. It is not replaced
    /// when it closes.
    pub async fn connection(&self, deadline: impl Into<Deadline>) -> Result<Connection> {
        let connection = |link: Arc<Link>| async move { Ok(link.connection.clone()) };
        self.fleet.run(Needs::NOTHING, deadline.into(), connection).await
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.fleet.replicas().iter().map(|replica| replica.address)).finish()
    }
}

fn find<T>(
    mut all: Vec<T>,
    name_of: fn(&T) -> &String,
    name: &str,
    what: &str,
    reason: &str,
) -> Result<T> {
    match all.iter().position(|it| name_of(it) == name) {
        Some(index) => Ok(all.swap_remove(index)),
        None => {
            let names = all.iter().map(|it| name_of(it).as_str()).collect::<Vec<_>>().join(", ");
            let message = format!("no {what} is named {name:?}; the names are: {names}");
            Err(Error::new(Code::NotFound, reason, message))
        }
    }
}
