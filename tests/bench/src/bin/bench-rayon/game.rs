//! The game's workers on the baseline: the same code, with a scratch for each thread.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    sync::{Arc, RwLock},
};

use actorpool_bench::{
    check_moves_server::CheckMovesServer, find_path_server::FindPathServer,
    flow_field_server::FlowFieldServer, generate_terrain_server::GenerateTerrainServer,
    line_of_sight_server::LineOfSightServer, *,
};
use actorpool_game::{CheckMoves, FindPath, FlowField, GenerateTerrain, LineOfSight, Map};
use actorpool_worker::{Context, Error, Job, Scratch, Worker};
use rayon::prelude::*;
use tonic::{Request, Response, Status, service::Routes};

use crate::{BACKGROUND, MAX_MESSAGE_BYTES, on_pool};

/// Older maps are dropped. No match keeps one for nearly as long.
const MAX_MAPS: usize = 4096;

type Answer<T> = Result<Response<T>, Status>;

/// Holds the maps, whose ids count up.
#[derive(Clone, Default)]
struct Game(Arc<RwLock<BTreeMap<u64, Arc<Map>>>>);

pub(crate) fn routes() -> Routes {
    let game = Game::default();
    Routes::new(FindPathServer::new(game.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES))
        .add_service(LineOfSightServer::new(game.clone()))
        .add_service(CheckMovesServer::new(game.clone()))
        .add_service(FlowFieldServer::new(game.clone()))
        .add_service(GenerateTerrainServer::new(game))
}

impl Game {
    fn map(&self, id: &str) -> Result<Arc<Map>, Status> {
        let map = id.parse().ok().and_then(|id| self.0.read().unwrap().get(&id).cloned());
        map.ok_or_else(|| Status::failed_precondition("there is no such map"))
    }

    fn keep(&self, map: Map) -> SharedMap {
        let mut maps = self.0.write().unwrap();
        let id = maps.last_key_value().map_or(0, |(id, _)| id + 1);
        maps.insert(id, Arc::new(map));
        if maps.len() > MAX_MAPS {
            maps.pop_first();
        }
        SharedMap { context_id: id.to_string() }
    }
}

/// Runs the items with `par_iter`, and answers with them as `$results`.
macro_rules! fork_join {
    ($pool:expr, $worker:ident, $items:expr, $context:expr, $results:ident) => {{
        thread_local!(static SCRATCH: RefCell<<$worker as Worker>::Scratch> = RefCell::default());
        let (items, context) = ($items, $context);
        on_pool($pool, move || {
            let run = |item| {
                SCRATCH.with_borrow_mut(|scratch| {
                    scratch.reset();
                    $worker.run(item, &context, scratch, &Job::unlimited())
                })
            };
            Ok($results { results: items.into_par_iter().map(run).collect::<Result<_, Error>>()? })
        })
        .await
    }};
}

#[tonic::async_trait]
impl find_path_server::FindPath for Game {
    async fn fork_join(&self, request: Request<PathBatch>) -> Answer<PathResults> {
        let PathBatch { items, context_id } = request.into_inner();
        fork_join!(None, FindPath, items, self.map(&context_id)?, PathResults)
    }

    async fn share_context(&self, request: Request<MapToShare>) -> Answer<SharedMap> {
        let MapToShare { context, base_id, patch } = request.into_inner();
        let base = context.is_none().then(|| self.map(&base_id)).transpose()?;
        let game = self.clone();
        on_pool(BACKGROUND.as_ref().filter(|_| base.is_none()), move || {
            Ok(game.keep(match base {
                Some(base) => base.patch(patch.unwrap_or_default(), &Job::unlimited())?,
                None => Map::prepare(context.unwrap_or_default(), &Job::unlimited())?,
            }))
        })
        .await
    }
}

#[tonic::async_trait]
impl line_of_sight_server::LineOfSight for Game {
    async fn fork_join(&self, request: Request<SightBatch>) -> Answer<SightResults> {
        let SightBatch { items, context_id } = request.into_inner();
        fork_join!(None, LineOfSight, items, self.map(&context_id)?, SightResults)
    }
}

#[tonic::async_trait]
impl check_moves_server::CheckMoves for Game {
    async fn fork_join(&self, request: Request<MoveBatch>) -> Answer<MoveResults> {
        let MoveBatch { items, context_id } = request.into_inner();
        fork_join!(None, CheckMoves, items, self.map(&context_id)?, MoveResults)
    }
}

#[tonic::async_trait]
impl flow_field_server::FlowField for Game {
    async fn fork_join(&self, request: Request<FlowBatch>) -> Answer<FlowResults> {
        let FlowBatch { items, context_id } = request.into_inner();
        fork_join!(BACKGROUND.as_ref(), FlowField, items, self.map(&context_id)?, FlowResults)
    }
}

#[tonic::async_trait]
impl generate_terrain_server::GenerateTerrain for Game {
    async fn fork_join(&self, request: Request<TerrainBatch>) -> Answer<TerrainResults> {
        fork_join!(
            BACKGROUND.as_ref(),
            GenerateTerrain,
            request.into_inner().items,
            (),
            TerrainResults
        )
    }
}
