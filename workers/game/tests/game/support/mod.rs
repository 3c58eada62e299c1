//! What the tests share. The benchmark borrows the generators and the reference.

pub(crate) mod cases;
pub(crate) mod host;
pub(crate) mod maps;
pub(crate) mod meshes;
pub(crate) mod reference;

use actorpool_game::{FindPath, Grid, Map, Path, PathQuery, Point, Search};
use actorpool_worker::{Context, Error, ErrorKind, Job, Scratch, Worker};
use host::Meter;

pub(crate) fn rows(rows: &[&str]) -> Grid {
    Grid { rows: rows.iter().map(|&row| row.into()).collect(), ..Grid::default() }
}

pub(crate) fn prepared(grid: &Grid) -> Map {
    Map::prepare(grid.clone(), &Job::unlimited()).unwrap()
}

pub(crate) fn drawn(picture: &[&str]) -> Map {
    prepared(&rows(picture))
}

pub(crate) fn query(start: (u32, u32), goal: (u32, u32)) -> PathQuery {
    let [start, goal] = [start, goal].map(|(x, y)| Some(Point { x, y }));
    PathQuery { start, goal, ..PathQuery::default() }
}

/// Runs one job as the pool does.
pub(crate) fn find_path(
    map: &Map,
    query: PathQuery,
    search: &mut Search,
    job: &Job,
) -> Result<Path, Error> {
    search.reset();
    FindPath.run(query, map, search, job)
}

pub(crate) fn fresh_path(map: &Map, query: PathQuery) -> Result<Path, Error> {
    find_path(map, query, &mut Search::default(), &Job::unlimited())
}

#[track_caller]
pub(crate) fn assert_refused<T>(result: Result<T, Error>, expected: &str) {
    let Err(error) = result else { panic!("accepted, instead of: {expected}") };
    assert_eq!(error.kind(), ErrorKind::BadInput);
    assert!(error.to_string().contains(expected), "{error}\nlacks: {expected}");
}

/// The work has at least so many checkpoints, stops at any of them, and reserves so many bytes.
#[track_caller]
pub(crate) fn assert_governed<T>(
    checkpoints: usize,
    bytes: usize,
    work: impl Fn(&Job) -> Result<T, Error>,
) {
    let meter = Meter::default();
    work(&meter.job()).unwrap();
    let reached = meter.checkpoints.get();
    assert!(reached >= checkpoints, "only {reached} checkpoints");
    let stoppers = [1, reached / 2, reached].map(Meter::stopping_at);
    for meter in stoppers.into_iter().chain(bytes.checked_sub(1).map(Meter::with_budget)) {
        assert_eq!(work(&meter.job()).err().map(|error| error.kind()), Some(ErrorKind::Stopped));
    }
}

/// FNV-1a, for pinning results.
pub(crate) fn hash(bytes: impl IntoIterator<Item = u8>) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, step)
}
