//! Times LineOfSight and FieldOfView against a walk from cell to cell on one thread, and checks
//! that they agree.

use std::iter;

use actorpool_game::{
    Beams, FieldOfView, Grid, LineOfSight, Map, Point, SightQuery, View, ViewQuery,
};
use actorpool_worker::{Context, Job, Worker};
use fastrand::Rng;

use crate::{maps, report, timing::nanos_each, workloads};

const TARGET: f64 = 2.0;
/// Too many for the branch predictor to learn by heart.
const LINES: usize = 100_000;
/// How far apart the ends of a line may be on each axis.
const REACHES: [u32; 4] = [8, 32, 128, Map::MAX_SIDE];
/// Each radius with a number of views.
const RADII: [(u32, usize); 3] = [(8, 2000), (32, 100), (128, 10)];

pub(crate) fn line_table() {
    table("LineOfSight", REACHES.map(|reach| (reach, LINES)), lines);
}

pub(crate) fn view_table() {
    table("FieldOfView", RADII, views);
}

struct World {
    name: String,
    grid: Grid,
    map: Map,
}

fn worlds() -> impl Iterator<Item = World> {
    let grids = match workloads::published() {
        Some(published) => published.into_iter().map(|each| (each.name, each.grid)).collect(),
        None => generated(),
    };
    grids.into_iter().map(|(name, grid)| {
        let map = Map::prepare(Grid { skip_path_index: true, ..grid.clone() }, &Job::unlimited());
        World { name, grid, map: map.unwrap() }
    })
}

fn generated() -> Vec<(String, Grid)> {
    let rng = &mut Rng::with_seed(1);
    vec![
        ("rooms-12".into(), maps::rooms(512, 12, rng)),
        ("rooms-40".into(), maps::rooms(512, 40, rng)),
        ("maze-16".into(), maps::maze(512, 16, rng)),
        ("random-0.2%".into(), maps::random(512, 512, 0.002, rng)),
        ("random-2%".into(), maps::random(512, 512, 0.02, rng)),
        ("random-25%".into(), maps::random(512, 512, 0.25, rng)),
        ("caves-24".into(), maps::caves(512, 24, rng)),
        ("caves-96".into(), maps::caves(2048, 96, rng)),
    ]
}

fn table<const N: usize>(
    worker: &str,
    sizes: [(u32, usize); N],
    measure: fn(&World, u32, usize) -> [f64; 2],
) {
    println!("{worker}: its time in ns, the walk's, and their ratio");
    let headings = sizes.map(|(size, _)| format!("{:>28}", format!("within {size}")));
    println!("{:<16}{}", "map", headings.concat());
    let mut columns = sizes.map(|_| Vec::new());
    for world in worlds() {
        print!("{:<16}", world.name);
        for ((size, count), ratios) in iter::zip(sizes, &mut columns) {
            let [ours, walk] = measure(&world, size, count);
            print!("{ours:>10.1}{walk:>11.1}{:>6.1}x", walk / ours);
            ratios.push(walk / ours);
        }
        println!();
    }
    for ((size, _), ratios) in iter::zip(sizes, columns) {
        report::print_mean(&format!("within {size}"), ratios, TARGET);
    }
}

fn lines(World { grid, map, .. }: &World, reach: u32, count: usize) -> [f64; 2] {
    let rng = &mut Rng::with_seed(2);
    let line = || {
        let from = open_cell(map, rng, |rng| maps::point(grid, rng));
        let near = |rng: &mut Rng, at: u32, side: u32| {
            rng.u32(at.saturating_sub(reach)..side.min(at + reach + 1))
        };
        let to = open_cell(map, rng, |rng| Point {
            x: near(rng, from.x, grid.width),
            y: near(rng, from.y, grid.height),
        });
        (from, to)
    };
    let job = Job::unlimited();
    race(
        &iter::repeat_with(line).take(count).collect::<Vec<_>>(),
        |(from, to)| {
            let query = SightQuery { from: Some(from), to: Some(to) };
            LineOfSight.run(query, map, &mut (), &job).unwrap().visible()
        },
        |(from, to)| walk(grid, from, to),
    )
}

fn views(World { grid, map, .. }: &World, radius: u32, count: usize) -> [f64; 2] {
    let (rng, job, mut beams) = (&mut Rng::with_seed(3), Job::unlimited(), Beams::default());
    let viewer = || open_cell(map, rng, |rng| maps::point(grid, rng));
    race(
        &iter::repeat_with(viewer).take(count).collect::<Vec<_>>(),
        |from| {
            let query = ViewQuery { from: Some(from), radius: Some(radius), as_text: false };
            FieldOfView.run(query, map, &mut beams, &job).unwrap()
        },
        |from| walk_to_every_cell(grid, from, radius),
    )
}

fn open_cell(map: &Map, rng: &mut Rng, pick: impl Fn(&mut Rng) -> Point) -> Point {
    iter::repeat_with(|| pick(rng)).find(|&cell| !map.is_opaque(cell)).unwrap()
}

/// Checks that the two agree, and returns the best time per query of each, in nanoseconds.
fn race<Q: Copy, A: PartialEq>(
    queries: &[Q],
    mut ours: impl FnMut(Q) -> A,
    mut theirs: impl FnMut(Q) -> A,
) -> [f64; 2] {
    assert!(queries.iter().all(|&query| ours(query) == theirs(query)));
    [nanos_each(queries, ours), nanos_each(queries, theirs)]
}

/// The usual integer walk over a byte per cell, which stops at the first wall.
fn walk(grid: &Grid, from: Point, to: Point) -> bool {
    let width = grid.width as isize;
    let (across, down) = (to.x as isize - from.x as isize, to.y as isize - from.y as isize);
    let (step_x, step_y) = (across.signum(), down.signum() * width);
    let (across, down) = (across.abs(), down.abs());
    let [mut cell, end] = [from, to].map(|end| end.y as isize * width + end.x as isize);
    let is_wall = |cell: isize| grid.cells[cell as usize] == 0;
    let mut error = across - down;
    while cell != end {
        if error > 0 {
            (cell, error) = (cell + step_x, error - 2 * down);
        } else if error < 0 {
            (cell, error) = (cell + step_y, error + 2 * across);
        } else if is_wall(cell + step_x) || is_wall(cell + step_y) {
            return false;
        } else {
            (cell, error) = (cell + step_x + step_y, 2 * (across - down));
        }
        if is_wall(cell) {
            return cell == end;
        }
    }
    true
}

fn walk_to_every_cell(grid: &Grid, from: Point, radius: u32) -> View {
    let (left, top) = (from.x.saturating_sub(radius), from.y.saturating_sub(radius));
    let width = grid.width.min(from.x + radius + 1) - left;
    let height = grid.height.min(from.y + radius + 1) - top;
    let mut bits = vec![0; (width * height).div_ceil(8) as usize];
    for y in top..top + height {
        for x in left..left + width {
            let square = x.abs_diff(from.x).pow(2) + y.abs_diff(from.y).pow(2);
            if square <= radius * radius && walk(grid, from, Point { x, y }) {
                let index = ((y - top) * width + x - left) as usize;
                bits[index / 8] |= 1 << (index % 8);
            }
        }
    }
    View { left, top, width, height, bits, rows: Vec::new() }
}
