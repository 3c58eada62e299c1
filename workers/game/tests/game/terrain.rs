use actorpool_game::{GenerateTerrain, Grid, Map, Point, Terrain, TerrainQuery, TerrainRules};
use actorpool_worker::{Context, Error, Job, Worker};

use crate::support::{assert_governed, assert_refused, hash};

fn chunk(seed: u64, width: u32, height: u32) -> TerrainQuery {
    TerrainQuery {
        seed,
        width,
        height,
        grid: Some(TerrainRules::default()),
        ..TerrainQuery::default()
    }
}

fn generate(query: TerrainQuery) -> Result<Terrain, Error> {
    GenerateTerrain.run(query, &(), &mut (), &Job::unlimited())
}

fn heights_and_cells(query: TerrainQuery) -> (Vec<f32>, Vec<u8>) {
    let terrain = generate(query).unwrap();
    (terrain.heights, terrain.grid.unwrap().cells)
}

const HILLY: TerrainRules =
    TerrainRules { water_level: Some(-0.2), max_slope: Some(0.03), max_cost: Some(9) };

#[test]
fn what_a_seed_gives_never_changes() {
    let far = TerrainQuery {
        x: -1 << 60,
        y: 987_654_321_987,
        scale: Some(100),
        octaves: Some(8),
        persistence: Some(0.6),
        grid: Some(HILLY),
        ..chunk(u64::MAX, 100, 70)
    };
    let hashes = [chunk(1, 64, 64), TerrainQuery { ridged: true, ..chunk(2, 64, 64) }, far]
        .map(heights_and_cells)
        .map(|(heights, cells)| {
            (hash(heights.into_iter().flat_map(f32::to_le_bytes)), hash(cells))
        });
    assert_eq!(
        hashes,
        [
            (0x350d_ba91_6bb4_fbbb, 0x4a37_fe14_c630_3ee9),
            (0xdd8d_a254_3dc0_d011, 0x5dec_1a64_ee4c_9310),
            (0xeb7d_8380_073a_11d0, 0x45cb_3c31_a74d_8302)
        ]
    );
}

#[test]
fn chunks_and_their_grids_join_exactly_anywhere() {
    for corner in [0, -50, 1 << 24, -1 << 31, 1 << 53, i64::MAX - 50, i64::MIN] {
        for ridged in [false, true] {
            let at = |x: i64, y: i64, width, height| {
                let (x, y) = (corner.wrapping_add(x), corner.wrapping_add(y));
                heights_and_cells(TerrainQuery {
                    x,
                    y,
                    ridged,
                    grid: Some(HILLY),
                    ..chunk(3, width, height)
                })
            };
            let (heights, cells) = at(0, 0, 140, 100);
            for (x, y, width, height) in [(0, 0, 37, 100), (37, 0, 103, 71), (37, 71, 1, 1)] {
                let places = (y..y + height).flat_map(|y| (x..x + width).map(move |x| y * 140 + x));
                let expected = places.map(|place| (heights[place], cells[place])).unzip();
                assert_eq!(at(x as i64, y as i64, width as u32, height as u32), expected);
            }
        }
    }
}

#[test]
fn the_land_is_as_smooth_and_varied_far_from_the_origin_as_near_it() {
    for corner in [0, 1 << 40, i64::MAX - 100] {
        let query = TerrainQuery { x: corner, y: corner, grid: None, ..chunk(4, 256, 256) };
        let heights = generate(query).unwrap().heights;
        let steps =
            heights.chunks(256).flat_map(|row| row.windows(2)).map(|pair| pair[1] - pair[0]);
        assert!(steps.clone().all(|step| step.abs() < 0.12));
        assert!(steps.filter(|&step| step == 0.0).count() < 10);
        assert!(heights.iter().all(|height| height.abs() < 1.0));
        assert!(heights.iter().any(|&h| h > 0.25) && heights.iter().any(|&h| h < -0.25));
    }
}

#[test]
fn cells_follow_the_stated_thresholds_and_only_cliffs_block_sight() {
    let terrain = generate(TerrainQuery { grid: Some(HILLY), ..chunk(5, 200, 200) }).unwrap();
    let (heights, Grid { cells, opaque, .. }) = (terrain.heights, terrain.grid.unwrap());
    assert_eq!(
        heights,
        generate(TerrainQuery { grid: None, ..chunk(5, 200, 200) }).unwrap().heights
    );
    for at in (1..199).flat_map(|y| (1..199).map(move |x| y * 200 + x)) {
        let drops = [at - 1, at + 1, at - 200, at + 200].map(|i| (heights[i] - heights[at]).abs());
        let slope = drops.into_iter().fold(0.0, f32::max);
        let wall = heights[at] < -0.2 || slope > 0.03;
        assert_eq!(cells[at], if wall { 0 } else { 1 + (slope / 0.03 * 8.0).floor() as u8 });
        assert_eq!(opaque[at], u8::from(wall && heights[at] >= -0.2));
    }
    assert!((0..=8).all(|cost| cells.contains(&cost)) && opaque.contains(&1));
}

#[test]
fn the_default_grid_is_a_uniform_map_that_is_mostly_one_region() {
    for ridged in [false, true] {
        let grid = generate(TerrainQuery { ridged, ..chunk(1, 256, 256) }).unwrap().grid.unwrap();
        assert!(grid.cells.iter().all(|&cost| cost <= 1));
        let map = Map::prepare(grid, &Job::unlimited()).unwrap();
        let points = || (0..256).map(|i| Point { x: i % 16 * 16, y: i / 16 * 16 });
        let largest = points().map(|a| points().filter(|&b| map.connected(a, b)).count()).max();
        assert!((128..250).contains(&largest.unwrap()), "{largest:?} of 256 are connected");
    }
}

#[test]
fn bad_queries_are_refused_by_field() {
    let good = chunk(1, 8, 8);
    let rules = |rules| TerrainQuery { grid: Some(rules), ..good };
    for (query, expected) in [
        (chunk(1, 0, 8), "width is 0; it must be from 1 to 2048"),
        (chunk(1, 8, 2049), "height is 2049"),
        (TerrainQuery { scale: Some(0), ..good }, "scale is 0"),
        (TerrainQuery { octaves: Some(17), ..good }, "octaves is 17"),
        (TerrainQuery { persistence: Some(f32::NAN), ..good }, "persistence is NaN"),
        (
            rules(TerrainRules { water_level: Some(f32::INFINITY), ..HILLY }),
            "grid.water_level is inf",
        ),
        (rules(TerrainRules { max_slope: Some(0.0), ..HILLY }), "grid.max_slope is 0"),
        (rules(TerrainRules { max_cost: Some(256), ..HILLY }), "grid.max_cost is 256"),
    ] {
        assert_refused(generate(query), expected);
    }
}

#[test]
fn a_large_chunk_can_be_stopped_and_reserves_its_memory() {
    assert_governed(100, 6 * 2048 * 200, |job| {
        GenerateTerrain.run(chunk(1, 2048, 200), &(), &mut (), job)
    });
}
