use actorpool_game::{Grid, GridEdit, GridEdits, Map, Point, Search};
use actorpool_worker::{Context, Error, Job};
use fastrand::Rng;

use crate::support::{
    assert_refused,
    cases::{Case, assert_close},
    find_path, fresh_path,
    host::Meter,
    maps, prepared, query, reference, rows,
};

fn edit(x: u32, y: u32, cost: u32) -> GridEdit {
    GridEdit { x, y, cost, opaque: None }
}

fn patched(map: &Map, edits: &[GridEdit]) -> Result<Map, Error> {
    map.patch(GridEdits { edits: edits.into() }, &Job::unlimited())
}

fn assert_holds(map: &Map, grid: &Grid) {
    let shown = |read: &dyn Fn(Point) -> u8| {
        maps::grid(map.width(), map.height(), |x, y| read(Point { x, y })).cells
    };
    assert_eq!(shown(&|point| map.cost(point).unwrap_or(0)), grid.cells);
    assert_eq!(shown(&|point| map.is_opaque(point).into()), grid.opaque);
}

#[test]
fn after_any_run_of_patches_paths_cost_the_same_as_on_a_fresh_grid() {
    let (rng, search, job) = (&mut Rng::with_seed(1), &mut Search::default(), Job::unlimited());
    for _ in 0..40 {
        let mut case = Case::random(rng);
        case.grid.opaque = case.grid.cells.iter().map(|&cost| (cost == 0).into()).collect();
        for _ in 0..6 {
            let (before, mut edits) = (case.grid.clone(), Vec::new());
            for _ in 0..rng.u8(..20) {
                let Point { x, y } = maps::point(&case.grid, rng);
                let cost = if rng.u8(..40) == 0 { rng.u8(..) } else { rng.u8(0..=1) };
                let opaque = (rng.u8(..30) == 0).then(|| rng.bool());
                edits.push(GridEdit { x, y, cost: cost.into(), opaque });
                let index = (y * case.grid.width + x) as usize;
                case.grid.cells[index] = cost;
                case.grid.opaque[index] = opaque.unwrap_or(cost == 0).into();
            }
            let next = patched(&case.map, &edits).unwrap();
            assert_holds(&case.map, &before);
            assert_holds(&next, &case.grid);
            (case.map, case.eroded) = (next, reference::eroded(&case.grid, case.agent_size));

            let (fresh, start) = (prepared(&case.grid), maps::point(&case.grid, rng));
            let lengths = case.lengths(&[start], true);
            for _ in 0..8 {
                let goal = maps::point(&case.grid, rng);
                let [path, expected] = [&case.map, &fresh]
                    .map(|map| find_path(map, case.query(start, goal), search, &job).unwrap());
                assert_eq!((path.reached, path.length), (expected.reached, expected.length));
                assert_close(
                    path.length,
                    *lengths.get(&reference::place(goal)).unwrap_or(&0.0),
                    1e-9,
                );
            }
        }
    }
}

#[test]
fn a_map_can_become_weighted_and_uniform_again() {
    let length = |map: &Map| fresh_path(map, query((0, 0), (2, 0))).unwrap().length;
    let uniform = prepared(&Grid { skip_path_index: true, ..rows(&["222"]) });
    let weighted = patched(&uniform, &[edit(1, 0, 0), edit(1, 0, 255)]).unwrap();
    let again = patched(&weighted, &[edit(1, 0, 2)]).unwrap();
    assert_eq!([&uniform, &weighted, &again].map(length), [4.0, 257.0, 4.0]);
    assert!(again.size() == uniform.size() && again.size() < weighted.size());
}

#[test]
fn a_bad_edit_is_refused_with_its_index() {
    let map = prepared(&rows(&["...", "..."]));
    for (edits, message) in [
        (vec![edit(0, 0, 1), edit(3, 0, 1)], "edits[1] (3, 0) is off the map; the map is 3 x 2"),
        (vec![edit(0, 0, 256)], "edits[0].cost is 256"),
        (vec![edit(0, 0, 1); Map::MAX_EDITS + 1], "edits has 1000001 entries"),
    ] {
        assert_refused(patched(&map, &edits), message);
    }
}

#[test]
fn a_patch_stops_at_any_checkpoint() {
    let map = prepared(&rows(&[".#~."; 20]));
    let patch = |meter: &Meter| map.patch(GridEdits { edits: vec![edit(0, 0, 3)] }, &meter.job());
    let whole = Meter::default();
    patch(&whole).unwrap();
    assert!(whole.checkpoints.get() >= 20);
    for checkpoint in 1..=whole.checkpoints.get() {
        assert_eq!(patch(&Meter::stopping_at(checkpoint)).err(), Some(Error::stopped()));
    }
}
