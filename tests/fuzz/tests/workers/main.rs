//! Fuzzes the built-in workers and actors as a server calls them: bytes in, bytes out.

mod actors;
mod contexts;
mod inputs;
mod jobs;
mod warden;

use actorpool_fuzz::{Choices, check};
use actorpool_game::{Grid, Map, Point};
use actorpool_worker::Registry;
use prost::Message;

use self::jobs::Subject;

/// How seldom a payload is damaged. One case has many, and most should reach the work itself.
const DAMAGE: u32 = 24;

fn registry() -> Registry {
    actorpool_diagnostics::register(actorpool_game::registry())
}

fn encoded(message: impl Message, choices: &mut Choices) -> Vec<u8> {
    choices.damage(message.encode_to_vec(), DAMAGE)
}

/// Every worker has a target below, and every actor one in [`actors`].
#[test]
fn nothing_is_left_out() {
    let (workers, kinds, _) = registry().into_parts();
    let names = workers.into_iter().map(|it| it.name).chain(kinds.into_iter().map(|it| it.name));
    let targets = [include_str!("main.rs"), include_str!("actors.rs")].concat();
    for name in names {
        assert!(targets.contains(&format!("{name:?}")), "{name} is not fuzzed");
    }
}

#[test]
fn fuzz_paths() {
    check(500, |choices| on_maps("FindPath", inputs::path, choices));
}

#[test]
fn fuzz_flow() {
    check(300, |choices| on_maps("FlowField", inputs::flow, choices));
}

#[test]
fn fuzz_sight() {
    check(1000, |choices| match choices.below(3) {
        0 => on_maps("LineOfSight", inputs::sight, choices),
        1 => on_maps("FieldOfView", inputs::view, choices),
        _ => on_maps("ScoreCover", inputs::cover, choices),
    });
}

#[test]
fn fuzz_moves() {
    check(500, |choices| on_maps("CheckMoves", inputs::moves, choices));
}

#[test]
fn fuzz_rays() {
    check(1000, |choices| {
        let subject = Subject::new("Raycast");
        let mesh = subject.prepare(&encoded(contexts::mesh(choices), choices));
        mesh.is_some_and(|mesh| subject.run_some(&*mesh, inputs::ray, choices))
    });
}

#[test]
fn fuzz_loot() {
    check(2000, |choices| {
        let subject = Subject::new("RollLoot");
        let tables = subject.prepare(&encoded(contexts::loot(choices), choices));
        tables.is_some_and(|tables| subject.run_some(&*tables, inputs::roll, choices))
    });
}

#[test]
fn fuzz_without_context() {
    check(500, |choices| match choices.below(3) {
        0 => Subject::new("GenerateTerrain").run(&(), inputs::terrain, choices),
        1 => Subject::new("CountPrimes").run(&(), inputs::primes, choices),
        _ => Subject::new("Probe").run(&(), inputs::probe, choices),
    });
}

/// Rows that are accepted give the map that the manual's table of symbols describes.
#[test]
fn fuzz_rows() {
    check(3000, |choices| {
        let source = encoded(contexts::rows(choices), choices);
        let Some(map) = Subject::new("LineOfSight").prepare(&source) else { return false };
        let (map, grid) = (map.downcast_ref::<Map>().unwrap(), Grid::decode(&*source).unwrap());
        for (y, row) in (0..).zip(&grid.rows) {
            let row = row.trim_start_matches('\u{feff}').trim_ascii_end();
            assert_eq!(row.len() as u32, if y < map.height() { map.width() } else { 0 });
            for (x, symbol) in (0..).zip(row.chars()) {
                let cost = match symbol {
                    '#' | '~' => None,
                    '.' | '*' => Some(1),
                    digit => Some(digit.to_digit(10).unwrap() as u8),
                };
                assert_eq!(map.cost(Point { x, y }), cost);
                let is_opaque = matches!(symbol, '#' | '*');
                assert!(!grid.opaque.is_empty() || map.is_opaque(Point { x, y }) == is_opaque);
            }
        }
        true
    });
}

/// Runs jobs on a map, on a patch of it, and now and then on a second map with the same scratch.
fn on_maps(worker: &str, input: fn(&mut Choices, &Map) -> Vec<u8>, choices: &mut Choices) -> bool {
    let indexed = if matches!(worker, "FindPath" | "CheckMoves") { 3 } else { 128 };
    let (subject, mut accepted) = (Subject::new(worker), false);
    for _ in 0..=u8::from(choices.one_in(4)) {
        let mut context = subject.prepare(&encoded(contexts::grid(choices, indexed), choices));
        while let Some(current) = context.take() {
            let map = current.downcast_ref().unwrap();
            accepted |= subject.run_some(&*current, |choices| input(choices, map), choices);
            if choices.one_in(4) {
                context =
                    subject.patch(&*current, &encoded(contexts::edits(choices, map), choices));
            }
        }
    }
    accepted
}
