//! Raycast. Whether a segment meets a triangle is decided exactly, and the tree's boxes err only
//! towards a visit. So the answer is the one that testing every triangle would give.

mod bounds;
mod mesh;
mod plan;
mod tree;
mod triangle;

use actorpool_worker::{Error, Job, Worker};

pub use self::mesh::Mesh;
use self::{mesh::COORDINATES, triangle::Segment};
use crate::{
    RayQuery, RayResult, Vector3,
    refuse::{refuse, within},
};

/// Finds where a segment first meets a [`Mesh`], or only whether it does.
pub struct Raycast;

impl Worker for Raycast {
    type Input = RayQuery;
    type Output = RayResult;
    type Context = Mesh;
    type Scratch = Vec<(f32, u32)>;

    fn run(
        &self,
        query: RayQuery,
        mesh: &Mesh,
        stack: &mut Self::Scratch,
        job: &Job,
    ) -> Result<RayResult, Error> {
        let segment = Segment { from: check("from", query.from)?, to: check("to", query.to)? };
        let found = mesh.tree.cast(&segment, query.any_hit, stack, job)?;
        let first = found.filter(|_| !query.any_hit);
        let hit = first.map(|(triangle, fraction)| triangle.describe_hit(&segment, fraction));
        Ok(RayResult { clear: Some(found.is_none()), hit })
    }
}

#[inline(always)]
fn check(field: &str, point: Option<Vector3>) -> Result<[f32; 3], Error> {
    let Some(Vector3 { x, y, z }) = point else { refuse!("{field} is missing") };
    Ok([
        within(format_args!("{field}.x"), x, COORDINATES)?,
        within(format_args!("{field}.y"), y, COORDINATES)?,
        within(format_args!("{field}.z"), z, COORDINATES)?,
    ])
}
