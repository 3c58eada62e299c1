//! A game's matches, more and more of them, against each server.
//!
//! `MATCHES` lists the steps, with commas between, and `SECONDS_PER_STEP` is the time that each
//! server gets at each.

mod chart;
mod level;
mod matches;

use std::{sync::Arc, time::Duration};

use self::{level::Level, matches::Score};
use crate::{
    process::{Contender, Server},
    report::{Bench, Pair},
    variable,
};

const MATCHES: &str = "10,20,30,40,50,60,70,80,90,100";
const LEVELS: u64 = 16;

/// The percentage of ticks that a server must answer in time.
const GOOD_ENOUGH: f64 = 99.0;

/// Picks one server's figure.
type Side = fn(&Pair) -> f64;

struct Step {
    matches: usize,
    ticks_in_time: Pair,
}

pub(crate) async fn play(bench: &mut Bench) {
    let time = Duration::from_secs(variable("SECONDS_PER_STEP", "30"));
    let levels: Arc<[Level]> = (0..LEVELS).map(Level::generate).collect();
    println!(
        "\n{:>7}  {:<10}{:>14}{:>10}{:>10}{:>16}{:>8}{:>8}",
        "matches", "server", "ticks in time", "p50 ms", "p99 ms", "chores in time", "cores", "MiB"
    );
    let mut steps = Vec::new();
    for matches in variable::<String>("MATCHES", MATCHES).split(',') {
        let matches = matches.parse().expect("MATCHES lists numbers");
        let ours = step(Contender::Actorpool, &levels, matches, time).await;
        let rayon = step(Contender::Rayon, &levels, matches, time).await;
        steps.push(Step { matches, ticks_in_time: Pair { ours, rayon } });
    }

    let carried = |side| carried(&steps, side) as f64;
    let carried = Pair { ours: carried(|it| it.ours), rayon: carried(|it| it.rayon) };
    bench.times_more("Matches with 99% of their ticks in time", carried, 2.0);
    let chart = concat!(env!("CARGO_TARGET_TMPDIR"), "/game.svg");
    chart::draw(chart, &steps).unwrap();
    println!("The chart is {chart}");
}

/// The last step before the first at which too few ticks were in time.
fn carried(steps: &[Step], side: Side) -> usize {
    let good = steps.iter().take_while(|step| side(&step.ticks_in_time) >= GOOD_ENOUGH);
    good.last().map_or(0, |step| step.matches)
}

/// Prints a row, and returns the percentage of ticks in time.
async fn step(contender: Contender, levels: &Arc<[Level]>, matches: usize, time: Duration) -> f64 {
    let server =
        Server::start_with(contender, None, &[(actorpool_bench::SERVE_GAME, "1".as_ref())]);
    let game = matches::Game::open(server.address, levels, matches).await;
    let before = server.cpu_time();
    let (ticks, chores): (Score, Score) = game.play(time).await;
    println!(
        "{matches:>7}  {:<10}{:>13.2}%{:>10.2}{:>10.2}{:>15.1}%{:>8.2}{:>8.0}",
        format!("{contender:?}").to_lowercase(),
        ticks.percent_in_time(),
        ticks.millis(50),
        ticks.millis(99),
        chores.percent_in_time(),
        (server.cpu_time() - before).div_duration_f64(time),
        server.resident_mib(),
    );
    ticks.percent_in_time()
}
