//! The manual's formulas, one cell at a time, and the test that holds the vector code to them.

use actorpool_worker::Job;
use fastrand::Rng;
use fearless_simd::Level;

use super::landscape::{Area, Landscape};
use crate::{TerrainQuery, seed::Words};

fn height(query: &TerrainQuery, x: i64, y: i64) -> f32 {
    let mut strengths = vec![1.0];
    for k in 1..query.octaves() as usize {
        strengths.push(strengths[k - 1] * query.persistence());
    }
    let total: f32 = strengths.iter().sum();
    let mut words = Words::new(query.seed, 0, "terrain");
    let mut height = 0.0;
    for (k, strength) in strengths.iter().enumerate() {
        let step = ((1 << 32) / u64::from(query.scale())) << k;
        let places = [x, y].map(|cell| words.word().wrapping_add(step.wrapping_mul(cell as u64)));
        let amplitude = strength / total;
        let noise = noise(places, amplitude);
        height += if query.ridged { amplitude * 0.125 - noise.abs() } else { noise };
    }
    height
}

fn noise(places: [u64; 2], amplitude: f32) -> f32 {
    let [i, j] = places.map(|place| (place >> 32) as u32);
    let [s, t] = places.map(|place| ((place >> 8) & 0xff_ffff) as f32 / 16_777_216.0);
    let fade = |t: f32| t * t * t * (t * (t * 6.0 - 15.0) + 10.0);
    let unit = amplitude / 32768.0;
    let right = fade(s) * unit;
    let left = unit - right;
    let [(a0, b0), (a1, b1)] = [j, j.wrapping_add(1)].map(|j| {
        let [(gx0, gy0), (gx1, gy1)] = [i, i.wrapping_add(1)].map(|i| {
            let hash = mix(i.wrapping_add(mix(j)));
            (f32::from((hash >> 16) as i16), f32::from(hash as i16))
        });
        (gx0 * (s * left) + gx1 * ((s - 1.0) * right), gy0 * left + gy1 * right)
    });
    (a0 + b0 * t) + ((a1 - b1 - a0) + (b1 - b0) * t) * fade(t)
}

fn mix(mut hash: u32) -> u32 {
    hash = (hash ^ (hash >> 16)).wrapping_mul(0x7feb_352d);
    hash = (hash ^ (hash >> 15)).wrapping_mul(0x846c_a68b);
    hash ^ (hash >> 16)
}

/// Every set of vector instructions that this CPU has.
fn levels() -> Vec<Level> {
    let best = Level::new();
    let mut levels = vec![Level::baseline(), best];
    #[cfg(target_arch = "x86_64")]
    levels.extend(
        best.as_sse4_2().map(Level::Sse4_2).into_iter().chain(best.as_avx2().map(Level::Avx2)),
    );
    levels
}

#[test]
fn every_vector_width_gives_the_bits_of_the_scalar_formulas() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..40 {
        let query = TerrainQuery {
            seed: rng.u64(..),
            scale: Some(2 + (rng.u32(..999_999) >> rng.u32(..20))),
            octaves: Some(rng.u32(1..=16)),
            persistence: Some(rng.f32().max(0.01)),
            ridged: rng.bool(),
            ..TerrainQuery::default()
        };
        let [x, y] = [(); 2].map(|()| rng.i64(..) >> rng.u32(1..64));
        let area = Area { x, y, width: rng.usize(1..100), height: rng.usize(1..100) };
        let expected: Vec<_> = (y..y + area.height as i64)
            .flat_map(|y| (x..x + area.width as i64).map(move |x| (x, y)))
            .map(|(x, y)| height(&query, x, y).to_bits())
            .collect();

        let landscape = Landscape::new(&query).unwrap();
        for level in levels() {
            let heights = landscape.heights(area, level, &Job::unlimited()).unwrap();
            let bits = heights.iter().map(|height| height.to_bits());
            assert!(bits.eq(expected.iter().copied()), "{level:?} at ({x}, {y}) of {query:?}");
        }
    }
}
