//! What a careful team writes today: tonic's stock server, typed messages, rayon, and the system
//! allocator. It does not link the `actorpool` crate, which would bring mimalloc with it.

mod game;

use actorpool_bench::{
    ProbeBatch, ProbeJob, ProbeOutput, ProbeResults,
    probe_server::{Probe, ProbeServer},
};
use actorpool_diagnostics::probe;
use actorpool_worker::{Error, Job};
use rayon::prelude::*;
use tonic::{Request, Response, Status, transport::server::TcpIncoming};

const MAX_MESSAGE_BYTES: usize = 64 << 20;

struct Baseline;

#[tonic::async_trait]
impl Probe for Baseline {
    async fn dispatch(&self, request: Request<ProbeJob>) -> Result<Response<ProbeOutput>, Status> {
        let input = request.into_inner().input.unwrap_or_default();
        on_rayon(|| Ok(ProbeOutput { output: Some(probe(input, &Job::unlimited())?) })).await
    }

    async fn fork_join(
        &self,
        request: Request<ProbeBatch>,
    ) -> Result<Response<ProbeResults>, Status> {
        let items = request.into_inner().items.into_par_iter();
        on_rayon(|| {
            let results =
                items.map(|item| probe(item, &Job::unlimited())).collect::<Result<_, _>>();
            Ok(ProbeResults { results: results? })
        })
        .await
    }
}

async fn on_rayon<T: Send + 'static>(
    job: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<Response<T>, Status> {
    on_pool(None, job).await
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
