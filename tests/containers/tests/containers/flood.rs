//! Calls that each take much of a small server's memory. They go as they are, without the client's
//! splitting and retries.

use std::net::SocketAddr;

use actorpool_client::{Client, Connection, Error};
use actorpool_containers::{actors_client::ActorsClient, pool_client::PoolClient, *};
use prost::{Message, bytes::Bytes};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

/// One connection.
pub(crate) struct Flooder {
    address: SocketAddr,
    connection: Connection,
    _keeps_it_open: Client,
}

/// The reason of a failure.
pub(crate) type Outcome = Result<(), String>;

fn outcome<T>(result: Result<T, impl Into<Error>>) -> Result<T, String> {
    result.map_err(|error| error.into().reason().into())
}

fn encoded(message: impl Message) -> Bytes {
    message.encode_to_vec().into()
}

impl Flooder {
    pub(crate) async fn connect(server: &Server) -> Self {
        let client = server.client().await;
        let connection = client.connection(std::time::Duration::from_secs(10)).await.unwrap();
        Self { address: server.address().await, connection, _keeps_it_open: client }
    }

    fn pool(&self) -> PoolClient<Connection> {
        PoolClient::new(self.connection.clone()).max_decoding_message_size(usize::MAX)
    }

    /// From 4 to 32 MiB, of large items or of small ones, which come back as results.
    pub(crate) async fn batch(&self) -> Outcome {
        let (bytes, item_bytes) = (4 << fastrand::usize(20..=23), 1 << fastrand::usize(10..=20));
        let item = ProbeRequest { payload: vec![7; item_bytes], ..Default::default() };
        let items = vec![encoded(item); bytes / item_bytes];
        let request = ForkJoinRequest { worker: "Probe".into(), items, ..Default::default() };
        outcome(self.pool().fork_join(request).await).map(drop)
    }

    /// Shares a new map of up to 10 million cells, and searches it so that scratches grow.
    pub(crate) async fn context(&self) -> Outcome {
        let side = 200 << fastrand::u32(0..=4);
        let mut cells = vec![1; (side * side) as usize];
        for _ in 0..side * 4 {
            cells[fastrand::usize(1..(side * side) as usize - 1)] = 0;
        }
        // An index takes long to build, so most maps go without, and fill the store sooner.
        let skip_path_index = fastrand::u8(..8) > 0;
        let grid = Grid { width: side, height: side, cells, skip_path_index, ..Default::default() };
        let (worker, context) = ("FindPath".to_owned(), encoded(grid));
        let share = ShareContextRequest { worker, context, ..Default::default() };
        let context_id = outcome(self.pool().share_context(share).await)?.into_inner().context_id;

        let (start, goal) = (Point { x: 0, y: 0 }, Point { x: side - 1, y: side - 1 });
        let path = PathQuery { start: Some(start), goal: Some(goal), ..Default::default() };
        let flow = FlowQuery { goals: vec![goal], ..Default::default() };
        for (worker, input) in [("FindPath", encoded(path)), ("FlowField", encoded(flow))] {
            let (worker, context_id) = (worker.into(), context_id.clone());
            let job = DispatchRequest { worker, input, context_id, context: None };
            outcome(self.pool().dispatch(job).await)?;
        }
        Ok(())
    }

    /// Spawns an actor that stays.
    pub(crate) async fn actor(&self) -> Outcome {
        let name = format!("counter-{}", fastrand::u64(..));
        let spawn = SpawnRequest { name, kind: "Counter".into(), ..Default::default() };
        outcome(ActorsClient::new(self.connection.clone()).spawn(spawn).await).map(drop)
    }

    /// A batch of 2 to 16 MiB in JSON.
    pub(crate) async fn json(&self) -> Outcome {
        let item = format!(r#"{{"payload": "{}"}},"#, "A".repeat(4096));
        let body = format!(r#"{{"items": [{}{{}}]}}"#, item.repeat(512 << fastrand::usize(0..=3)));
        let request = format!(
            "POST /actorpool.workers.Probe/ForkJoin HTTP/1.1\r\nhost: {}\r\nconnection: close\r\n\
             content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            self.address,
            body.len()
        );
        let mut socket = TcpStream::connect(self.address).await.map_err(|it| it.to_string())?;
        let ((mut reader, mut writer), mut response) = (socket.split(), Vec::new());
        // A refusal comes before the body has been read, and so may cut the writing short.
        let _ =
            tokio::join!(writer.write_all(request.as_bytes()), reader.read_to_end(&mut response));
        if response.starts_with(b"HTTP/1.1 200") {
            return Ok(());
        }
        let response = String::from_utf8_lossy(&response);
        let refusal = ["OVERLOADED", "TOO_LARGE", "DEADLINE_PASSED"];
        Err(refusal.into_iter().find(|it| response.contains(it)).unwrap_or(&response).into())
    }
}
