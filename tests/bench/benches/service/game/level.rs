//! A map, and what its matches ask about it.

use actorpool::game::*;
use actorpool_proto::v1::ForkJoinRequest;
use bytes::Bytes;
use prost::Message;

use crate::{
    client::frame,
    land::{Land, MOVE_RULES, near, pacing, path},
};

const SIDE: u32 = 512;
/// One crosses the map, and the others chase something within [`CHASE`] cells.
const PATHS_PER_TICK: usize = 8;
const CHASE: u32 = 48;
const SIGHT_LINES_PER_TICK: usize = 128;
const PLAYERS: usize = 16;
const OBJECTIVES: usize = 8;
const CHUNKS_PER_BATCH: i64 = 64;
const CHUNK_SIDE: u32 = 128;

/// After so many, a level's ticks repeat.
const TICKS: usize = 64;

pub(crate) struct Level {
    grid: Grid,
    pub ticks: Vec<Tick>,
    /// A field over the whole map to each objective.
    pub flow_fields: Items,
    pub terrain: Items,
}

pub(crate) struct Tick {
    pub paths: Items,
    pub sight: Items,
    pub moves: Items,
}

/// The items of a batch, encoded once so that the generator leaves the cores to the server.
pub(crate) struct Items(Vec<Bytes>);

impl<M: Message> FromIterator<M> for Items {
    fn from_iter<I: IntoIterator<Item = M>>(items: I) -> Self {
        Self(items.into_iter().map(|item| item.encode_to_vec().into()).collect())
    }
}

impl Items {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Without a worker's name, these are the bytes of a typed request.
    pub(crate) fn on(&self, context_id: &str) -> Bytes {
        let (items, context_id) = (self.0.clone(), context_id.into());
        frame(&ForkJoinRequest { items, context_id, ..Default::default() })
    }
}

impl Level {
    pub(crate) fn generate(seed: u64) -> Self {
        let Land { grid, places, .. } = Land::generate(seed, SIDE, TICKS * SIGHT_LINES_PER_TICK);
        let look = |&from: &Point| SightQuery { from: Some(from), to: Some(near(from)) };
        let walk =
            |&cell: &Point| MoveQuery { rules: MOVE_RULES, state: None, samples: pacing(cell, 2) };
        let chase = |&from: &Point| {
            let is_near = |to: &&Point| to.x.abs_diff(from.x).max(to.y.abs_diff(from.y)) <= CHASE;
            path(from, *places.iter().rfind(is_near).unwrap())
        };
        let tick = |places: &[Point]| Tick {
            paths: (places[2..].iter().map(chase).take(PATHS_PER_TICK - 1))
                .chain([path(places[0], places[1])])
                .collect(),
            sight: places.iter().map(look).collect(),
            moves: places[..PLAYERS].iter().map(walk).collect(),
        };
        let flow = |&goal| FlowQuery { goals: vec![goal], ..Default::default() };
        let chunk = |number| TerrainQuery {
            seed,
            x: number * i64::from(CHUNK_SIDE),
            width: CHUNK_SIDE,
            height: CHUNK_SIDE,
            grid: Some(TerrainRules::default()),
            ..Default::default()
        };
        Self {
            grid,
            ticks: places.chunks(SIGHT_LINES_PER_TICK).map(tick).collect(),
            flow_fields: places[..OBJECTIVES].iter().map(flow).collect(),
            terrain: (0..CHUNKS_PER_BATCH).map(chunk).collect(),
        }
    }

    /// The map with doors of its own, so that no server has seen it.
    pub(crate) fn variant(&self, random: &mut fastrand::Rng) -> Grid {
        let mut grid = self.grid.clone();
        for _ in 0..4 {
            let GridEdit { x, y, .. } = self.door(random);
            grid.cells[(y * SIDE + x) as usize] = 1;
        }
        grid
    }

    /// Opens a wall, which leaves every path and every move possible.
    pub(crate) fn door(&self, random: &mut fastrand::Rng) -> GridEdit {
        let mut cells = std::iter::repeat_with(|| random.u32(..SIDE * SIDE));
        let wall = cells.find(|&cell| self.grid.cells[cell as usize] == 0).unwrap();
        GridEdit { x: wall % SIDE, y: wall / SIDE, cost: 1, opaque: None }
    }
}
