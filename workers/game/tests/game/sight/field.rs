use actorpool_game::{Beams, FieldOfView, View, ViewQuery};

use super::*;

fn query(from: Point, radius: Option<u32>) -> ViewQuery {
    ViewQuery { from: Some(from), radius, as_text: false }
}

fn view(map: &Map, query: ViewQuery) -> Result<View, Error> {
    FieldOfView.run(query, map, &mut Beams::default(), &Job::unlimited())
}

fn shows(view: &View, cell: Point) -> bool {
    let (x, y) = (cell.x.wrapping_sub(view.left), cell.y.wrapping_sub(view.top));
    x < view.width && y < view.height && {
        let index = (y * view.width + x) as usize;
        view.bits[index / 8] >> (index % 8) & 1 == 1
    }
}

fn assert_views_match(grid: &Grid, rng: &mut Rng, sees: impl Fn(&Map, Point, Point) -> bool) {
    let map = prepared(grid);
    for _ in 0..12 {
        let from = maps::point(grid, rng);
        let radius = rng.bool().then(|| rng.u32(..=grid.width));
        let view = view(&map, query(from, radius)).unwrap();
        for cell in cells(grid) {
            let square = from.x.abs_diff(cell.x).pow(2) + from.y.abs_diff(cell.y).pow(2);
            let expected = radius.is_none_or(|r| square <= r * r) && sees(&map, from, cell);
            assert_eq!(shows(&view, cell), expected, "{from:?} {radius:?} {cell:?}");
        }
    }
}

#[test]
fn views_agree_with_brute_force() {
    let rng = &mut Rng::with_seed(3);
    for _ in 0..600 {
        let grid = scattered(20, rng);
        assert_views_match(&grid, rng, |_, from, to| reference::sees(&grid, from, to));
    }
}

#[test]
fn views_of_large_maps_agree_with_line_of_sight() {
    let rng = &mut Rng::with_seed(4);
    for grid in [
        maps::caves(256, 64, rng),
        maps::rooms(256, 80, rng),
        maps::maze(192, 16, rng),
        maps::random(300, 200, 0.002, rng),
        maps::random(Map::MAX_SIDE, 6, 0.0002, rng),
        maps::random(6, Map::MAX_SIDE, 0.0002, rng),
    ] {
        assert_views_match(&grid, rng, sees);
    }
}

#[test]
fn text_shows_the_window_that_the_radius_reaches() {
    let map = drawn(&["......", "...#..", "......", "......", "......"]);
    let found = view(&map, ViewQuery { as_text: true, ..query(at(2, 1), Some(2)) }).unwrap();
    assert_eq!(found.rows, ["?..??", "...#?", "?..??", "??.??"]);
    assert_eq!((found.left, found.top, found.width, found.height), (0, 0, 5, 4));
    assert!(found.bits.is_empty());
    assert_eq!(view(&map, query(at(2, 1), Some(u32::MAX))), view(&map, query(at(2, 1), None)));
}

#[test]
fn bad_queries_are_refused() {
    let map = prepared(&maps::grid(257, 256, |_, _| 1));
    assert_refused(view(&map, ViewQuery::default()), "from is missing");
    let text = ViewQuery { as_text: true, ..query(at(0, 0), None) };
    assert_refused(view(&map, text), "as_text allows 65536 cells, but the window is 257 x 256");
}

#[test]
fn a_large_view_can_be_stopped_and_leaves_a_harmless_scratch() {
    let map = prepared(&maps::random(1024, 1024, 0.001, &mut Rng::with_seed(5)));
    let (query, beams) = (query(at(512, 512), None), &mut Beams::default());
    for meter in [Meter::stopping_at(3), Meter::with_budget(100_000)] {
        let stopped = FieldOfView.run(query, &map, beams, &meter.job()).unwrap_err();
        assert_eq!(stopped.kind(), ErrorKind::Stopped);
    }
    assert_eq!(FieldOfView.run(query, &map, beams, &Job::unlimited()), view(&map, query));
}
