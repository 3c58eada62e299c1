//! The context of Raycast.

use std::{fmt::Display, ops::RangeInclusive};

use actorpool_worker::{Context, Error, Job};

use super::{
    bounds::Bounds,
    plan::{self, Piece},
    tree::Tree,
    triangle::Triangle,
};
use crate::{
    TriangleMesh,
    pace::checkpoint_every,
    refuse::{refuse, within},
};

/// Within these, no arithmetic on a box overflows.
pub(super) const COORDINATES: RangeInclusive<f32> = -1e9..=1e9;
/// How many vertices or triangles preparation handles between two checkpoints.
pub(super) const BATCH: usize = 1024;

/// A [`TriangleMesh`] that has been checked and prepared for rays.
pub struct Mesh {
    pub(super) tree: Tree,
}

impl Mesh {
    /// The most triangles that are accepted.
    pub const MAX_TRIANGLES: usize = 2_000_000;

    /// The most vertices. With the most triangles, that still fits the default message limit.
    pub const MAX_VERTICES: usize = 3_000_000;
}

impl Context for Mesh {
    const NAME: &str = "Mesh";
    type Source = TriangleMesh;
    type Patch = ();

    fn prepare(source: TriangleMesh, job: &Job) -> Result<Self, Error> {
        let faces = triples("indices", &source.indices, Self::MAX_TRIANGLES)?;
        let vertices = triples("vertices", &source.vertices, Self::MAX_VERTICES)?;
        check_each("vertices", &source.vertices, COORDINATES, job)?;
        check_each("indices", &source.indices, 0..=vertices.len() as u32 - 1, job)?;

        let corners = |number: u32| faces[number as usize].map(|index| vertices[index as usize]);
        let piece = |number| Piece {
            bounds: Bounds::around(corners(number as u32)),
            number: number as u32,
        };
        let mut pieces = tabulate(faces.len(), job, piece)?;
        let plan = plan::arrange(&mut pieces, job)?;
        let triangles = tabulate(faces.len(), job, |place| {
            let number = pieces[place].number;
            Triangle { corners: corners(number), number }
        })?;
        Ok(Self { tree: Tree::new(&plan, triangles, job)? })
    }

    fn size(&self) -> usize {
        self.tree.size()
    }
}

fn triples<'a, T>(field: &str, values: &'a [T], most: usize) -> Result<&'a [[T; 3]], Error> {
    let length = within(format_args!("the length of {field}"), values.len(), 3..=3 * most)?;
    let (triples, []) = values.as_chunks() else {
        refuse!("the length of {field} is {length}; it must be a multiple of 3");
    };
    Ok(triples)
}

fn check_each<T: Copy + PartialOrd + Display>(
    field: &str,
    values: &[T],
    range: RangeInclusive<T>,
    job: &Job,
) -> Result<(), Error> {
    for (index, &value) in values.iter().enumerate() {
        checkpoint_every(BATCH, index, job)?;
        within(format_args!("{field}[{index}]"), value, range.clone())?;
    }
    Ok(())
}

fn tabulate<T>(count: usize, job: &Job, item: impl Fn(usize) -> T) -> Result<Vec<T>, Error> {
    job.reserve(count * size_of::<T>())?;
    let mut items = Vec::with_capacity(count);
    for start in (0..count).step_by(BATCH) {
        job.checkpoint()?;
        items.extend((start..count.min(start + BATCH)).map(&item));
    }
    Ok(items)
}
