//! Chooses the shape of the tree, top down, by the surface area heuristic.

use std::ops::Range;

use actorpool_worker::{Error, Job};

use super::{bounds::Bounds, mesh::BATCH};
use crate::pace::checkpoint_every;

/// The most children of a node.
pub(super) const WIDTH: usize = 8;
/// Marks a child as the place of a triangle rather than of a node.
pub(super) const LEAF: u32 = 1 << 31;
const BINS: usize = 16;
/// After so many splits a group is just halved, which bounds the time for any mesh.
const MAX_SPLITS: u32 = 48;

/// A triangle that is being placed.
pub(super) struct Piece {
    pub(super) bounds: Bounds,
    pub(super) number: u32,
}

/// The children of a node.
#[derive(Default)]
pub(super) struct Family {
    pub(super) children: [u32; WIDTH],
    pub(super) count: usize,
}

/// Puts the pieces in the order of the leaves, and returns the nodes, each after its children.
pub(super) fn arrange(pieces: &mut [Piece], job: &Job) -> Result<Vec<Family>, Error> {
    // The most nodes are needed when pairs of triangles fill the lowest level.
    let most = pieces.len() * WIDTH / (2 * (WIDTH - 1)) + 1;
    job.reserve(most * size_of::<Family>())?;
    let mut planner = Planner { families: Vec::with_capacity(most), pieces, job };
    planner.node(planner.group(0..planner.pieces.len(), 0)?)?;
    Ok(planner.families)
}

/// Pieces that will share a subtree.
struct Group {
    places: Range<usize>,
    area: f32,
    centres: Bounds,
    splits: u32,
}

struct Planner<'a> {
    pieces: &'a mut [Piece],
    families: Vec<Family>,
    job: &'a Job<'a>,
}

impl Planner<'_> {
    fn node(&mut self, whole: Group) -> Result<u32, Error> {
        let mut family = Family::default();
        let mut groups = vec![whole];
        loop {
            let free = WIDTH - family.count - groups.len();
            // A group that could fill one node is opened only if all of it fits in this one.
            // Splitting it would leave nodes nearly empty.
            let fits = |group: &Group| group.places.len() <= free + 1;
            let can_open = |group: &Group| fits(group) || (free > 0 && group.places.len() > WIDTH);
            let widest = (0..groups.len())
                .filter(|&index| can_open(&groups[index]))
                .max_by(|&a, &b| groups[a].area.total_cmp(&groups[b].area));
            let Some(group) = widest.map(|index| groups.remove(index)) else { break };
            if fits(&group) {
                group.places.for_each(|place| family.push(LEAF | place as u32));
            } else {
                groups.extend(self.split(group)?);
            }
        }
        for group in groups {
            family.push(self.node(group)?);
        }
        self.families.push(family);
        Ok(self.families.len() as u32 - 1)
    }

    fn split(&mut self, group: Group) -> Result<[Group; 2], Error> {
        let Range { start, end } = group.places;
        let middle = match Binning::along_longest_side(group.centres) {
            Some(binning) if group.splits < MAX_SPLITS => {
                let cut = self.cheapest_cut(start..end, binning)?;
                self.partition(start..end, |piece| binning.bin(piece) < cut)?
            }
            _ => start.midpoint(end),
        };
        Ok([
            self.group(start..middle, group.splits + 1)?,
            self.group(middle..end, group.splits + 1)?,
        ])
    }

    /// The first bin of the second half. Neither half is empty, as the end bins never are.
    fn cheapest_cut(&self, places: Range<usize>, binning: Binning) -> Result<usize, Error> {
        let mut bins = [(Bounds::EMPTY, 0); BINS];
        self.visit(places, |piece| {
            let (bounds, count) = &mut bins[binning.bin(piece)];
            *bounds = bounds.union(piece.bounds);
            *count += 1;
        })?;
        let mut costs = [0.0; BINS];
        let [mut before, mut after] = [(Bounds::EMPTY, 0); 2];
        for cut in 1..BINS {
            for (half, bin, cut) in
                [(&mut before, cut - 1, cut), (&mut after, BINS - cut, BINS - cut)]
            {
                *half = (half.0.union(bins[bin].0), half.1 + bins[bin].1);
                costs[cut] += half.0.area() * half.1 as f32;
            }
        }
        Ok((2..BINS).fold(1, |best, cut| if costs[cut] < costs[best] { cut } else { best }))
    }

    /// Moves the pieces that go first to the front, and returns the place after them.
    fn partition(
        &mut self,
        places: Range<usize>,
        goes_first: impl Fn(&Piece) -> bool,
    ) -> Result<usize, Error> {
        let mut middle = places.start;
        for place in places {
            checkpoint_every(BATCH, place, self.job)?;
            // Swapping every time costs less than a branch that cannot be predicted.
            let first = goes_first(&self.pieces[place]);
            self.pieces.swap(middle, place);
            middle += usize::from(first);
        }
        Ok(middle)
    }

    fn group(&self, places: Range<usize>, splits: u32) -> Result<Group, Error> {
        let [mut bounds, mut centres] = [Bounds::EMPTY; 2];
        self.visit(places.clone(), |piece| {
            bounds = bounds.union(piece.bounds);
            centres = centres.union(piece.bounds.centre());
        })?;
        Ok(Group { places, area: bounds.area(), centres, splits })
    }

    fn visit(&self, places: Range<usize>, mut visitor: impl FnMut(&Piece)) -> Result<(), Error> {
        for batch in self.pieces[places].chunks(BATCH) {
            self.job.checkpoint()?;
            batch.iter().for_each(&mut visitor);
        }
        Ok(())
    }
}

impl Family {
    fn push(&mut self, child: u32) {
        self.children[self.count] = child;
        self.count += 1;
    }
}

/// Equal slices of a group along one axis.
#[derive(Clone, Copy)]
struct Binning {
    axis: usize,
    low: f32,
    bins_per_unit: f32,
}

impl Binning {
    /// `None` if the centres are too close to tell apart.
    fn along_longest_side(centres: Bounds) -> Option<Self> {
        let extent = centres.extent();
        let axis = (0..3).max_by(|&a, &b| extent[a].total_cmp(&extent[b]))?;
        let bins_per_unit = BINS as f32 / extent[axis];
        bins_per_unit.is_finite().then_some(Self { axis, low: centres.low[axis], bins_per_unit })
    }

    fn bin(self, piece: &Piece) -> usize {
        let centre = (piece.bounds.low[self.axis] + piece.bounds.high[self.axis]) * 0.5;
        usize::from(((centre - self.low) * self.bins_per_unit) as u8).min(BINS - 1)
    }
}
