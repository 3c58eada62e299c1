//! One octave of gradient noise, in vector code.
//!
//! Going down a column, all the work across the lattice stays the same until the next lattice row.
//! So gradients are hashed once per lattice row, and a cell costs three products and four sums.
//! Nothing is fused or approximate, so every lane rounds as scalar code does.
//!
//! Everything is inlined so that it is compiled with the instructions that the caller chose.

use fearless_simd::{f32x16, i32x16, prelude::*, u32x16};

use super::landscape::Area;

/// The side of a tile, whose sums fit the first-level cache.
pub(super) const TILE: usize = 64;
const LANES: usize = 16;

/// Heights, row by row.
#[repr(align(64))]
pub(super) struct Tile(pub(super) [[f32; TILE]; TILE]);

/// A layer of noise. Places on its lattice have 32 whole and 32 fractional bits, and wrap around,
/// so they are as exact far from the origin as near it.
pub(super) struct Octave {
    /// The place of cell (0, 0).
    pub(super) origin: [u64; 2],
    /// From one cell to the next.
    pub(super) step: u64,
    pub(super) amplitude: f32,
    pub(super) ridged: bool,
}

impl Octave {
    /// Adds the noise over `area`, which fits a tile.
    #[inline(always)]
    pub(super) fn add_to<S: Simd>(&self, simd: S, tile: &mut Tile, area: Area) {
        let columns = Axis::new(self.origin[0], area.x, self.step);
        let rows = Axis::new(self.origin[1], area.y, self.step);
        let crest = f32x16::splat(simd, self.amplitude * 0.125);
        let height = area.height.min(TILE);
        let (keys_above, keys_below) = (rows.keys(simd, 0), rows.keys(simd, 1));

        for left in (0..area.width.min(TILE)).step_by(LANES) {
            let strip = Strip::new(simd, &columns, left, self.amplitude);
            let mut below = strip.line(keys_above[0]);
            let mut y = 0;
            while y < height {
                let key = keys_above[y];
                let above = if below.key == key { below } else { strip.line(key) };
                below = strip.line(keys_below[y]);
                let value_gap = below.value - below.slope - above.value;
                let slope_gap = below.slope - above.slope;

                while y < height && keys_above[y] == key {
                    let (offset, fade) = (rows.offset[y], rows.fade[y]);
                    let noise = (above.value + above.slope * offset)
                        + (value_gap + slope_gap * offset) * fade;
                    let layer = if self.ridged { crest - noise.abs() } else { noise };
                    let sums = &mut tile.0[y][left..left + LANES];
                    (f32x16::from_slice(simd, sums) + layer).store_slice(sums);
                    y += 1;
                }
            }
        }
    }
}

/// Where a tile's columns, or its rows, fall on the lattice.
struct Axis {
    /// The lattice line at or before each.
    lattice: [u32; TILE],
    /// The distance past that line, below 1.
    offset: [f32; TILE],
    /// The weight of the next line.
    fade: [f32; TILE],
}

impl Axis {
    #[inline(always)]
    fn new(origin: u64, first: i64, step: u64) -> Self {
        let mut axis = Self { lattice: [0; TILE], offset: [0.0; TILE], fade: [0.0; TILE] };
        let mut place = origin.wrapping_add(step.wrapping_mul(first as u64));
        for i in 0..TILE {
            let t = (place as u32 >> 8) as f32 / (1 << 24) as f32;
            axis.lattice[i] = (place >> 32) as u32;
            axis.offset[i] = t;
            axis.fade[i] = t * t * t * (t * (t * 6.0 - 15.0) + 10.0);
            place = place.wrapping_add(step);
        }
        axis
    }

    /// The hashes of the lattice lines so many after each place's. No two lines share one.
    #[inline(always)]
    fn keys<S: Simd>(&self, simd: S, after: u32) -> [u32; TILE] {
        let mut keys = self.lattice;
        for lanes in keys.chunks_exact_mut(LANES) {
            mix(u32x16::from_slice(simd, lanes) + after).store_slice(lanes);
        }
        keys
    }
}

/// One vector of columns.
struct Strip<S: Simd> {
    lattice: u32x16<S>,
    offset: f32x16<S>,
    /// What the gradients to the left and to the right count for.
    weights: [f32x16<S>; 2],
}

/// The noise along a lattice row, and how it changes down from there.
#[derive(Clone, Copy)]
struct Line<S: Simd> {
    key: u32,
    value: f32x16<S>,
    slope: f32x16<S>,
}

impl<S: Simd> Strip<S> {
    #[inline(always)]
    fn new(simd: S, columns: &Axis, left: usize, amplitude: f32) -> Self {
        let lanes = left..left + LANES;
        let unit = f32x16::splat(simd, amplitude / 32768.0);
        let right = f32x16::from_slice(simd, &columns.fade[lanes.clone()]) * unit;
        Self {
            lattice: u32x16::from_slice(simd, &columns.lattice[lanes.clone()]),
            offset: f32x16::from_slice(simd, &columns.offset[lanes]),
            weights: [unit - right, right],
        }
    }

    #[inline(always)]
    fn line(&self, key: u32) -> Line<S> {
        let corners = self.lattice + key;
        let (left, right) = (gradient(corners), gradient(corners + 1));
        let [to_left, to_right] = self.weights;
        Line {
            key,
            value: left[0] * (self.offset * to_left) + right[0] * ((self.offset - 1.0) * to_right),
            slope: left[1] * to_left + right[1] * to_right,
        }
    }
}

/// The two halves of each corner's hash, as signed numbers.
#[inline(always)]
fn gradient<S: Simd>(corners: u32x16<S>) -> [f32x16<S>; 2] {
    let hash: i32x16<S> = mix(corners).bitcast();
    [(hash >> 16).to_float(), ((hash << 16) >> 16).to_float()]
}

#[inline(always)]
fn mix<S: Simd>(hash: u32x16<S>) -> u32x16<S> {
    let hash = (hash ^ (hash >> 16)) * 0x7feb_352d;
    let hash = (hash ^ (hash >> 15)) * 0x846c_a68b;
    hash ^ (hash >> 16)
}
