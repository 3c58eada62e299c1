use super::{
    aim::Aim,
    buckets::Buckets,
    tile::{EXITS, Lead, SOURCE, Tile},
    tiles::{Spot, Tiles},
};
use crate::{
    geometry::{Cost, Direction, Directions},
    map::Ground,
};

/// How many cells are taken between two counts of the work.
pub(super) const BATCH: u32 = 64;

/// The edge of a sweep under way.
pub(super) struct Front<'a, A> {
    pub(super) ground: Ground<'a>,
    pub(super) aim: A,
    pub(super) target: Spot,
    /// Reaching the target lowers it, so that only cheaper ways are followed from then on.
    pub(super) limit: Cost,
    pub(super) queue: &'a mut Buckets,
}

impl<A: Aim> Front<'_, A> {
    /// Expands a batch of cells, and says whether more may remain.
    #[inline(always)]
    pub(super) fn spread(&mut self, tiles: &mut Tiles) -> bool {
        for _ in 0..BATCH {
            let Some(spot) = self.queue.pop(self.limit) else { return false };
            if tiles[spot].close(spot.slot()) {
                self.expand(tiles, spot);
            }
        }
        true
    }

    #[inline(always)]
    fn expand(&mut self, tiles: &mut Tiles, spot: Spot) {
        let (tile, slot) = (&mut tiles[spot], spot.slot());
        let (cost, moves) = (tile.cost(slot), tile.moves(slot).and(self.ground.agent.moves));
        let weight = if A::OUTWARD { self.ground.least } else { tile.weight(slot) };
        let step = |tile: &Tile, next: Spot, direction: Direction| {
            let weight = if A::OUTWARD { tile.weight(next.slot()) } else { weight };
            (cost + weight * direction.cost(), direction.turned(4).index() as Lead)
        };

        for direction in moves.and(tile.dearer_neighbours(slot, weight)).without(EXITS[slot]) {
            let next = spot.beside(direction);
            let (cost, lead) = step(tile, next, direction);
            if A::OUTWARD {
                self.offer(tile, next, cost, lead);
            } else {
                self.accept(tile, next, cost, lead);
            }
        }

        let exits = moves.and(EXITS[slot]);
        if exits != Directions::NONE {
            let cell = tile.cell(slot);
            for direction in exits.and(onward(tile.lead(slot))) {
                let next = tiles.spot(&self.ground, cell.moved(direction, 1));
                let (cost, lead) = step(&tiles[next], next, direction);
                self.offer(&mut tiles[next], next, cost, lead);
            }
        }
    }

    /// Takes a way to a cell if it is the cheapest so far.
    #[inline(always)]
    pub(super) fn offer(&mut self, tile: &mut Tile, spot: Spot, cost: Cost, lead: Lead) {
        if cost < tile.cost(spot.slot()) {
            self.accept(tile, spot, cost, lead);
        }
    }

    #[inline(always)]
    fn accept(&mut self, tile: &mut Tile, spot: Spot, cost: Cost, lead: Lead) {
        if cost > self.limit {
            return;
        }
        let slot = spot.slot();
        tile.set(slot, cost, lead);
        if self.aim.target().is_some() && spot == self.target {
            self.limit = cost.saturating_sub(1);
            return;
        }
        let estimate = cost + self.aim.remainder(tile.cell(slot), tile.weight(slot));
        if estimate <= self.limit {
            self.queue.push(estimate, spot);
        }
    }
}

/// Leaves out the cell that `lead` points to, and the two that it enters with one straight step.
fn onward(lead: Lead) -> Directions {
    let away = Direction::new(lead.into()).turned(4);
    if lead == SOURCE { Directions::ALL } else { Directions::around(away, 2) }
}
