use actorpool_game::{Cover, CoverQuery, ScoreCover};

use super::*;

fn query(cell: Point, threats: &[Point], radius: Option<u32>) -> CoverQuery {
    CoverQuery { cell: Some(cell), threats: threats.to_vec(), radius }
}

fn cover(map: &Map, query: CoverQuery) -> Result<Cover, Error> {
    ScoreCover.run(query, map, &mut (), &Job::unlimited())
}

fn random_query(grid: &Grid, rng: &mut Rng) -> CoverQuery {
    let threats: Vec<_> = (0..rng.u32(..6)).map(|_| maps::point(grid, rng)).collect();
    query(maps::point(grid, rng), &threats, rng.bool().then(|| rng.u32(1..=64)))
}

fn naive(grid: &Grid, query: &CoverQuery) -> Cover {
    let (cell, radius) = (query.cell.unwrap(), query.radius.unwrap_or(2));
    let near = |other: &Point| cell.x.abs_diff(other.x).max(cell.y.abs_diff(other.y)) <= radius;
    let around: Vec<_> = cells(grid).filter(near).filter(|&other| other != cell).collect();
    let walls = around.iter().filter(|&&other| reference::is_opaque(grid, other)).count();
    let (seen_by, hidden): (Vec<_>, Vec<_>) = (0..query.threats.len() as u32)
        .partition(|&i| reference::sees(grid, query.threats[i as usize], cell));
    let shelter = if around.is_empty() { 0.0 } else { walls as f64 / around.len() as f64 };
    let is_open = grid.cells[(cell.y * grid.width + cell.x) as usize] != 0;
    let score =
        f64::from(is_open) * (hidden.len() as f64 + shelter) / (query.threats.len() + 1) as f64;
    Cover { score, walls: walls as u32, neighbours: around.len() as u32, seen_by }
}

#[test]
fn cover_agrees_with_a_naive_count() {
    let rng = &mut Rng::with_seed(6);
    for max_side in [2, 8, 150].repeat(60) {
        let grid = scattered(max_side, rng);
        let map = prepared(&grid);
        for _ in 0..10 {
            let query = random_query(&grid, rng);
            assert_eq!(cover(&map, query.clone()).unwrap(), naive(&grid, &query), "{query:?}");
        }
    }
}

#[test]
fn a_mirrored_map_gives_the_same_cover() {
    let rng = &mut Rng::with_seed(7);
    let grid = maps::random(20, 20, 0.15, rng);
    let map = prepared(&grid);
    let mirrors: [fn(Point) -> Point; 3] =
        [|p| at(19 - p.x, p.y), |p| at(p.x, 19 - p.y), |p| at(p.y, p.x)];
    for mirror in mirrors {
        let image = prepared(&maps::grid(20, 20, |x, y| map.cost(mirror(at(x, y))).unwrap_or(0)));
        for _ in 0..300 {
            let real = random_query(&grid, rng);
            let threats: Vec<_> = real.threats.iter().copied().map(mirror).collect();
            let mirrored = query(mirror(real.cell.unwrap()), &threats, real.radius);
            assert_eq!(cover(&image, mirrored).unwrap(), cover(&map, real).unwrap());
        }
    }
}

#[test]
fn cells_beyond_the_edge_are_left_out() {
    let map = drawn(&[".#..", ".#..", "....", "...."]);
    let found = cover(&map, query(at(0, 0), &[at(3, 0), at(0, 3)], None)).unwrap();
    assert_eq!(found, Cover { score: 1.25 / 3.0, walls: 2, neighbours: 8, seen_by: vec![1] });
}

#[test]
fn bad_queries_are_refused() {
    let (map, cell) = (drawn(&[".."]), at(0, 0));
    for (query, message) in [
        (CoverQuery::default(), "cell is missing"),
        (query(cell, &[], Some(0)), "radius is 0; it must be from 1 to 64"),
        (query(cell, &[], Some(65)), "radius is 65"),
        (query(cell, &[cell, at(0, 1)], None), "threats[1] (0, 1) is off the map"),
        (query(cell, &vec![cell; 10_001], None), "threats has 10001; give at most 10000"),
    ] {
        assert_refused(cover(&map, query), message);
    }
}

#[test]
fn many_threats_reach_a_checkpoint() {
    let map = prepared(&maps::grid(200, 200, |_, _| 1));
    let query = query(at(0, 0), &[at(199, 199); 1000], None);
    let stopped = ScoreCover.run(query, &map, &mut (), &Meter::stopping_at(2).job());
    assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Stopped);
}
