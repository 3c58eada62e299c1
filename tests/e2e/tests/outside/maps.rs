//! Real game maps, through a real socket.

use actorpool_e2e::*;

#[tokio::test]
async fn every_query_of_every_map_gives_a_legal_path_of_the_listed_length() {
    let server = crate::server().await;
    let client = server.within(PATIENCE);
    for movingai::Benchmark { name, grid, scenarios } in movingai::load() {
        let id = client.share("FindPath", &grid).await.unwrap();
        let queries = batch("FindPath", scenarios.iter().map(|scenario| scenario.query));
        let results = client.fork_join(queries.on(&id)).await.unwrap().results;

        assert_eq!(results.len(), scenarios.len());
        for (scenario, result) in scenarios.iter().zip(results) {
            let length = movingai::replay(&grid, &scenario.query, &decode(result));
            let length = length.unwrap_or_else(|error| panic!("{name}, {scenario:?}: {error}"));
            assert!(scenario.is_optimal(length), "{name}, {scenario:?}: found {length}");
        }
    }
}
