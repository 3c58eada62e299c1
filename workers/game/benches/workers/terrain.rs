//! Times GenerateTerrain against `fastnoise-lite` and the grid mode of `quick-noise` on one thread.
//! Each makes a new vector of Perlin noise with the same size, frequency and octaves.

use std::hint::black_box;

use actorpool_game::{GenerateTerrain, Terrain, TerrainQuery, TerrainRules};
use actorpool_worker::{Job, Worker, prost::Message};
use fastnoise_lite::{FastNoiseLite, FractalType, NoiseType};
use quick_noise::{Fbm, Grid, Perlin, Ridged, simd::dispatch_simd};

use crate::{
    report,
    timing::{best, job, watched},
};

const PEERS_AND_TARGETS: [(&str, f64); 2] = [("fastnoise-lite", 20.0), ("quick-noise", 1.0)];

pub(crate) fn table() {
    println!("Times are in µs.");
    println!("`grid` also makes a Grid, and `encode` is protobuf's time for the heights.");
    println!(
        "{:<32}{:>9}{:>11}{:>8}{:>9}{:>7}{:>9}{:>9}",
        "chunk", "ours", "fastnoise", "ratio", "quick", "ratio", "grid", "encode"
    );
    let ratios = [
        (16, 48, 5, false),
        (32, 48, 5, false),
        (64, 48, 5, false),
        (65, 48, 5, false),
        (256, 48, 5, false),
        (256, 48, 5, true),
        (300, 500, 8, false),
        (512, 8, 3, false),
        (1024, 100, 3, false),
        (1024, 200, 6, true),
    ]
    .map(|(side, scale, octaves, ridged)| {
        let (scale, octaves) = (Some(scale), Some(octaves));
        measure(TerrainQuery {
            seed: 1,
            width: side,
            height: side,
            scale,
            octaves,
            ridged,
            ..TerrainQuery::default()
        })
    });
    for (index, (peer, target)) in PEERS_AND_TARGETS.into_iter().enumerate() {
        report::print_mean(peer, ratios.map(|pair| pair[index]), target);
    }
    let (width, height, grid) = (2048, 2048, Some(TerrainRules::default()));
    let largest =
        TerrainQuery { width, height, octaves: Some(16), grid, ..TerrainQuery::default() };
    println!("The largest chunk takes {}", watched(|job| ours(largest, job)).1);
}

/// Prints a row, and returns how many times as fast we are as each peer.
fn measure(query: TerrainQuery) -> [f64; 2] {
    let terrain = ours(query, &job());
    for heights in [&terrain.heights, &fastnoise(query), &quick(query)] {
        assert_eq!(heights.len(), (query.width * query.height) as usize);
        assert!(heights.iter().all(|h| h.is_finite()) && heights.iter().any(|&h| h != heights[0]));
    }
    let gridded = TerrainQuery { grid: Some(TerrainRules::default()), ..query };
    let [ours, fastnoise, quick, grid, encode] = [
        best(|| ours(black_box(query), &job())),
        best(|| fastnoise(black_box(query))),
        best(|| quick(black_box(query))),
        best(|| ours(black_box(gridded), &job())),
        best(|| terrain.encode_to_vec()),
    ]
    .map(|seconds| seconds * 1e6);
    let kind = if query.ridged { "ridged" } else { "fractal" };
    let name = format!("{}², scale {}, {} {kind}", query.width, query.scale(), query.octaves());
    println!(
        "{name:<32}{ours:>9.2}{fastnoise:>11.1}{:>7.1}x{quick:>9.2}{:>6.2}x{grid:>9.1}{encode:>9.1}",
        fastnoise / ours,
        quick / ours
    );
    [fastnoise / ours, quick / ours]
}

fn ours(query: TerrainQuery, job: &Job) -> Terrain {
    GenerateTerrain.run(query, &(), &mut (), job).unwrap()
}

fn fastnoise(query: TerrainQuery) -> Vec<f32> {
    let mut noise = FastNoiseLite::with_seed(query.seed as i32);
    noise.set_noise_type(Some(NoiseType::Perlin));
    noise.set_fractal_type(Some(if query.ridged { FractalType::Ridged } else { FractalType::FBm }));
    noise.set_fractal_octaves(Some(query.octaves() as i32));
    noise.set_frequency(Some(1.0 / query.scale() as f32));
    let mut heights = Vec::with_capacity((query.width * query.height) as usize);
    for y in 0..query.height {
        heights.extend((0..query.width).map(|x| noise.get_noise_2d(x as f32, y as f32)));
    }
    heights
}

#[dispatch_simd(A)]
fn quick(query: TerrainQuery) -> Vec<f32> {
    let grid =
        Grid::<2, A>::new(query.width as usize, query.height as usize).seed(query.seed as i64);
    let (octaves, frequency) = (query.octaves() as usize, 1.0 / query.scale() as f32);
    if query.ridged {
        grid.builder::<Ridged, Perlin>().octaves(octaves).frequency(frequency).build()
    } else {
        grid.builder::<Fbm, Perlin>().octaves(octaves).frequency(frequency).build()
    }
}
