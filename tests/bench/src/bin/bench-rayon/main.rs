//! What a careful team writes today: tonic's stock server, typed messages, rayon, and the system
//! allocator. It does not link the `actorpool` crate, which would bring mimalloc with it.

mod game;

use std::sync::LazyLock;

use actorpool_bench::{
    ProbeBatch, ProbeJob, ProbeOutput, ProbeResults, SECOND_POOL,
    probe_server::{Probe, ProbeServer},
};
use actorpool_diagnostics::probe;
use actorpool_worker::{Error, Job};
use rayon::prelude::*;
use tonic::{Request, Response, Status, transport::server::TcpIncoming};

const MAX_MESSAGE_BYTES: usize = 64 << 20;

static BACKGROUND: LazyLock<Option<rayon::ThreadPool>> = LazyLock::new(|| {
    let be_nice =
        |_| rustix::process::setpriority_process(Some(rustix::thread::gettid()), 19).unwrap();
    let pool = || rayon::ThreadPoolBuilder::new().start_handler(be_nice).build().unwrap();
    std::env::var_os(SECOND_POOL).map(|_| pool())
});

/// The benchmark gives its timeouts in microseconds.
fn pool_for<T>(request: &Request<T>) -> Option<&'static rayon::ThreadPool> {
    BACKGROUND.as_ref().filter(|_| {
        let timeout = request.metadata().get("grpc-timeout").and_then(|text| text.to_str().ok());
        timeout
            .and_then(|text| text.strip_suffix('u')?.parse().ok())
            .is_none_or(|micros: u64| micros > 100_000)
    })
}

struct Baseline;

#[tonic::async_trait]
impl Probe for Baseline {
    async fn dispatch(&self, request: Request<ProbeJob>) -> Result<Response<ProbeOutput>, Status> {
        let pool = pool_for(&request);
        let input = request.into_inner().input.unwrap_or_default();
        on_pool(pool, || Ok(ProbeOutput { output: Some(probe(input, &Job::unlimited())?) })).await
    }

    async fn fork_join(
        &self,
        request: Request<ProbeBatch>,
    ) -> Result<Response<ProbeResults>, Status> {
        let pool = pool_for(&request);
        let items = request.into_inner().items.into_par_iter();
        on_pool(pool, || {
            let results =
                items.map(|item| probe(item, &Job::unlimited())).collect::<Result<_, _>>();
            Ok(ProbeResults { results: results? })
        })
        .await
    }
}

/// `None` is rayon's global pool.
async fn on_pool<T: Send + 'static>(
    pool: Option<&rayon::ThreadPool>,
    job: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<Response<T>, Status> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    let job = move || {
        if !sender.is_closed() {
            let _ = sender.send(job());
        }
    };
    match pool {
        Some(pool) => pool.spawn_fifo(job),
        None => rayon::spawn_fifo(job),
    }
    let result = receiver.await.map_err(|_| Status::internal("the job was dropped"))?;
    result.map(Response::new).map_err(|error| Status::unknown(error.to_string()))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into())?.with_nodelay(Some(true));
    eprintln!("listening on {};", incoming.local_addr()?);
    let probe = ProbeServer::new(Baseline).max_decoding_message_size(MAX_MESSAGE_BYTES);
    let mut server = tonic::transport::Server::builder();
    // Routing has a cost, which the workloads that call only Probe should not pay.
    if std::env::var_os(actorpool_bench::SERVE_GAME).is_none() {
        return Ok(server.serve_with_incoming(probe, incoming).await?);
    }
    Ok(server.add_routes(game::routes()).serve_with_incoming(incoming).await?)
}
