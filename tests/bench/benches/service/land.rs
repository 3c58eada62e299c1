//! Generated maps, and places on them.

use actorpool::{Context, Job, Worker, game::*};

pub(crate) struct Land {
    pub grid: Grid,
    pub heights: Vec<f32>,
    /// Random cells that paths join, clear of the edges.
    pub places: Vec<Point>,
}

impl Land {
    pub(crate) fn generate(seed: u64, side: u32, places: usize) -> Self {
        let (job, grid) = (Job::unlimited(), Some(TerrainRules::default()));
        let query = TerrainQuery { seed, width: side, height: side, grid, ..Default::default() };
        let Terrain { heights, grid } = GenerateTerrain.run(query, &(), &mut (), &job).unwrap();
        let grid = grid.unwrap();
        let map = Map::prepare(Grid { skip_path_index: true, ..grid.clone() }, &job).unwrap();

        let mut random = fastrand::Rng::with_seed(seed);
        let mut anywhere = std::iter::repeat_with(move || Point {
            x: random.u32(1..side - 32),
            y: random.u32(1..side - 32),
        });
        let sample: Vec<_> = anywhere.by_ref().take(100).collect();
        let reach = |&&from: &&Point| sample.iter().filter(|&&to| map.connected(from, to)).count();
        let mainland = *sample.iter().max_by_key(reach).unwrap();
        let places = anywhere.filter(|&point| map.connected(mainland, point)).take(places);
        Self { grid, heights, places: places.collect() }
    }
}

pub(crate) fn path(start: Point, goal: Point) -> PathQuery {
    PathQuery { start: Some(start), goal: Some(goal), ..Default::default() }
}

/// Within 32 cells of `from`, and perhaps in a wall.
pub(crate) fn near(from: Point) -> Point {
    Point { x: from.x + from.y % 32, y: from.y + from.x % 32 }
}

pub(crate) const MOVE_RULES: Option<MoveRules> =
    Some(MoveRules { max_speed: 5.0, lag_millis: 100 });

/// An honest player who paces to and fro in `cell`, seen once a tick.
pub(crate) fn pacing(cell: Point, ticks: u32) -> Vec<MoveSample> {
    let sample = |tick: u32| MoveSample {
        x: f64::from(cell.x) + f64::from((tick % 14).abs_diff(7) + 1) / 9.0,
        y: f64::from(cell.y) + 0.5,
        time_millis: (33 * tick).into(),
        teleport_granted: false,
    };
    (0..ticks).map(sample).collect()
}
