//! Times runs of patches, of eight edits each, on maps of 512 x 512.

use std::time::Duration;

use actorpool_game::{Grid, GridEdit, GridEdits, Map, Point};
use actorpool_worker::Context;
use fastrand::Rng;

use crate::{
    maps, report,
    timing::{job, timed},
};

const TARGET: Duration = Duration::from_millis(2);
const PATCHES: usize = 100;

pub(crate) fn table() {
    let (rng, job) = (&mut Rng::with_seed(4), job());
    let caves = maps::caves(512, 24, rng);
    let opaque = maps::random(512, 512, 0.9, rng).cells;
    println!("Times are in µs. The ratio is {TARGET:?} over the median.");
    println!("{:<20}{:>9}{:>9}", "map", "median", "slowest");
    for (name, grid) in [
        ("rooms", maps::rooms(512, 12, rng)),
        ("maze", maps::maze(512, 1, rng)),
        ("random-35%", maps::random(512, 512, 0.35, rng)),
        ("hills-with-sight", Grid { opaque, ..maps::with_hills(&caves, 16, rng) }),
        ("caves", caves),
    ] {
        let mut map = Map::prepare(Grid { skip_path_index: true, ..grid.clone() }, &job).unwrap();
        let mut times = [(); PATCHES].map(|()| {
            let edits = [(); 8].map(|()| {
                let Point { x, y } = maps::point(&grid, rng);
                GridEdit { x, y, cost: rng.u32(0..=1), opaque: None }
            });
            let (next, time) = timed(edits.into(), |edits| map.patch(GridEdits { edits }, &job));
            map = next.unwrap();
            let [.., GridEdit { x, y, cost, .. }] = edits;
            assert_eq!(map.cost(Point { x, y }).map_or(0, u32::from), cost);
            time
        });
        times.sort();
        let (median, slowest) = (times[PATCHES / 2], times[PATCHES - 1]);
        let verdict = report::judged(TARGET.div_duration_f64(median), 1.0);
        let [median, slowest] = [median, slowest].map(|time| time.as_micros());
        println!("{name:<20}{median:>9}{slowest:>9}  {verdict}");
    }
}
