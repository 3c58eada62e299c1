//! The kinds of call that the workloads are made of.

use std::{ops::Range, time::Duration};

use actorpool_bench::{MapToShare, ProbeBatch, ProbeJob, SharedMap};
use fastrand::Rng;

use super::offer::{Kind, Work, offer, send};
use crate::{
    client::{Client, frame, spin},
    game::Level,
    process::Server,
};

const TICK: Duration = Duration::from_nanos(1_000_000_000 / 30);

/// The share of the cores that ticks take.
pub(super) const TICK_LOAD: f64 = 0.36;

const MATCHES_PER_CORE: f64 = 20.0;

/// Calls to `Probe`: jobs if there is one item, or else batches.
#[derive(Clone, Copy)]
pub(super) struct Probes {
    pub items: usize,
    /// An item costs between these microseconds, evenly over the logarithm.
    pub micros: (f64, f64),
    /// The deviation of the logarithm of a further factor, whose mean is 1.
    pub scatter: f64,
}

impl Probes {
    pub(super) fn of(items: usize, micros: f64) -> Self {
        Self { items, micros: (micros, micros), scatter: 0.0 }
    }

    /// As many as keep `cores` busy.
    pub(super) fn kind(self, cores: f64, timeout: Option<Duration>, callers: Range<usize>) -> Kind {
        let Self { items, micros: (low, high), scatter } = self;
        let mean = if low == high { low } else { (high - low) / (high / low).ln() };
        let work = move |random: &mut Rng| {
            let normal = (-2.0 * (1.0 - random.f64()).ln()).sqrt()
                * (std::f64::consts::TAU * random.f64()).cos();
            let factor = (scatter * (normal - scatter / 2.0)).exp();
            let item = spin((low * (high / low).powf(random.f64()) * factor) as u64);
            let cost = Duration::from_micros(item.spin_micros * items as u64);
            let request = match items {
                1 => ("workers.Probe/Dispatch", frame(&ProbeJob { input: Some(item) }), 1),
                _ => (
                    "workers.Probe/ForkJoin",
                    frame(&ProbeBatch { items: vec![item; items] }),
                    items,
                ),
            };
            Work { requests: vec![request], cost }
        };
        let per_second = cores * 1e6 / (mean * items as f64);
        Kind { work: Box::new(work), per_second, period: None, timeout, callers }
    }
}

/// Ticks, and three kinds of background work for the rest of `load`.
pub(super) fn probe_game(load: f64, scatter: f64, cores: f64, callers: usize) -> Vec<Kind> {
    let kind = |items, micros, share: f64, timeout| {
        Probes { scatter, ..Probes::of(items, micros) }.kind(
            share * cores,
            Some(timeout),
            0..callers,
        )
    };
    let rest = load - TICK_LOAD;
    vec![
        Kind { period: Some(TICK), ..kind(4, 150.0, TICK_LOAD, TICK) },
        from_matches(kind(8, 10_000.0, 0.6 * rest, Duration::from_secs(1)), cores),
        from_matches(kind(40, 500.0, 0.2 * rest, Duration::from_millis(250)), cores),
        from_matches(kind(1, 40_000.0, 0.2 * rest, Duration::from_secs(2)), cores),
    ]
}

/// Each match asks for background work at even intervals, and at a phase of its own.
fn from_matches(kind: Kind, cores: f64) -> Kind {
    Kind {
        period: Some(Duration::from_secs_f64(MATCHES_PER_CORE * cores / kind.per_second)),
        ..kind
    }
}

/// The ticks, the flow fields and the terrain of a level, at no cost yet.
pub(super) async fn real_work(server: &Server, level: &Level) -> [Vec<Work>; 3] {
    let client = Client::connect(server).await;
    let map =
        MapToShare { context: Some(level.variant(&mut Rng::with_seed(1))), ..Default::default() };
    let method = client.method("workers.FindPath/ShareContext");
    let SharedMap { context_id: map } = client.unary(&method, frame(&map), None).await.unwrap();
    let work = |requests| Work { requests, cost: Duration::ZERO };
    let ticks = level.ticks.iter().map(|tick| {
        work(vec![
            ("workers.FindPath/ForkJoin", tick.paths.on(&map), tick.paths.len()),
            ("workers.LineOfSight/ForkJoin", tick.sight.on(&map), tick.sight.len()),
            ("workers.CheckMoves/ForkJoin", tick.moves.on(&map), tick.moves.len()),
        ])
    });
    let (flow, terrain) = (&level.flow_fields, &level.terrain);
    [
        ticks.collect(),
        vec![work(vec![("workers.FlowField/ForkJoin", flow.on(&map), flow.len())])],
        vec![work(vec![("workers.GenerateTerrain/ForkJoin", terrain.on(""), terrain.len())])],
    ]
}

/// The share of the ticks' or the background load, and the deadline, of each of [`real_work`].
const REAL_TERMS: [(f64, Duration); 3] =
    [(1.0, TICK), (0.6, Duration::from_secs(1)), (0.4, Duration::from_secs(2))];

/// One of [`real_work`], whose calls take `cost` each, at the rate that keeps `busy` cores busy.
pub(super) fn real_kind(
    index: usize,
    work: Vec<Work>,
    cost: Duration,
    busy: f64,
    cores: f64,
    callers: usize,
) -> Kind {
    let (share, timeout) = REAL_TERMS[index];
    let kind = Kind {
        work: Box::new(move |random| Work { cost, ..random.choice(&work).unwrap().clone() }),
        per_second: share * busy * cores / cost.as_secs_f64(),
        period: Some(TICK),
        timeout: Some(timeout),
        callers: 0..callers,
    };
    if index == 0 { kind } else { from_matches(kind, cores) }
}

/// The server's CPU time for one call of background work, one after another.
pub(super) async fn background_cost(server: &Server, work: &Work) -> Duration {
    let (client, before, mut count) = (Client::connect(server).await, server.cpu_time(), 0);
    while server.cpu_time() - before < Duration::from_secs(1) {
        send(&client, work, None).await.unwrap();
        count += 1;
    }
    (server.cpu_time() - before) / count
}

/// The same for a tick, at the rate of a game: a closed loop would find the caches warmer.
pub(super) async fn tick_cost(
    server: &Server,
    work: &[Work],
    cores: f64,
    callers: usize,
) -> Duration {
    let mut cost = TICK / 100;
    for seed in 0..2 {
        let kinds = [real_kind(0, work.into(), cost, TICK_LOAD, cores, callers)];
        let round = offer(server, &kinds, TICK..Duration::from_secs(2), Duration::ZERO, seed).await;
        cost = Duration::from_secs_f64(round.cpu / round.outcomes.len() as f64);
    }
    cost
}
