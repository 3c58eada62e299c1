use super::*;

#[test]
fn touching_a_corner_blocks_sight() {
    assert!(!sees(&drawn(&[".#", ".."]), at(0, 0), at(1, 1)));
    assert!(!sees(&drawn(&["..#.", "...."]), at(0, 0), at(3, 1)));
    assert!(sees(&drawn(&["...#", "#..."]), at(0, 0), at(3, 1)));
}

#[test]
fn the_ends_do_not_block_sight_and_water_never_does() {
    let map = drawn(&["#~~*."]);
    assert!(sees(&map, at(0, 0), at(0, 0)));
    assert!(sees(&map, at(0, 0), at(3, 0)));
    assert!(!sees(&map, at(0, 0), at(4, 0)));
}

#[test]
fn every_pair_of_cells_agrees_with_brute_force_both_ways() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..100 {
        let grid = scattered(14, rng);
        let map = prepared(&grid);
        for (a, b) in cells(&grid).flat_map(|a| cells(&grid).map(move |b| (a, b))) {
            let expected = reference::sees(&grid, a, b);
            assert_eq!((sees(&map, a, b), sees(&map, b, a)), (expected, expected), "{a:?} {b:?}");
        }
    }
}

#[test]
fn a_lone_wall_blocks_just_the_lines_that_touch_it() {
    let (open, from) = (maps::grid(42, 42, |_, _| 1), at(0, 0));
    for wall in cells(&open).skip(1) {
        let map = prepared(&maps::grid(42, 42, |x, y| (at(x, y) != wall).into()));
        for to in cells(&open) {
            let is_between = wall.x <= to.x && wall.y <= to.y && wall != to;
            let expected = !(is_between && reference::touches(from, to, wall));
            let found = (sees(&map, from, to), sees(&map, to, from));
            assert_eq!(found, (expected, expected), "{wall:?} {to:?}");
        }
    }
}

#[test]
fn lines_longer_than_a_word_agree_with_brute_force() {
    let rng = &mut Rng::with_seed(2);
    let mut visible = 0;
    for (width, height) in [(400, 3), (3, 400), (256, 20), (127, 128), (64, 300)] {
        let grid = maps::random(width, height, 0.008, rng);
        let map = prepared(&grid);
        for _ in 0..2000 {
            let (a, b) = (maps::point(&grid, rng), maps::point(&grid, rng));
            assert_eq!(sees(&map, a, b), reference::sees(&grid, a, b), "{a:?} {b:?}");
            visible += u32::from(sees(&map, a, b));
        }
    }
    assert!((2000..8000).contains(&visible), "{visible}");
}

#[test]
fn rounding_never_decides_on_the_largest_maps() {
    // The lines start near the diagonal of the first, and near a slope of one in five on the second.
    let mut blocked = 0;
    for (width, height, top) in [(5656, 5656, 0), (Map::MAX_SIDE, 3900, 2245)] {
        let (to, wall) = (at(width - 1, height - 1), at(width - 3, height - 2));
        let mut cells = vec![1; (width * height) as usize];
        cells[(wall.y * width + wall.x) as usize] = 0;
        let map =
            prepared(&Grid { width, height, cells, skip_path_index: true, ..Grid::default() });

        // They hit a corner of the wall or miss it by a hair, after thousands of steps.
        for from in (0..40).flat_map(|x| (top..top + 40).map(move |y| at(x, y))) {
            let expected = !reference::touches(from, to, wall);
            assert_eq!(
                (sees(&map, from, to), sees(&map, to, from)),
                (expected, expected),
                "{from:?}"
            );
            blocked += u32::from(!expected);
        }
    }
    assert!((1000..2200).contains(&blocked), "{blocked}");
}

#[test]
fn an_end_that_is_missing_or_off_the_map_is_refused() {
    let run = |from, to| {
        LineOfSight.run(SightQuery { from, to }, &drawn(&[".."]), &mut (), &Job::unlimited())
    };
    assert_refused(run(None, Some(at(0, 0))), "from is missing");
    assert_refused(run(Some(at(0, 0)), Some(at(2, 0))), "to (2, 0) is off the map");
}
