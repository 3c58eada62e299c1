//! Times Raycast against parry3d's `TriMesh` on one thread, and compares their answers.

use actorpool_game::{Mesh, RayQuery, Raycast, TriangleMesh};
use actorpool_worker::{Context, Scratch, Worker};
use fastrand::Rng;
use parry3d::{
    math::Vector,
    query::{Ray, RayCast},
    shape::TriMesh,
};

use crate::{
    meshes::{Vertex, ball, scatter, segment, sheet, soup, sum},
    report,
    timing::{job, nanos_each, timed, watched},
};

const TARGET: f64 = 1.5;
const RAYS: usize = 20_000;

pub(crate) fn table() {
    println!("Times are in ns for each ray.");
    let rng = &mut Rng::with_seed(1);
    let ratios = [
        measure("ball", ball(16, [0.0; 3], 70.0), 100.0, rng),
        measure("ball", ball(220, [0.0; 3], 70.0), 100.0, rng),
        measure("soup", soup(1000, rng), 100.0, rng),
        measure("soup", soup(200_000, rng), 100.0, rng),
        measure("town", town(5000, rng), 10.0, rng),
        measure("hills", hills(70), 10.0, rng),
        measure("hills", hills(708), 10.0, rng),
    ]
    .concat();
    for (index, kind) in ["first hit", "any hit"].into_iter().enumerate() {
        report::print_mean(kind, ratios.iter().map(|pair| pair[index]), TARGET);
    }
}

fn hills(side: u32) -> TriangleMesh {
    sheet(side, |x, z| {
        let [x, z] = [x, z].map(|at| at as f32 * 200.0 / side as f32 - 100.0);
        [x, 5.0 * (x / 9.0).sin() * (z / 13.0).cos() + (x + z / 2.0).sin() - 4.0, z]
    })
}

/// Boxes that stand on two huge triangles.
fn town(houses: usize, rng: &mut Rng) -> TriangleMesh {
    let mut town = sheet(1, |x, z| [x as f32 * 200.0 - 100.0, -10.0, z as f32 * 200.0 - 100.0]);
    for _ in 0..houses {
        let ([x, _, z], first) = (scatter(rng, 100.0), town.vertices.len() as u32 / 3);
        let size = [0.2 + rng.f32(), 20.0 * rng.f32().powi(3), 0.2 + rng.f32()];
        let corner = |bits: u32| [0, 1, 2].map(|axis| size[axis] * (bits >> axis & 1) as f32);
        town.vertices.extend((0..8).flat_map(|bits| sum([x, -10.0, z], corner(bits))));
        let faces = [[0, 1, 2, 3], [4, 5, 6, 7], [0, 2, 4, 6], [1, 3, 5, 7], [2, 3, 6, 7]];
        let indices = faces.into_iter().flat_map(|[a, b, c, d]| [a, b, c, b, d, c]);
        town.indices.extend(indices.map(|index| first + index));
    }
    town
}

/// Rays start within `altitude` of the plane y = 0.
fn measure(name: &str, source: TriangleMesh, altitude: f32, rng: &mut Rng) -> [[f64; 2]; 3] {
    let vertices = source.vertices.as_chunks().0.iter().map(|&v| Vector::from_array(v)).collect();
    let faces = source.indices.as_chunks().0.to_vec();
    let (peer, peer_preparation) = timed(faces, |faces| TriMesh::new(vertices, faces).unwrap());
    let (mesh, preparation) = watched(|job| Mesh::prepare(source, job).unwrap());
    println!(
        "{name}: {} triangles, {} KiB, prepared in {preparation}, by parry3d in {peer_preparation:.1?}",
        peer.num_triangles(),
        mesh.size() / 1024
    );

    let point = |rng: &mut Rng| {
        let [x, y, z] = scatter(rng, 100.0);
        [x, y * altitude / 100.0, z]
    };
    let long: Vec<_> = (0..RAYS).map(|_| [point(rng), point(rng)]).collect();
    let short: Vec<_> =
        long.iter().map(|&[from, _]| [from, sum(from, scatter(rng, 10.0))]).collect();
    let down: Vec<_> = long.iter().map(|&[[x, y, z], _]| [[x, y, z], [x, -100.0, z]]).collect();
    [("long", long), ("short", short), ("down", down)]
        .map(|(kind, rays)| compare(kind, &mesh, &peer, &rays))
}

/// How many times as fast we are, for the first hit and for any.
fn compare(kind: &str, mesh: &Mesh, peer: &TriMesh, rays: &[[Vertex; 2]]) -> [f64; 2] {
    let mut stack = Vec::new();
    let mut ours = |[from, to]: [Vertex; 2], any_hit| {
        stack.reset();
        Raycast.run(RayQuery { any_hit, ..segment(from, to) }, mesh, &mut stack, &job()).unwrap()
    };
    let ray = |ends: [Vertex; 2]| {
        let [from, to] = ends.map(Vector::from_array);
        Ray::new(from, to - from)
    };
    let theirs = |ends| peer.cast_local_ray_and_get_normal(&ray(ends), 1.0, false);

    let (mut hits, mut disputes) = (0, 0);
    for &ends in rays {
        let our = ours(ends, false).hit.map_or(2.0, |hit| hit.fraction);
        hits += usize::from(our <= 1.0);
        disputes +=
            usize::from((our - theirs(ends).map_or(2.0, |hit| hit.time_of_impact)).abs() > 1e-3);
    }
    // parry3d rounds in f32, so a ray near an edge may differ.
    assert!(disputes <= RAYS / 1000, "{disputes} answers differ");

    let [first, peer_first, any, peer_any] = [
        nanos_each(rays, |ends| ours(ends, false)),
        nanos_each(rays, theirs),
        nanos_each(rays, |ends| ours(ends, true)),
        nanos_each(rays, |ends| peer.intersects_local_ray(&ray(ends), 1.0)),
    ];
    println!(
        "  {kind:<6}{:>3}% hit   first{first:>6.0} against{peer_first:>6.0}{:>6.2}x   \
         any{any:>6.0} against{peer_any:>6.0}{:>6.2}x   {disputes} differ",
        100 * hits / RAYS,
        peer_first / first,
        peer_any / any
    );
    [peer_first / first, peer_any / any]
}
