//! A tree of boxes with eight children to a node, and the walk of a segment through it.

use actorpool_worker::{Error, Job};
use fearless_simd::{Level, dispatch, f32x8, prelude::*};

use super::{
    bounds::Bounds,
    plan::{Family, LEAF, WIDTH},
    triangle::{Segment, Triangle},
};
use crate::pace::checkpoint_every;

/// A segment that moves less along an axis is treated as moving this much, which keeps infinities
/// and NaN out of the box test.
const LEAST_MOVE: f32 = 1e-20;
/// Boxes grow by this, far more than [`LEAST_MOVE`], so a segment along a face stays inside.
const PADDING: f32 = 1e-15;
/// Entries come earlier and exits later by this share, which is more than their five roundings.
const SLACK: f32 = 1e-6;
const STEPS_PER_CHECKPOINT: usize = 256;

/// A triangle, and how far along the segment it is met.
type Hit<'a> = (&'a Triangle, f32);

pub(super) struct Tree {
    /// The root is last.
    nodes: Vec<Node>,
    triangles: Vec<Triangle>,
}

#[repr(align(32))]
struct Node {
    /// For each axis, the low faces of the children's boxes and then the high ones.
    faces: [[f32; WIDTH]; 6],
    children: [u32; WIDTH],
}

impl Tree {
    pub(super) fn new(plan: &[Family], triangles: Vec<Triangle>, job: &Job) -> Result<Self, Error> {
        job.reserve(plan.len() * (size_of::<Node>() + size_of::<Bounds>()))?;
        let mut nodes = Vec::with_capacity(plan.len());
        let mut node_bounds: Vec<Bounds> = Vec::with_capacity(plan.len());
        for families in plan.chunks(STEPS_PER_CHECKPOINT) {
            job.checkpoint()?;
            for &Family { children, count } in families {
                let mut boxes = [Bounds::EMPTY; WIDTH];
                for (bounds, &child) in boxes.iter_mut().zip(&children[..count]) {
                    *bounds = match child & LEAF {
                        0 => node_bounds[child as usize],
                        _ => Bounds::around(triangles[(child ^ LEAF) as usize].corners),
                    };
                }
                node_bounds.push(boxes.into_iter().fold(Bounds::EMPTY, Bounds::union));
                nodes.push(Node::new(boxes, children));
            }
        }
        Ok(Self { nodes, triangles })
    }

    pub(super) fn size(&self) -> usize {
        size_of_val(&self.nodes[..]) + size_of_val(&self.triangles[..])
    }

    /// The first hit, a tie going to the lowest triangle number, or else `any_hit` that it finds.
    /// The stack holds children to visit and where the segment enters them, the nearest on top.
    pub(super) fn cast(
        &self,
        segment: &Segment,
        any_hit: bool,
        stack: &mut Vec<(f32, u32)>,
        job: &Job,
    ) -> Result<Option<Hit<'_>>, Error> {
        dispatch!(Level::new(), simd => self.walk(simd, segment, any_hit, stack, job))
    }

    #[inline(always)]
    fn walk<S: Simd>(
        &self,
        simd: S,
        segment: &Segment,
        any_hit: bool,
        stack: &mut Vec<(f32, u32)>,
        job: &Job,
    ) -> Result<Option<Hit<'_>>, Error> {
        let slabs = [0, 1, 2].map(|axis| Slab::new(segment, axis));
        let mut first: Option<Hit> = None;
        let mut reach = 1.0;
        let mut child = self.nodes.len() as u32 - 1;
        for step in 1_usize.. {
            checkpoint_every(STEPS_PER_CHECKPOINT, step, job)?;
            if child & LEAF == 0 {
                let node = &self.nodes[child as usize];
                let (mut met, entries) = node.meet(simd, &slabs, reach);
                if met.is_power_of_two() {
                    child = node.children[met.trailing_zeros() as usize];
                    continue;
                }
                let base = stack.len();
                while met != 0 {
                    let lane = met.trailing_zeros() as usize;
                    met &= met - 1;
                    push_in_order(stack, base, (entries[lane], node.children[lane]));
                }
            } else {
                let triangle = &self.triangles[(child ^ LEAF) as usize];
                if let Some(fraction) = triangle.meet(segment)
                    && first
                        .is_none_or(|(best, _)| (fraction, triangle.number) < (reach, best.number))
                {
                    (first, reach) = (Some((triangle, fraction)), fraction);
                    if any_hit {
                        break;
                    }
                }
            }
            match std::iter::from_fn(|| stack.pop()).find(|&(entry, _)| entry <= reach) {
                Some((_, next)) => child = next,
                None => break,
            }
        }
        Ok(first)
    }
}

/// Keeps the stack above `base` sorted with the nearest on top.
#[inline(always)]
fn push_in_order(stack: &mut Vec<(f32, u32)>, base: usize, visit: (f32, u32)) {
    let mut place = stack.len();
    stack.push(visit);
    while place > base && stack[place - 1].0 < visit.0 {
        stack[place] = stack[place - 1];
        place -= 1;
    }
    stack[place] = visit;
}

impl Node {
    fn new(boxes: [Bounds; WIDTH], children: [u32; WIDTH]) -> Self {
        let faces = std::array::from_fn(|face| match face % 2 {
            0 => boxes.map(|bounds| (bounds.low[face / 2] - PADDING).next_down()),
            _ => boxes.map(|bounds| (bounds.high[face / 2] + PADDING).next_up()),
        });
        Self { faces, children }
    }

    /// A bit for each child that the segment may meet by `reach`, and the earliest that it can.
    #[inline(always)]
    fn meet<S: Simd>(&self, simd: S, slabs: &[Slab; 3], reach: f32) -> (u8, [f32; WIDTH]) {
        let (mut entry, mut exit) = (f32x8::splat(simd, 0.0), f32x8::splat(simd, reach));
        for (axis, slab) in slabs.iter().enumerate() {
            let near = f32x8::load_array(simd, self.faces[2 * axis + usize::from(slab.backwards)]);
            let far = f32x8::load_array(simd, self.faces[2 * axis + usize::from(!slab.backwards)]);
            entry = entry.max((near - slab.from) * slab.to_entry);
            exit = exit.min((far - slab.from) * slab.to_exit);
        }
        (entry.simd_le(exit).to_bitmask() as u8, entry.to_array())
    }
}

/// A segment along one axis.
struct Slab {
    from: f32,
    backwards: bool,
    /// These turn a distance along the axis into a fraction of the segment.
    to_entry: f32,
    to_exit: f32,
}

impl Slab {
    #[inline(always)]
    fn new(segment: &Segment, axis: usize) -> Self {
        let moved = segment.to[axis] - segment.from[axis];
        let inverse = 1.0 / if moved.abs() < LEAST_MOVE { LEAST_MOVE } else { moved };
        Self {
            from: segment.from[axis],
            backwards: inverse < 0.0,
            to_entry: inverse * (1.0 - SLACK),
            to_exit: inverse * (1.0 + SLACK),
        }
    }
}
