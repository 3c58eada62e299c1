use std::array::from_fn;

use actorpool_game::{Mesh, RayHit, RayQuery, RayResult, Raycast, TriangleMesh, Vector3};
use actorpool_worker::{Context, Error, Job, Worker, prost::Message};
use fastrand::Rng;

use crate::support::{
    assert_governed, assert_refused, hash,
    meshes::{Vertex, ball, scatter, segment, sheet, soup, sum},
};

fn prepare(source: &TriangleMesh) -> Result<Mesh, Error> {
    Mesh::prepare(source.clone(), &Job::unlimited())
}

fn cast(mesh: &Mesh, query: RayQuery) -> Result<RayResult, Error> {
    Raycast.run(query, mesh, &mut Vec::new(), &Job::unlimited())
}

/// Also checks that the two kinds of query agree.
fn first_hit(mesh: &Mesh, from: Vertex, to: Vertex) -> Option<RayHit> {
    let first = cast(mesh, segment(from, to)).unwrap();
    let any = cast(mesh, RayQuery { any_hit: true, ..segment(from, to) }).unwrap();
    assert_eq!(first.clear, Some(first.hit.is_none()));
    assert_eq!(any, RayResult { hit: None, ..first });
    first.hit
}

fn triangles(mesh: &TriangleMesh) -> Vec<[Vertex; 3]> {
    let vertices = mesh.vertices.as_chunks().0;
    mesh.indices.as_chunks().0.iter().map(|face| face.map(|at| vertices[at as usize])).collect()
}

/// Solves from + t (to - from) = a + u (b - a) + v (c - a) by Cramer's rule, in f64.
fn solve([a, b, c]: [Vertex; 3], from: Vertex, to: Vertex) -> Option<f64> {
    let [back, ab, ac, start] = [(from, to), (b, a), (c, a), (from, a)]
        .map(|(p, q)| from_fn(|i| f64::from(p[i]) - f64::from(q[i])));
    let det = |p: [f64; 3], q: [f64; 3], r: [f64; 3]| -> f64 {
        (0..3)
            .map(|i| p[i] * (q[(i + 1) % 3] * r[(i + 2) % 3] - q[(i + 2) % 3] * r[(i + 1) % 3]))
            .sum()
    };
    let whole = det(back, ab, ac);
    let [t, u, v] = [det(start, ab, ac), det(back, start, ac), det(back, ab, start)];
    let inside = u / whole >= 0.0 && v / whole >= 0.0 && (u + v) / whole <= 1.0;
    (inside && (0.0..=1.0).contains(&(t / whole))).then_some(t / whole)
}

/// The least fraction, and then the lowest triangle.
fn earliest(fractions: impl Iterator<Item = Option<f32>>) -> Option<(f32, u32)> {
    let hits = fractions.zip(0..).filter_map(|(fraction, number)| Some((fraction?, number)));
    hits.min_by(|a, b| a.partial_cmp(b).unwrap())
}

#[test]
fn the_first_hit_is_that_of_testing_every_triangle_in_f64() {
    let rng = &mut Rng::with_seed(1);
    let mut sources = Vec::from([1, 2, 8, 9, 65, 3000].map(|count| soup(count, rng)));
    sources.push(ball(30, [0.0; 3], 70.0));
    let mut hits = 0;
    for source in sources {
        let (mesh, triangles) = (prepare(&source).unwrap(), triangles(&source));
        for _ in 0..500 {
            let (from, to) = (scatter(rng, 100.0), scatter(rng, 100.0));
            let expected = earliest(triangles.iter().map(|&t| Some(solve(t, from, to)? as f32)));
            let hit = first_hit(&mesh, from, to);
            assert_eq!(hit.map(|hit| hit.triangle), expected.map(|(_, number)| number));
            if let Some((hit, (fraction, _))) = hit.zip(expected) {
                assert!((hit.fraction - fraction).abs() < 1e-6);
                hits += 1;
            }
        }
    }
    assert!(hits > 500, "{hits}");
}

/// On whole numbers the oracle is exact, and many rays touch edges, corners and boxes' faces.
#[test]
fn touches_and_ties_on_a_lattice_are_exact() {
    let mut rng = Rng::with_seed(2);
    let mut point = |reach: i8| [(); 3].map(|()| f32::from(rng.i8(-reach..=reach)));
    let mut triangle = |_| {
        let corner = point(4);
        [corner, sum(corner, point(1)), sum(corner, point(1))]
    };
    let vertices = (0..400).flat_map(&mut triangle).flatten().collect();
    let source = TriangleMesh { vertices, indices: (0..1200).collect() };
    let (mesh, triangles) = (prepare(&source).unwrap(), triangles(&source));
    for _ in 0..5000 {
        let from = point(4);
        let to = sum(from, point(3));
        let expected = earliest(triangles.iter().map(|&t| Some(solve(t, from, to)? as f32)));
        let hit = first_hit(&mesh, from, to).map(|hit| (hit.fraction, hit.triangle));
        assert_eq!(hit, expected, "{from:?} to {to:?}");
    }
}

#[test]
fn no_ray_leaves_a_closed_mesh_by_a_shared_edge_or_vertex() {
    let rng = &mut Rng::with_seed(3);
    for (offset, radius) in [(0.0, 1.0), (1e5, 30.0), (0.0, 1e-30), (1e8, 1e8)] {
        let centre = [offset, -offset, offset];
        let source = ball(14, centre, radius);
        let mesh = prepare(&source).unwrap();
        for [a, b, _] in triangles(&source) {
            for along in [0.0, 0.5, rng.f32()] {
                let aim: Vertex = from_fn(|i| a[i] + (b[i] - a[i]) * along);
                for from in [centre, sum(centre, scatter(rng, radius / 4.0))] {
                    let to = from_fn(|i| aim[i] + (aim[i] - from[i]));
                    assert!(first_hit(&mesh, from, to).is_some(), "{from:?} to {to:?}");
                }
            }
            assert!(first_hit(&mesh, centre, a).is_some(), "ending at {a:?}");
        }
    }
}

#[test]
fn the_answer_does_not_depend_on_the_tree() {
    let rng = &mut Rng::with_seed(4);
    // Nearly one plane, so that a ray between two of its vertices grazes many triangles.
    let source =
        sheet(12, |x, z| [x as f32 * 0.1, x as f32 * 0.03 + z as f32 * 0.07, z as f32 * 0.1]);
    let triangles = triangles(&source);
    let alone = |corners: &[Vertex; 3]| {
        prepare(&TriangleMesh { vertices: corners.concat(), indices: vec![0, 1, 2] }).unwrap()
    };
    let (mesh, singles) = (prepare(&source).unwrap(), Vec::from_iter(triangles.iter().map(alone)));
    for _ in 0..1000 {
        let [a, b] = [(); 2].map(|()| rng.choice(&triangles).unwrap()[0]);
        let from = if rng.bool() { b } else { scatter(rng, 2.0) };
        let (from, to) = (from_fn(|i| 2.0 * from[i] - a[i]), from_fn(|i| 2.0 * a[i] - from[i]));
        let fractions = singles.iter().map(|single| Some(first_hit(single, from, to)?.fraction));
        let hit = first_hit(&mesh, from, to).map(|hit| (hit.fraction, hit.triangle));
        assert_eq!(hit, earliest(fractions));
    }
}

#[test]
fn every_cpu_gives_the_same_bytes() {
    let rng = &mut Rng::with_seed(5);
    let mesh = prepare(&sheet(30, |x, z| [x as f32 - 15.0, rng.f32(), z as f32 - 15.0])).unwrap();
    let rays = (0..1000).map(|_| segment(scatter(rng, 15.0), scatter(rng, 15.0)));
    assert_eq!(
        hash(rays.flat_map(|ray| cast(&mesh, ray).unwrap().encode_to_vec())),
        0xc566_67f5_8ac6_f78a
    );
}

#[test]
fn a_hit_is_described_from_the_side_that_the_ray_comes_from() {
    let floor = prepare(&sheet(1, |x, z| [x as f32 * 10.0, 0.0, z as f32 * 10.0])).unwrap();
    for side in [1.0, -1.0] {
        let expected = RayHit {
            triangle: 1,
            fraction: 0.25,
            distance: 2.5,
            point: Some(Vector3 { x: 3.5, y: 0.0, z: 9.0 }),
            normal: Some(Vector3 { x: 0.0, y: side, z: 0.0 }),
        };
        assert_eq!(
            first_hit(&floor, [2.0, 2.0 * side, 9.0], [8.0, -6.0 * side, 9.0]),
            Some(expected)
        );
    }
}

#[test]
fn bad_meshes_and_rays_are_refused_by_field() {
    let mesh = |vertices: &[f32], indices: &[u32]| {
        prepare(&TriangleMesh { vertices: vertices.into(), indices: indices.into() })
    };
    assert_refused(mesh(&[0.0; 9], &[]), "the length of indices is 0");
    assert_refused(mesh(&[0.0; 9], &vec![0; 6_000_003]), "from 3 to 6000000");
    assert_refused(mesh(&[0.0; 8], &[0; 3]), "vertices is 8; it must be a multiple of 3");
    assert_refused(mesh(&[0.0; 9], &[0, 1, 3]), "indices[2] is 3; it must be from 0 to 2");
    assert_refused(mesh(&[0.0, f32::NAN, 0.0], &[0; 3]), "vertices[1] is NaN");
    assert_refused(mesh(&[0.0, 0.0, 2e9], &[0; 3]), "vertices[2] is 2000000000");

    let mesh = mesh(&[0.0; 3], &[0; 3]).unwrap();
    assert_refused(cast(&mesh, RayQuery::default()), "from is missing");
    assert_refused(cast(&mesh, segment([0.0; 3], [0.0, f32::INFINITY, 0.0])), "to.y is inf");
}

#[test]
fn preparation_and_a_ray_through_a_pile_of_triangles_can_be_stopped() {
    let pile = TriangleMesh {
        vertices: vec![0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0],
        indices: [0, 1, 2].repeat(50_000),
    };
    let (mesh, ray) = (prepare(&pile).unwrap(), segment([0.2, 0.2, 1.0], [0.2, 0.2, -1.0]));
    assert_governed(1000, mesh.size(), |job| Mesh::prepare(pile.clone(), job));
    assert_governed(100, 0, |job| Raycast.run(ray, &mesh, &mut Vec::new(), job));
    assert_eq!(cast(&mesh, ray).unwrap().hit.unwrap().triangle, 0);
}

#[test]
fn a_very_long_segment_still_lands_on_the_surface() {
    let vertices = vec![-9.0, 0.0, -9.0, 9.0, 0.0, -9.0, 0.0, 0.0, 9.0];
    let floor = prepare(&TriangleMesh { vertices, indices: vec![0, 1, 2] }).unwrap();
    let hit = first_hit(&floor, [0.0, 1e9, 0.0], [0.0, -7.0, 0.0]).unwrap();
    assert!(hit.point.unwrap().y.abs() < 1e-6, "{hit:?}");
}
