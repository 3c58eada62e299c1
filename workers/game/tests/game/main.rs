//! Tests of the game workers, through the crate's public API.

mod cases;
mod flow;
mod host;
mod index;
mod maps;
mod options;
mod patches;
mod paths;
mod prepare;
mod primes;
mod reference;
mod scratch;

use actorpool_game::{FindPath, Grid, Map, Path, PathQuery, Point, Search};
use actorpool_worker::{Context, Error, ErrorKind, Job, Scratch, Worker};

fn rows(rows: &[&str]) -> Grid {
    Grid { rows: rows.iter().map(|&row| row.into()).collect(), ..Grid::default() }
}

fn prepared(grid: &Grid) -> Map {
    Map::prepare(grid.clone(), &Job::unlimited()).unwrap()
}

fn query(start: (u32, u32), goal: (u32, u32)) -> PathQuery {
    let [start, goal] = [start, goal].map(|(x, y)| Some(Point { x, y }));
    PathQuery { start, goal, ..PathQuery::default() }
}

/// Runs one job as the pool does.
fn find_path(map: &Map, query: PathQuery, search: &mut Search, job: &Job) -> Result<Path, Error> {
    search.reset();
    FindPath.run(query, map, search, job)
}

fn fresh_path(map: &Map, query: PathQuery) -> Result<Path, Error> {
    find_path(map, query, &mut Search::default(), &Job::unlimited())
}

#[track_caller]
fn assert_refused<T>(result: Result<T, Error>, expected: &str) {
    let Err(error) = result else { panic!("accepted, instead of: {expected}") };
    assert_eq!(error.kind(), ErrorKind::BadInput);
    assert!(error.to_string().contains(expected), "{error}\nlacks: {expected}");
}

#[test]
fn the_registry_names_the_workers_and_their_contexts() {
    let (workers, _) = actorpool_game::registry().into_parts();
    let names: Vec<_> = (workers.iter())
        .map(|worker| (worker.name.as_str(), worker.context.as_ref().map(|context| context.name)))
        .collect();
    for worker in [("CountPrimes", None), ("FindPath", Some("Map")), ("FlowField", Some("Map"))] {
        assert!(names.contains(&worker), "{names:?} lacks {worker:?}");
    }
}
