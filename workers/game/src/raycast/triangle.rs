//! Where a segment meets one triangle.

use std::array::from_fn;

use robust::{Coord3D, orient3d};

use super::bounds::Bounds;
use crate::{RayHit, Vector3};

type Vector = [f64; 3];

pub(super) struct Segment {
    pub(super) from: [f32; 3],
    pub(super) to: [f32; 3],
}

impl Segment {
    #[inline(always)]
    fn ends(&self) -> [Vector; 2] {
        [self.from.map(f64::from), self.to.map(f64::from)]
    }
}

pub(super) struct Triangle {
    pub(super) corners: [[f32; 3]; 3],
    /// Its place in the caller's mesh.
    pub(super) number: u32,
}

impl Triangle {
    /// How far along the segment they meet. Edges, corners and the segment's ends count, but a
    /// segment in the triangle's plane does not.
    #[inline(always)]
    pub(super) fn meet(&self, segment: &Segment) -> Option<f32> {
        self.meet_precisely(segment).map(|fraction| fraction as f32)
    }

    #[inline(always)]
    fn meet_precisely(&self, segment: &Segment) -> Option<f64> {
        let [from, to] = segment.ends();
        let [a, b, c] = self.corners.map(|corner| corner.map(f64::from));
        let (ab, bc) = (volume(a, b, to, from), volume(b, c, to, from));
        if ab * bc < 0.0 || (ab + bc) * volume(c, a, to, from) < 0.0 {
            return None;
        }
        let (before, after) = (volume(from, a, b, c), volume(to, a, b, c));
        if before * after > 0.0 || before == after {
            return None;
        }
        // Only the signs of the volumes are exact. A grazing hit could be placed outside the
        // triangle's box, and whether the tree got to it would then depend on the tree.
        let [entry, exit] = self.span(from, to);
        Some((before / (before - after)).min(exit).max(entry).abs())
    }

    /// The part of a segment that is in the triangle's box, given that some is.
    #[inline(always)]
    fn span(&self, from: Vector, to: Vector) -> [f64; 2] {
        let Bounds { low, high } = Bounds::around(self.corners);
        let [mut entry, mut exit] = [0.0_f64, 1.0];
        for (axis, moved) in difference(to, from).into_iter().enumerate() {
            if moved != 0.0 {
                let [a, b] = [low, high].map(|face| (f64::from(face[axis]) - from[axis]) / moved);
                (entry, exit) = (entry.max(a.min(b)), exit.min(a.max(b)));
            }
        }
        [entry, exit]
    }

    #[inline]
    pub(super) fn describe_hit(&self, segment: &Segment, fraction: f32) -> RayHit {
        let [a, b, c] = self.corners.map(|corner| corner.map(f64::from));
        let [from, to] = segment.ends();
        // On a long segment, the rounded fraction would put the point well off the surface.
        let precise = self.meet_precisely(segment).unwrap_or(fraction.into());
        let along = difference(to, from);
        let normal = cross(difference(b, a), difference(c, a));
        // A sliver's normal can round to nothing, which must not become NaN.
        let length = dot(normal, normal).sqrt().max(f64::MIN_POSITIVE);
        let to_unit = (1.0 / length).copysign(-dot(normal, along));
        RayHit {
            triangle: self.number,
            fraction,
            distance: (dot(along, along).sqrt() * precise) as f32,
            point: Some(message(from_fn(|i| from[i] + along[i] * precise))),
            normal: Some(message(normal.map(|part| part * to_unit))),
        }
    }
}

/// Six times the signed volume of a tetrahedron. Its sign is exact.
#[inline(always)]
fn volume(a: Vector, b: Vector, c: Vector, d: Vector) -> f64 {
    let point = |[x, y, z]: Vector| Coord3D { x, y, z };
    orient3d(point(a), point(b), point(c), point(d))
}

fn difference(a: Vector, b: Vector) -> Vector {
    from_fn(|i| a[i] - b[i])
}

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross(a: Vector, b: Vector) -> Vector {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

fn message(vector: Vector) -> Vector3 {
    // Adding zero turns -0 into 0.
    let [x, y, z] = vector.map(|part| part as f32 + 0.0);
    Vector3 { x, y, z }
}
