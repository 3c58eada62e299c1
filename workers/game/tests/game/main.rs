//! Tests of the game workers, through the crate's public API.

mod flow;
mod loot;
mod map;
mod moves;
mod path;
mod primes;
mod raycast;
mod sight;
mod support;
mod terrain;

#[test]
fn the_registry_names_the_workers_and_their_contexts() {
    let (workers, ..) = actorpool_game::registry().into_parts();
    let names: Vec<_> = (workers.iter())
        .map(|worker| (worker.name.as_str(), worker.context.as_ref().map(|context| context.name)))
        .collect();
    for worker in [("CountPrimes", None), ("FindPath", Some("Map")), ("FlowField", Some("Map"))] {
        assert!(names.contains(&worker), "{names:?} lacks {worker:?}");
    }
}
