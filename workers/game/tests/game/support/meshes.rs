//! Generated meshes, for the tests and the benchmark.

use std::f32::consts::{PI, TAU};

use actorpool_game::{RayQuery, TriangleMesh, Vector3};
use fastrand::Rng;

pub(crate) type Vertex = [f32; 3];

pub(crate) fn segment(from: Vertex, to: Vertex) -> RayQuery {
    let [from, to] = [from, to].map(|[x, y, z]| Some(Vector3 { x, y, z }));
    RayQuery { from, to, any_hit: false }
}

/// A point in the cube from `-reach` to `reach`.
pub(crate) fn scatter(rng: &mut Rng, reach: f32) -> Vertex {
    [(); 3].map(|()| (rng.f32() * 2.0 - 1.0) * reach)
}

pub(crate) fn sum(a: Vertex, b: Vertex) -> Vertex {
    [0, 1, 2].map(|axis| a[axis] + b[axis])
}

/// `side` × `side` squares of two triangles each, with the vertex at each column and row.
pub(crate) fn sheet(side: u32, mut vertex: impl FnMut(u32, u32) -> Vertex) -> TriangleMesh {
    let row = side + 1;
    let corners = (0..side * side).map(|square| square / side * row + square % side);
    TriangleMesh {
        vertices: (0..row * row).flat_map(|at| vertex(at % row, at / row)).collect(),
        indices: corners.flat_map(|a| [a, a + 1, a + row, a + 1, a + row + 1, a + row]).collect(),
    }
}

/// A closed, lumpy ball. The triangles at its poles include some with no area.
pub(crate) fn ball(side: u32, centre: Vertex, radius: f32) -> TriangleMesh {
    sheet(side, |column, row| {
        let (around, down) =
            (TAU * (column % side) as f32 / side as f32, PI * row as f32 / side as f32);
        let ring = if row == side { 0.0 } else { down.sin() };
        let radius = radius * (1.0 + 0.1 * ring * (5.0 * around).sin() * (7.0 * down).sin());
        sum(centre, [ring * around.cos(), down.cos(), ring * around.sin()].map(|x| x * radius))
    })
}

/// Unconnected triangles within about 100 of the origin, some much larger than others.
pub(crate) fn soup(count: u32, rng: &mut Rng) -> TriangleMesh {
    let triangle = |_| {
        let size = 40.0 / (count as f32).cbrt() / (rng.f32() + 0.05).sqrt();
        let centre = scatter(rng, 100.0);
        [(); 3].map(|()| sum(centre, scatter(rng, size)))
    };
    let vertices = (0..count).flat_map(triangle).flatten().collect();
    TriangleMesh { vertices, indices: (0..3 * count).collect() }
}
