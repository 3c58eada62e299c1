//! How well a batch uses the cores.

use std::time::Instant;

use actorpool_diagnostics::ProbeRequest;

use crate::{
    client::{Batch, Client, spin},
    process::{Contender, Server},
    report::{Bench, Target},
};

fn numbered(micros: &[u64]) -> Batch {
    Batch::new((1..).zip(micros).map(|(value, &micros)| ProbeRequest { value, ..spin(micros) }))
}

async fn seconds_for(server: &Server, batch: &Batch) -> f64 {
    let client = Client::connect(server).await;
    client.fork_join(&numbered(&[1000; 64])).await;
    let start = Instant::now();
    client.fork_join(batch).await;
    start.elapsed().as_secs_f64()
}

pub(crate) async fn scaling(bench: &mut Bench) {
    let batch = numbered(&[1000; 500]);
    let on =
        async |cores| seconds_for(&Server::start(Contender::Actorpool, Some(cores)), &batch).await;
    let [speed_up] = bench.medians(async || [on(1).await / on(2).await]).await;
    bench.alone(
        "ForkJoin of 1 ms items: speed on two cores over one",
        speed_up,
        Target::AtLeast(1.8),
    );
}

pub(crate) async fn uneven(bench: &mut Bench) {
    let slow_last = [vec![10; 9900], vec![5000; 100]].concat();
    let mut shuffled = slow_last.clone();
    fastrand::Rng::with_seed(1).shuffle(&mut shuffled);
    for (order, micros) in [("shuffled", shuffled), ("slow ones last", slow_last)] {
        let best = micros.iter().sum::<u64>() as f64 / 1e6 / bench.cores as f64;
        let batch = numbered(&micros);
        let [time] =
            bench.compare(async |_, server| [seconds_for(server, &batch).await / best]).await;
        let label = format!("10000 uneven items, {order}: time over the best possible");
        bench.absolute(&label, time, Target::AtMost(1.05));
    }
}
