use actorpool_game::{Grid, Map, PathQuery, Point, Search};
use actorpool_worker::{Error, Job, prost::Message};
use fastrand::Rng;

use crate::support::{find_path, fresh_path, host::Meter, maps, prepared, query, rows};

/// A map, and a query that joins two of its opposite corners or comes close.
fn crossing(grid: &Grid) -> (Map, PathQuery) {
    let map = prepared(grid);
    let diagonal = |i| Point { x: i * (grid.width - 1) / 99, y: i * (grid.height - 1) / 99 };
    let (start, goal) = (0..20)
        .map(|i| (diagonal(i), diagonal(99 - i)))
        .find(|&(start, goal)| map.connected(start, goal))
        .unwrap();
    (map, PathQuery { start: Some(start), goal: Some(goal), ..PathQuery::default() })
}

#[test]
fn a_job_stopped_at_any_checkpoint_leaves_no_trace_on_any_map() {
    let rng = &mut Rng::with_seed(1);
    let cases = [
        crossing(&Grid { skip_path_index: true, ..maps::random(300, 170, 0.2, rng) }),
        crossing(&Grid { skip_path_index: true, ..maps::grid(70, 90, |_, _| rng.u8(..20)) }),
        crossing(&Grid { skip_path_index: true, ..maps::rooms(200, 6, rng) }),
        crossing(&maps::with_hills(&maps::maze(240, 3, rng), 8, rng)),
    ];
    let search = &mut Search::default();
    for (map, query) in &cases {
        let whole = Meter::default();
        find_path(map, *query, search, &whole.job()).unwrap();
        assert!(whole.checkpoints.get() >= 3);

        for (next_map, next_query) in &cases {
            let expected = fresh_path(next_map, *next_query).unwrap().encode_to_vec();
            for checkpoint in 1..=whole.checkpoints.get() {
                let stopped = find_path(map, *query, search, &Meter::stopping_at(checkpoint).job());
                assert_eq!(stopped, Err(Error::stopped()));
                let next = find_path(next_map, *next_query, search, &Job::unlimited());
                assert_eq!(next.unwrap().encode_to_vec(), expected);
            }
        }
    }
}

#[test]
fn a_search_is_forgotten_however_many_come_after_it() {
    let map = prepared(&rows(&["2.......", "........"]));
    let (far, near) = (query((4, 0), (7, 1)), query((0, 0), (1, 0)));
    let farther = query((2, 0), (7, 1));
    // Searches are told apart by a counter, which wraps after about 2^15 of them.
    for between in (1 << 15) - 3..=1 << 15 {
        let search = &mut Search::default();
        let mut run = |query| find_path(&map, query, search, &Job::unlimited());
        run(far).unwrap();
        (0..between).for_each(|_| drop(run(near).unwrap()));
        assert_eq!(run(farther), fresh_path(&map, farther));
    }
}

#[test]
fn many_short_searches_in_one_job_reach_a_checkpoint() {
    let map = prepared(&rows(&["..#."]));
    for goal in [Point { x: 1, y: 0 }, Point { x: 3, y: 0 }] {
        let (meter, mut search) = (Meter::stopping_at(1), Search::default());
        let mut searches =
            (0..1000).map(|_| search.find_path(&map, Point::default(), goal, &meter.job()));
        assert_eq!(searches.find_map(Result::err), Some(Error::stopped()));
    }
}

#[test]
fn memory_follows_the_area_searched() {
    let mut grid =
        Grid { width: 4096, height: 4096, cells: vec![2; 4096 * 4096], ..Grid::default() };
    grid.cells[0] = 1;
    let map = prepared(&grid);
    let search = &mut Search::default();
    let mut reserved_for = |goal, budget| {
        let meter = Meter::with_budget(budget);
        find_path(&map, query((2000, 2000), goal), search, &meter.job())
            .map(|_| meter.reserved.get())
    };

    assert!(reserved_for((2100, 2100), 4 << 20).is_ok());
    assert_eq!(reserved_for((4095, 4095), 24 << 20), Err(Error::stopped()));
    // The large search gave its memory back, so the small one has to reserve it again.
    assert!(reserved_for((2100, 2100), 4 << 20).unwrap() > 0);
}
