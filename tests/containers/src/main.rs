//! A steady caller, which runs in a container so that it resolves the servers' name as a game
//! server would. It prints `ok` or the error for each call that ends.

use std::time::Duration;

use actorpool_client::{
    Client, Result,
    load::{Arrival, OpenLoop, Sample},
};
use actorpool_containers::*;
use futures_util::{FutureExt, TryFutureExt};

const LOAD: OpenLoop = OpenLoop {
    per_second: 50.0,
    time: Duration::from_mins(5),
    max_open: 10_000,
    max_lag: Duration::MAX,
};

/// Long enough for a busy machine. It passes before the client gives a silent connection up, so a
/// call that is sent to a paused server fails instead of going to another.
const DEADLINE: Duration = Duration::from_secs(3);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let client = Client::connect(format!("{}:50051", Server::NAME)).await?;
    let probe = client.worker::<ProbeRequest, ProbeReply>("Probe").await?;
    let paths = client.worker::<PathQuery, Path>("FindPath").await?;
    // A server that is new or has restarted lacks this, until the client gives it.
    let grid = Grid { rows: vec![".#.".into(), "...".into()], ..Default::default() };
    let paths = paths.on(&paths.share_context(&grid, DEADLINE).await?);
    let around_the_wall = PathQuery {
        start: Some(Point { x: 0, y: 0 }),
        goal: Some(Point { x: 2, y: 0 }),
        ..Default::default()
    };

    let call = |_, random: &mut fastrand::Rng| {
        if random.bool() {
            let value = random.u64(..);
            let echo = ProbeRequest { value, spin_micros: 200, ..Default::default() };
            probe.dispatch(&echo, DEADLINE).map_ok(move |echo| echo.value == value).boxed()
        } else {
            let routes = paths.fork_join(&[around_the_wall; 4], DEADLINE);
            routes.map_ok(|routes| routes.iter().map(|route| route.length).eq([4.0; 4])).boxed()
        }
    };
    let print = |arrival| match arrival {
        Arrival::Ended(Sample { outcome: Ok(true), .. }) => println!("ok"),
        other => println!("{other:?}"),
    };
    LOAD.run(call, print).await.expect("the system has a timer");
    Ok(())
}
