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

#[tokio::test]
async fn the_largest_map_is_shared_with_the_default_settings() {
    let server = crate::server().await;
    let (width, height) = (8000, 4000);
    let cells = vec![1; actorpool::game::Map::MAX_CELLS];
    let grid = Grid { width, height, opaque: vec![0; cells.len()], cells, ..Grid::default() };
    let id = server.within(PATIENCE).share("FindPath", &grid).await.unwrap();

    let across = job("FindPath", route((0, 0), (width - 1, 0))).on(&id);
    let path: actorpool::game::Path = server.output(across).await.unwrap();
    assert_eq!(path.length, f64::from(width - 1));
    let everywhere =
        actorpool::game::FlowQuery { goals: vec![Point::default()], ..Default::default() };
    server.dispatch(job("FlowField", everywhere).on(&id)).await.fails("BAD_INPUT", "max_cost");
}
