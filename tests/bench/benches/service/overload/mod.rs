//! What many callers get when there is more work than time, from actorpool and from two rayon pools.
//!
//! The server has half of the cores and the generator the others. `CALLERS` and `LOADS` list the
//! steps, with commas between. Each has a seed of its own, counted from `SEED`. `SERVERS=1` leaves
//! out the baseline.

mod kinds;
mod offer;

use std::{collections::HashMap, ops::RangeBounds, time::Duration};

use actorpool_bench::{SECOND_POOL, SERVE_GAME};

use self::{
    kinds::{Probes, TICK_LOAD},
    offer::{Fate, Kind, Outcome, Round, offer},
};
use crate::{
    game::Level,
    process::{Contender, Pinning, Server},
    report::Bench,
    variable,
};

const SECOND: Duration = Duration::from_secs(1);
const MILLISECOND: Duration = Duration::from_millis(1);

/// What a step must reach, in percent.
#[derive(Default, Clone, Copy)]
struct Targets {
    first_kind: f64,
    rest_of_possible: f64,
    useful_cpu: f64,
    refused_early: f64,
    kept_on_time: f64,
}

/// One row of the table for each server.
struct Step<'a> {
    name: String,
    callers: usize,
    /// How long the queues take to fill, and how long it is measured after that.
    times: [Duration; 2],
    targets: Targets,
    baseline_variables: &'a [&'a str],
}

struct Table<'a> {
    bench: &'a mut Bench,
    pinning: Pinning,
    seed: u64,
}

fn list<T: std::str::FromStr>(name: &str, default: &str) -> Vec<T> {
    let parse = |step: &str| step.parse().unwrap_or_else(|_| panic!("{name} lists numbers"));
    variable::<String>(name, default).split(',').map(parse).collect()
}

fn callers() -> Vec<usize> {
    list("CALLERS", "1,50,1000")
}

impl<'a> Table<'a> {
    /// `first` names the first kind of call.
    fn new(bench: &'a mut Bench, first: &str) -> Self {
        println!(
            "\n{:<26}{:>7}  {:<10}{first:>8}{:>7}{:>12}{:>9}{:>9}{:>7}{:>7}{:>8}",
            "",
            "callers",
            "server",
            "rest",
            "of possible",
            "refused",
            "evicted",
            "late",
            "early",
            "wasted"
        );
        Self { bench, pinning: Pinning::new(), seed: variable("SEED", "1") }
    }

    fn cores(&self) -> f64 {
        self.pinning.server_cores() as f64
    }

    async fn run(&mut self, step: Step<'_>, kinds: impl AsyncFn(&Server) -> Vec<Kind>) {
        let sides = [(Contender::Actorpool, "actorpool"), (Contender::Rayon, "two pools")];
        for (contender, name) in sides.into_iter().take(variable("SERVERS", "2")) {
            let variables = step.baseline_variables.iter().chain([&SECOND_POOL]);
            let variables = Vec::from_iter(variables.map(|&name| (name, "1".as_ref())));
            let server = self.pinning.start(contender, &variables);
            let [warm_up, time] = step.times;
            let round = offer(
                &server,
                &kinds(&server).await,
                warm_up..warm_up + time,
                warm_up / 2,
                self.seed,
            )
            .await;
            let is_met = self.print(&step, name, &round);
            let is_missed = contender == Contender::Actorpool && !is_met;
            println!("{}", if is_missed { "  MISSED" } else { "" });
            self.bench.missed += usize::from(is_missed);
        }
        self.seed += 1;
    }

    /// The first kind is counted by its calls, and all else by cost. Returns whether the targets
    /// are met.
    fn print(&self, step: &Step, server: &str, round: &Round) -> bool {
        let percent = |part: f64, whole: f64| 100.0 * part / whole + 0.0;
        let first = percent(round.count(..1, ..=Fate::OnTime), round.count(..1, ..));
        let (rest, rest_offered) = (round.cost(1.., ..=Fate::OnTime), round.cost(1.., ..));
        // No scheduler can do more than fill the time that the first kind leaves.
        let spare = self.cores() * step.times[1].as_secs_f64() - round.cost(..1, ..);
        let of_possible = percent(rest, rest_offered.min(spare.max(0.0)));
        let [refused, evicted] = [Fate::Refused, Fate::Evicted]
            .map(|fate| percent(round.cost(.., fate..=fate), round.cost(.., ..)));
        let late = round.cost(.., Fate::Late..);
        let late = percent(late, late + round.cost(.., ..=Fate::OnTime));
        let refusals = Vec::from_iter(round.with(.., Fate::Refused..=Fate::Evicted));
        let early = percent(
            refusals.iter().filter(|it| it.took <= 0.5).count() as f64,
            refusals.len() as f64,
        );
        let useful = percent(round.answered, round.cpu);
        let cell =
            |figure: f64| if figure.is_nan() { String::new() } else { format!("{figure:.1}") };
        print!(
            "{:<26}{:>7}  {server:<10}{first:>8.2}{:>7}{:>12}{refused:>9.1}{evicted:>9.1}{late:>7.1}{:>7}{:>8.1}",
            step.name,
            step.callers,
            cell(percent(rest, rest_offered)),
            cell(of_possible),
            cell(early),
            100.0 - useful,
        );
        let Targets { first_kind, rest_of_possible, useful_cpu, refused_early, kept_on_time } =
            step.targets;
        let figures = [
            (first, first_kind),
            (of_possible, rest_of_possible),
            (useful, useful_cpu),
            (early, refused_early),
            (100.0 - late, kept_on_time),
        ];
        !figures.iter().any(|(figure, target)| figure < target)
    }
}

impl Round {
    fn with(
        &self,
        kinds: impl RangeBounds<usize>,
        fates: impl RangeBounds<Fate>,
    ) -> impl Iterator<Item = &Outcome> {
        self.outcomes.iter().filter(move |it| kinds.contains(&it.kind) && fates.contains(&it.fate))
    }

    fn count(&self, kinds: impl RangeBounds<usize>, fates: impl RangeBounds<Fate>) -> f64 {
        self.with(kinds, fates).count() as f64
    }

    fn cost(&self, kinds: impl RangeBounds<usize>, fates: impl RangeBounds<Fate>) -> f64 {
        self.with(kinds, fates).map(|outcome| outcome.cost).sum()
    }
}

fn game_steps<'a>(
    name: &str,
    targets: impl Fn(f64) -> Targets,
    baseline_variables: &'a [&'a str],
) -> Vec<(f64, Step<'a>)> {
    let times = [3 * SECOND, SECOND * variable("SECONDS_PER_STEP", "20")];
    let step = |load, callers| Step {
        name: format!("{name} at {load}"),
        callers,
        times,
        targets: targets(load),
        baseline_variables,
    };
    let loads = list("LOADS", "0.85,1.3,2").into_iter();
    loads
        .flat_map(|load| callers().into_iter().map(move |callers| (load, step(load, callers))))
        .collect()
}

const UNSTEADY: Targets = Targets {
    first_kind: 99.5,
    rest_of_possible: 85.0,
    useful_cpu: 0.0,
    refused_early: 0.0,
    kept_on_time: 98.0,
};

pub(crate) async fn ticks(bench: &mut Bench) {
    let targets = |load| Targets {
        first_kind: 99.9,
        rest_of_possible: if load < 1.0 { 99.0 } else { 90.0 },
        refused_early: 90.0,
        kept_on_time: 98.0,
        ..Targets::default()
    };
    probe_ticks(bench, game_steps("Steady costs", targets, &[]), 0.0).await;
}

pub(crate) async fn scattered_ticks(bench: &mut Bench) {
    probe_ticks(bench, game_steps("Scattered costs", |_| UNSTEADY, &[]), 0.5).await;
}

async fn probe_ticks(bench: &mut Bench, steps: Vec<(f64, Step<'_>)>, scatter: f64) {
    let mut table = Table::new(bench, "ticks");
    for (load, step) in steps {
        let (cores, callers) = (table.cores(), step.callers);
        table.run(step, async |_| kinds::probe_game(load, scatter, cores, callers)).await;
    }
}

pub(crate) async fn real_ticks(bench: &mut Bench) {
    let (mut table, level) = (Table::new(bench, "ticks"), Level::generate(1));
    let (cores, mut costs) = (table.cores(), HashMap::new());
    for callers in callers() {
        let server = table.pinning.start(Contender::Actorpool, &[]);
        let [ticks, flow, terrain] = kinds::real_work(&server, &level).await;
        let each = [
            kinds::tick_cost(&server, &ticks, cores, callers).await,
            kinds::background_cost(&server, &flow[0]).await,
            kinds::background_cost(&server, &terrain[0]).await,
        ];
        println!("From {callers} callers a tick, flow fields and terrain cost {each:.2?}");
        costs.insert(callers, each);
    }
    for (load, step) in game_steps("Game workers", |_| UNSTEADY, &[SERVE_GAME]) {
        let callers = step.callers;
        let kind = |(index, work): (usize, _)| {
            let busy = if index == 0 { TICK_LOAD } else { load - TICK_LOAD };
            kinds::real_kind(index, work, costs[&callers][index], busy, cores, callers)
        };
        let kinds = async |server: &Server| {
            kinds::real_work(server, &level).await.into_iter().enumerate().map(kind).collect()
        };
        table.run(step, kinds).await;
    }
}

pub(crate) async fn three_times_capacity(bench: &mut Bench) {
    let mut table = Table::new(bench, "on time");
    let targets =
        Targets { useful_cpu: 90.0, refused_early: 90.0, kept_on_time: 98.0, ..Targets::default() };
    for millis in [1, 5, 20] {
        for callers in callers() {
            let (name, times) = (format!("{millis} ms jobs at 3"), [SECOND, 5 * SECOND]);
            let (jobs, load) = (Probes::of(1, 1e3 * f64::from(millis)), 3.0 * table.cores());
            let kinds = async |_: &Server| {
                vec![jobs.kind(load, Some(10 * millis * MILLISECOND), 0..callers)]
            };
            table.run(Step { name, callers, times, targets, baseline_variables: &[] }, kinds).await;
        }
    }
}

pub(crate) async fn mixed_costs(bench: &mut Bench) {
    let mut table = Table::new(bench, "on time");
    let jobs = Probes { micros: (10.0, 300_000.0), ..Probes::of(1, 0.0) };
    let targets = Targets { first_kind: 100.0, ..Targets::default() };
    for callers in callers() {
        let (name, times, load) =
            ("10 µs to 300 ms at 0.6".into(), [Duration::ZERO, 15 * SECOND], 0.6 * table.cores());
        let kinds = async |_: &Server| vec![jobs.kind(load, Some(5 * SECOND), 0..callers)];
        table.run(Step { name, callers, times, targets, baseline_variables: &[] }, kinds).await;
    }
}

/// The modest caller is measured from the flood's first moment. Beside fifty flooders or more, a
/// tenth of the cores would be far above an equal share, so the flood has one.
pub(crate) async fn flood(bench: &mut Bench) {
    let mut table = Table::new(bench, "modest");
    let targets = Targets { first_kind: 99.9, ..Targets::default() };
    for timeout in [Some(10 * MILLISECOND), Some(500 * MILLISECOND), None] {
        let name = timeout.map_or("Flood, no deadline".into(), |it| format!("Flood due in {it:?}"));
        let (cores, times) = (table.cores(), [Duration::ZERO, 12 * SECOND]);
        let kinds = async |_: &Server| {
            let modest = Probes::of(1, 1000.0).kind(0.1 * cores, Some(50 * MILLISECOND), 0..1);
            vec![modest, Probes::of(1, 1000.0).kind(10.0 * cores, timeout, 1..2)]
        };
        table.run(Step { name, callers: 2, times, targets, baseline_variables: &[] }, kinds).await;
    }
}
