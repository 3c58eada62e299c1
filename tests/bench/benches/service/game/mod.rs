//! A game's matches, more and more of them, against each server.
//!
//! `MATCHES` lists the steps, with commas between, and `SECONDS_PER_STEP` is the time that each
//! server gets at each. `SERVERS=1` leaves out the baselines.

mod chart;
mod level;
mod matches;

use std::{sync::Arc, time::Duration};

use actorpool_bench::{SECOND_POOL, SERVE_GAME};

pub(crate) use self::level::Level;
use self::matches::Game;
use crate::{
    process::{Contender, Server},
    report::{Bench, Pair},
    variable,
};

const MATCHES: &str = "10,20,30,40,50,60,70,80,90,100";
const LEVELS: u64 = 16;

/// The percentage of ticks that a server must answer in time.
const GOOD_ENOUGH: f64 = 99.0;

/// A name for the chart, the server, and its variables.
const SIDES: [(&str, Contender, &[&str]); 3] = [
    ("actorpool", Contender::Actorpool, &[]),
    ("tonic + rayon", Contender::Rayon, &[SERVE_GAME]),
    ("tonic + two rayon pools", Contender::Rayon, &[SERVE_GAME, SECOND_POOL]),
];

/// The percentages that one server got done in time.
struct Step {
    matches: usize,
    ticks: f64,
    chores: f64,
}

pub(crate) async fn play(bench: &mut Bench) {
    let time = Duration::from_secs(variable("SECONDS_PER_STEP", "20"));
    let levels: Arc<[Level]> = (0..LEVELS).map(Level::generate).collect();
    println!(
        "\n{:>7}  {:<24}{:>14}{:>10}{:>10}{:>16}{:>8}{:>8}",
        "matches", "server", "ticks in time", "p50 ms", "p99 ms", "chores in time", "cores", "MiB"
    );
    let mut series = SIDES.map(|_| Vec::new());
    for matches in variable::<String>("MATCHES", MATCHES).split(',') {
        let matches = matches.parse().expect("MATCHES lists numbers");
        for (side, steps) in series.iter_mut().enumerate().take(variable("SERVERS", "3")) {
            steps.push(step(side, &levels, matches, time).await);
        }
    }

    // Zero would make any figure of ours an infinite ratio.
    let pair = |rival: usize, score| {
        let carried = |side: usize| carried(&series[side], score).map_or(f64::NAN, |it| it as f64);
        Pair { ours: carried(0), rayon: carried(rival) }
    };
    let [ticks, both]: [fn(&Step) -> f64; 2] = [|it| it.ticks, |it| it.ticks.min(it.chores)];
    bench.times_more("Matches with 99% of their ticks in time", pair(1, ticks), 2.0);
    bench.times_more("  and 99% of their chores", pair(1, both), 2.0);
    bench.times_more("  their ticks, beside two rayon pools", pair(2, ticks), 1.0);
    let chart = concat!(env!("CARGO_TARGET_TMPDIR"), "/game.svg");
    chart::draw(chart, &series).unwrap();
    println!("The chart is {chart}");
}

/// The matches of the last step before the first whose score is too low.
fn carried(steps: &[Step], score: fn(&Step) -> f64) -> Option<usize> {
    steps.iter().take_while(|step| score(step) >= GOOD_ENOUGH).last().map(|step| step.matches)
}

/// Plays against a new server, and prints a row.
async fn step(side: usize, levels: &Arc<[Level]>, matches: usize, time: Duration) -> Step {
    let (name, contender, variables) = SIDES[side];
    let variables = Vec::from_iter(variables.iter().map(|&name| (name, "1".as_ref())));
    let server = Server::start_with(contender, None, &variables);
    let game = Game::open(server.address, levels, matches).await;
    let before = server.cpu_time();
    let (ticks, chores) = game.play(time).await;
    println!(
        "{matches:>7}  {name:<24}{:>13.2}%{:>10.2}{:>10.2}{:>15.1}%{:>8.2}{:>8.0}",
        ticks.percent_in_time(),
        ticks.millis(50),
        ticks.millis(99),
        chores.percent_in_time(),
        (server.cpu_time() - before).div_duration_f64(time),
        server.resident_mib(),
    );
    Step { matches, ticks: ticks.percent_in_time(), chores: chores.percent_in_time() }
}
