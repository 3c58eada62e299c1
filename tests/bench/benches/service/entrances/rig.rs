//! One server of one core for each way of running it, and a case made ready on all of them.

use actorpool_client::{Actor, Encoded, Worker};
use actorpool_e2e::{Authority, Collector};
use bytes::Bytes;
use futures_util::future::try_join_all;

use super::case::{Case, Subject};
use crate::{
    client::Client,
    process::{Contender, Server},
};

pub(super) const UNHURRIED: std::time::Duration = std::time::Duration::from_secs(60);

const TOKEN: &str = "0123456789abcdef0123456789abcdef";
const SAMPLED: &str = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01";

pub(super) struct Rig {
    pub plain: Server,
    /// With TLS and a token.
    pub guarded: Server,
    /// It exports to a collector.
    pub traced: Server,
    pub raw: Client,
    /// In the order of the servers.
    pub clients: [actorpool_client::Client; 3],
    pub collector: Collector,
    _authority: Authority,
}

/// A case whose context is shared, or whose actor is spawned.
pub(super) struct Served<'a> {
    pub case: &'a Case,
    pub context_id: String,
    pub outputs: Vec<Bytes>,
    pub plain: Handle,
    pub guarded: Handle,
    pub traced: Handle,
}

#[derive(Clone)]
pub(super) enum Handle {
    Worker(Worker<Encoded, Encoded>),
    Actor(Actor<Encoded, Encoded>),
}

impl Handle {
    pub(super) async fn call(&self, input: &Bytes) -> actorpool_client::Result<Bytes> {
        let input = Encoded(input.clone());
        match self {
            Self::Worker(worker) => worker.dispatch(&input, UNHURRIED).await,
            Self::Actor(actor) => actor.ask(&input, UNHURRIED).await,
        }
        .map(|output| output.0)
    }
}

impl Rig {
    pub(super) async fn start() -> Self {
        let (authority, collector) = (Authority::named("bench"), Collector::start().await);
        let identity = authority.issue("localhost");
        let start = |variables: &_| Server::start_with(Contender::Actorpool, Some(1), variables);
        let plain = start(&[][..]);
        let guarded = start(&[
            ("ACTORPOOL_TLS_CERT", identity.cert.as_ref()),
            ("ACTORPOOL_TLS_KEY", identity.key.as_ref()),
            ("ACTORPOOL_TOKENS", TOKEN.as_ref()),
        ]);
        let traced = start(&[
            ("OTEL_EXPORTER_OTLP_ENDPOINT", collector.endpoint().as_ref()),
            ("OTEL_BSP_SCHEDULE_DELAY", "500".as_ref()),
        ]);

        let to = |server: &Server| actorpool_client::Client::builder(server.address.to_string());
        let trusting =
            to(&guarded).tls_ca(authority.ca()).tls_server_name("localhost").token(TOKEN);
        let clients = [to(&plain), trusting, to(&traced)].map(|builder| builder.connect());
        let clients = try_join_all(clients).await.unwrap().try_into().unwrap();
        let raw = Client::connect(&plain).await;
        Self { plain, guarded, traced, raw, clients, collector, _authority: authority }
    }

    pub(super) async fn serve<'a>(&self, case: &'a Case) -> Served<'a> {
        let (plain, context_id) = handle(&self.clients[0], case).await;
        let outputs = match &case.subject {
            Subject::Worker(direct) => direct.outputs.clone(),
            Subject::Actor { .. } => {
                try_join_all(case.inputs.iter().map(|input| plain.call(input))).await.unwrap()
            }
        };
        let guarded = handle(&self.clients[1], case).await.0;
        let traced = match handle(&self.clients[2], case).await.0 {
            Handle::Worker(worker) => Handle::Worker(worker.traced(SAMPLED)),
            Handle::Actor(actor) => Handle::Actor(actor.traced(SAMPLED)),
        };
        Served { case, context_id, outputs, plain, guarded, traced }
    }
}

/// With the id of its context, if it is a worker's.
async fn handle(client: &actorpool_client::Client, case: &Case) -> (Handle, String) {
    let source = case.context.as_ref().map(|context| Encoded(context.bytes.clone()));
    if let Subject::Actor { props } = &case.subject {
        let kind = client.actor_kind::<Encoded, _, _>(case.name()).await.unwrap();
        let kind = source.map(|source| kind.on_source(&source)).unwrap_or(kind);
        let name = format!("match-{}", fastrand::u64(..));
        let actor = kind.spawn(&name, &Encoded(props.clone()), UNHURRIED).await.unwrap();
        return (Handle::Actor(actor), String::new());
    }
    let worker = client.worker(case.name()).await.unwrap();
    let Some(source) = source else { return (Handle::Worker(worker), String::new()) };
    let context = worker.share_context(&source, UNHURRIED).await.unwrap();
    (Handle::Worker(worker.on(&context)), context.id().into())
}
