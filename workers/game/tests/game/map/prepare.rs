use actorpool_game::{Grid, Map, Point};
use actorpool_worker::{Context, Error, Job};
use fastrand::Rng;

use crate::support::{assert_refused, host::Meter, maps, prepared, rows};

fn cells(width: u32, height: u32, len: usize) -> Grid {
    Grid { width, height, cells: vec![1; len], ..Grid::default() }
}

/// Reads a map back as a grid of cells.
fn contents(map: &Map) -> Grid {
    maps::grid(map.width(), map.height(), |x, y| map.cost(Point { x, y }).unwrap_or(0))
}

#[test]
fn rows_mean_the_same_however_they_were_saved() {
    let expected = Grid { cells: vec![1, 0, 1, 9, 5, 1], ..cells(3, 2, 0) };
    for grid in [
        rows(&[".#1", "95."]),
        rows(&[".#1\r", "95.\r"]),
        rows(&["\u{feff}.#1", "95."]),
        rows(&["\u{feff}.#1\r", "95.", "\r", "", "  "]),
        Grid { width: 3, height: 2, ..rows(&[".#1", "95.", ""]) },
        Grid { width: 3, ..rows(&[".#1", "95."]) },
    ] {
        assert_eq!(contents(&prepared(&grid)), expected, "{grid:?}");
    }
}

#[test]
fn a_map_keeps_the_cost_of_every_cell() {
    let rng = &mut Rng::with_seed(1);
    for grid in [
        maps::grid(130, 70, |_, _| rng.u8(..)),
        maps::grid(64, 3, |_, _| 255 * rng.u8(0..=1)),
        maps::grid(5, 5, |_, _| 0),
    ] {
        let map = prepared(&grid);
        assert_eq!(contents(&map), grid);
        assert_eq!(map.cost(Point { x: grid.width, y: 0 }), None);
        assert_eq!(map.cost(Point { x: 0, y: 1 << 16 }), None);
    }
}

#[test]
fn walls_block_sight_unless_the_grid_says_otherwise() {
    for (grid, costs, opaque) in [
        (rows(&["#.2#"]), [0, 1, 2, 0], [true, false, false, true]),
        (rows(&["#~*2"]), [0, 0, 1, 2], [true, false, true, false]),
        (
            Grid { opaque: vec![0, 1, 0, 7], ..rows(&["#~*2"]) },
            [0, 0, 1, 2],
            [false, true, false, true],
        ),
        (Grid { opaque: vec![1, 0, 0, 0], ..cells(4, 1, 4) }, [1; 4], [true, false, false, false]),
    ] {
        let map = prepared(&grid);
        assert_eq!(contents(&map).cells, costs);
        assert_eq!([0, 1, 2, 3].map(|x| map.is_opaque(Point { x, y: 0 })), opaque);
    }
}

#[test]
fn a_bad_grid_is_refused_with_the_field_and_the_cause() {
    for (grid, message) in [
        (Grid::default(), "neither cells nor rows"),
        (Grid { cells: vec![1], ..rows(&["."]) }, "both cells and rows"),
        (cells(3, 2, 5), "cells has 5 bytes, but width 3 x height 2 needs 6"),
        (cells(3, 2, 7), "cells has 7 bytes"),
        (Grid { opaque: vec![0], ..rows(&[".."]) }, "opaque has 1 bytes, but width 2 x height 1"),
        (cells(0, 2, 2), "width is 0; it must be from 1 to 8192"),
        (cells(2, 0, 2), "height is 0"),
        (cells(8193, 1, 8193), "width is 8193"),
        (cells(u32::MAX, u32::MAX, 1), "width is 4294967295"),
        (rows(&["", "\r"]), "rows are all blank"),
        (rows(&["", ".."]), "the length of rows[0] is 0"),
        (rows(&[&".".repeat(8193)]), "the length of rows[0] is 8193"),
        (rows(&["."; 8193]), "the number of rows is 8193"),
        (rows(&["...", "...", ".."]), "rows[2] has 2 cells, but rows[0] has 3"),
        (rows(&["...", "...."]), "rows[1] has 4 cells"),
        (rows(&["...", "", "..."]), "rows[1] has 0 cells"),
        (rows(&["...", "..0"]), "rows[1] has '0' at column 2"),
        (rows(&["...", ". ."]), "rows[1] has ' ' at column 1"),
        (cells(8192, 4096, 1), "more than 32000000 cells"),
        (rows(&[".█.", "..."]), "rows[0] has '█' at column 1"),
        (rows(&["...", ".é"]), "rows[1] has 'é' at column 1"),
        (Grid { width: 4, ..rows(&["..."]) }, "width is 4, but the length of rows[0] is 3"),
        (Grid { height: 2, ..rows(&["..."]) }, "height is 2, but the number of rows is 1"),
    ] {
        assert_refused(Map::prepare(grid, &Job::unlimited()), message);
    }
}

#[test]
fn rows_that_only_claim_to_be_large_reserve_nothing() {
    let first = ".".repeat(8192);
    for (height, message) in [(3900, "rows[1] has 1 cells"), (8192, "more than 32000000 cells")] {
        let mut text = vec!["."; height];
        text[0] = &first;
        assert_refused(Map::prepare(rows(&text), &Meter::with_budget(0).job()), message);
    }
}

#[test]
fn preparation_reserves_what_it_builds() {
    let rng = &mut Rng::with_seed(2);
    let uniform = maps::random(300, 200, 0.3, rng);
    let weighted = maps::with_hills(&uniform, 16, rng);
    // A weighted map keeps the caller's cells, which it did not build.
    for (grid, kept) in [(uniform, 0), (weighted, 300 * 200)] {
        let meter = Meter::default();
        let map = Map::prepare(Grid { skip_path_index: true, ..grid }, &meter.job()).unwrap();
        assert_eq!(map.size(), size_of::<Map>() + meter.reserved.get() + kept);
    }
}

#[test]
fn a_path_index_is_counted_and_can_be_skipped() {
    let grid = maps::grid(100, 100, |x, _| 1 + x as u8);
    let [(indexed, more), (bare, less)] = [false, true].map(|skip_path_index| {
        let meter = Meter::default();
        let map = Map::prepare(Grid { skip_path_index, ..grid.clone() }, &meter.job()).unwrap();
        (map.size(), meter.reserved.get())
    });
    assert_eq!(indexed - bare, 32 * grid.cells.len());
    assert!(more - less >= indexed - bare);
}

#[test]
fn preparation_stops_at_any_checkpoint() {
    let grid = rows(&[".#2."; 70]);
    let whole = Meter::default();
    Map::prepare(grid.clone(), &whole.job()).unwrap();
    assert!(whole.checkpoints.get() >= 70);
    for checkpoint in 1..=whole.checkpoints.get() {
        let result = Map::prepare(grid.clone(), &Meter::stopping_at(checkpoint).job());
        assert_eq!(result.err(), Some(Error::stopped()));
    }
}

#[test]
fn white_space_after_a_row_is_ignored() {
    assert_eq!(crate::support::drawn(&[".#. ", "...\t\r"]).width(), 3);
}
