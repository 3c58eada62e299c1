//! Applies [`GridEdits`].

use actorpool_worker::{Error, Job};

use super::Map;
use crate::{
    Grid, GridEdit, GridEdits, Point, geometry::Cell, pace::checkpoint_every, refuse::refuse,
};

const EDITS_PER_CHECKPOINT: usize = 2048;

/// The grid that `map` becomes. Preparing it anew takes a few passes over bitmaps, and leaves no
/// way for a patched map to differ from a shared one.
pub(super) fn edited(map: &Map, GridEdits { edits }: GridEdits, job: &Job) -> Result<Grid, Error> {
    if edits.len() > Map::MAX_EDITS {
        refuse!("edits has {} entries; give at most {}", edits.len(), Map::MAX_EDITS);
    }
    let mut has_sight_layer = map.opacity.is_some();
    for (i, &GridEdit { x, y, cost, opaque }) in edits.iter().enumerate() {
        checkpoint_every(EDITS_PER_CHECKPOINT, i, job)?;
        map.locate(format_args!("edits[{i}]"), Some(Point { x, y }))?;
        if cost > u8::MAX.into() {
            refuse!("edits[{i}].cost is {cost}; it must be 0 for a wall, or from 1 to 255");
        }
        has_sight_layer |= opaque.is_some_and(|opaque| opaque != (cost == 0));
    }

    let Map { width, height, .. } = *map;
    let mut grid = Grid { width, height, cells: map.costs.to_cells(map, job)?, ..Grid::default() };
    if has_sight_layer {
        grid.opaque = map.opacity().rows().to_cells(width as usize, 0, 1, job)?;
    }
    for (i, &GridEdit { x, y, cost, opaque }) in edits.iter().enumerate() {
        checkpoint_every(EDITS_PER_CHECKPOINT, i, job)?;
        let index = map.index(Cell::new(Point { x, y }));
        grid.cells[index] = cost as u8;
        if has_sight_layer {
            grid.opaque[index] = opaque.unwrap_or(cost == 0).into();
        }
    }
    Ok(Grid { skip_path_index: true, ..grid })
}
