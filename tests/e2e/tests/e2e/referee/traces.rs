//! The Referee and CheckMoves judge the same seeded matches.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;

const SIDE: u32 = 12;
const PLAYERS: usize = 6;
/// Longer than the lag and the gap, within which the Referee is the more lenient.
const PAUSE: u64 = 701;

/// A player, and what CheckMoves last said of them.
struct Walker {
    name: String,
    cheats: bool,
    state: Option<MoveState>,
}

/// The map as the game has it.
struct World {
    grid: Grid,
    context_id: String,
    now: u64,
}

impl World {
    fn is_open(&self, x: f64, y: f64) -> bool {
        [x, y].iter().all(|at| (0.0..SIDE.into()).contains(at))
            && self.grid.cells[(y as u32 * SIDE + x as u32) as usize] > 0
    }

    async fn rebuild(&mut self, rig: &Rig, rng: &mut Rng) -> MapChange {
        let mut edit = || {
            let (x, y, cost) = (rng.u32(..SIDE), rng.u32(..SIDE), rng.u32(..3));
            self.grid.cells[(y * SIDE + x) as usize] = cost as u8;
            GridEdit { x, y, cost, opaque: None }
        };
        let patch = GridEdits { edits: (0..8).map(|_| edit()).collect() };
        self.context_id = rig.patch("CheckMoves", &self.context_id, patch.clone()).await.unwrap();
        let change = MapChange { time_millis: Some(self.now), ..Default::default() };
        self.now += PAUSE;
        if rng.bool() {
            MapChange { patch: Some(patch), ..change }
        } else {
            MapChange { context_id: self.context_id.clone(), ..change }
        }
    }
}

impl Walker {
    /// Goes on from the last good sample for so many steps of 50 ms.
    fn trace(&self, world: &World, steps: u64, rng: &mut Rng) -> Vec<MoveSample> {
        let mut here = self.state.map(|state| state.last.unwrap()).map(|last| (last.x, last.y));
        let mut samples = Vec::new();
        while (samples.len() as u64) < steps {
            let time_millis = world.now + 50 * samples.len() as u64 + rng.u64(..50);
            let from = here.filter(|_| !samples.is_empty() || rng.u8(..20) > 0);
            let (x, y) = match from {
                None => (f64::from(SIDE) * rng.f64(), f64::from(SIDE) * rng.f64()),
                Some((x, y)) => {
                    let stride = if self.cheats { 3.0 * rng.f64() } else { 0.45 };
                    let by = stride * (2.0 * rng.f64() - 1.0);
                    let to = if rng.bool() { (x + by, y) } else { (x, y + by) };
                    if world.is_open(to.0, to.1) || self.cheats { to } else { (x, y) }
                }
            };
            if from.is_some() || world.is_open(x, y) {
                samples.push(MoveSample { x, y, time_millis, teleport_granted: from.is_none() });
                here = Some((x, y));
            }
        }
        samples
    }
}

#[tokio::test]
async fn verdicts_equal_those_of_check_moves_however_a_match_is_split_into_ticks() {
    let rig = Rig::start(2).await;
    let mut seen = BTreeSet::new();
    for seed in 0..8 {
        let rng = &mut Rng::with_seed(seed);
        let cells = (0..SIDE * SIDE).map(|_| (rng.f64() > 0.25).into()).collect();
        let grid = Grid { width: SIDE, height: SIDE, cells, ..Grid::default() };
        let game = Match::spawn(&rig, &seed.to_string(), PROPS, &grid).await.unwrap();
        let mut world = World { grid, context_id: game.first_map.clone(), now: 0 };
        let walker = |i| Walker { name: format!("p{i}"), cheats: i % 2 == 1, state: None };
        let mut walkers: Vec<_> = (0..PLAYERS).map(walker).collect();

        for round in 0..20 {
            let mut change = None;
            if round % 4 == 3 {
                change = Some(world.rebuild(&rig, rng).await);
            }
            let steps = rng.u64(1..20);
            let traces: Vec<_> = walkers.iter().map(|it| it.trace(&world, steps, rng)).collect();
            world.now += 50 * steps;

            let verdicts = in_pieces(&game, change, &walkers, &traces, rng).await;
            for ((walker, samples), verdict) in walkers.iter_mut().zip(traces).zip(verdicts) {
                let query = MoveQuery { rules: Some(RULES), state: walker.state, samples };
                let whole = job("CheckMoves", query).on(&world.context_id);
                let expected: MoveVerdict = rig.output(whole).await.unwrap();
                assert_eq!(verdict, expected, "seed {seed}, round {round}, {}", walker.name);
                assert!(walker.cheats || verdict.valid(), "{verdict:?}");
                seen.extend(verdict.violation.map(|violation| violation.fault()));
                walker.state = expected.state;
            }
            assert_eq!(game.change(None).await, world.context_id);
        }
    }
    assert_eq!(seen.len(), 5, "every fault must occur, but only these did: {seen:?}");
}

/// Sends the traces in random pieces and order, each up to its first bad sample, and joins the
/// verdicts on each.
async fn in_pieces(
    game: &Match,
    mut change: Option<MapChange>,
    walkers: &[Walker],
    traces: &[Vec<MoveSample>],
    rng: &mut Rng,
) -> [MoveVerdict; PLAYERS] {
    let (mut verdicts, mut sent) = ([MoveVerdict::default(); PLAYERS], [0; PLAYERS]);
    let mut waiting: Vec<_> = (0..PLAYERS).collect();
    while !waiting.is_empty() {
        rng.shuffle(&mut waiting);
        let chosen = &waiting[..rng.usize(1..=waiting.len())];
        let pieces = chosen.iter().map(|&i| PlayerMoves {
            player: walkers[i].name.clone(),
            samples: traces[i][sent[i]..].iter().take(rng.usize(..8)).copied().collect(),
            max_speed: None,
        });
        let tick = RefereeTick { change: change.take(), ..tick(pieces) };
        let ruling = game.ask(tick.clone()).await.unwrap();
        assert_eq!(ruling.verdicts.len(), chosen.len());
        for ((&i, piece), verdict) in chosen.iter().zip(tick.players).zip(ruling.verdicts) {
            let PlayerVerdict { player, valid, violations, state, .. } = verdict;
            assert!(player == piece.player && violations.len() <= 1);
            let violation = violations
                .first()
                .map(|&it| MoveViolation { index: it.index + sent[i] as u32, ..it });
            verdicts[i] = MoveVerdict { valid, violation, state };
            sent[i] += piece.samples.len();
        }
        waiting.retain(|&i| sent[i] < traces[i].len() && verdicts[i].violation.is_none());
    }
    verdicts
}
