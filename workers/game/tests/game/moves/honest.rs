use super::{
    reference::{Floor, distance},
    *,
};

/// A walk at full speed that hugs walls and grazes corners. Its samples are `gap` ms apart on
/// average, and each is delayed by up to the whole allowance.
fn walk(map: &Map, rules: MoveRules, gap: f64, rng: &mut Rng) -> Vec<MoveSample> {
    let floor = Floor::of(map);
    let (mut here, mut now, mut due) = (floor.anywhere(rng), 0.0, 0.0);
    let mut samples: Vec<MoveSample> = Vec::new();
    while samples.len() < 100 {
        let next = floor.anywhere(rng);
        if !floor.is_clear(here, next) {
            continue;
        }
        let duration = distance(here, next) / rules.max_speed * 1000.0;
        while due < now + duration {
            let [x, y] = [0, 1].map(|i| here[i] + (next[i] - here[i]) * (due - now) / duration);
            let delay =
                rng.choice([0.0, rng.clone().f64(), 1.0]).unwrap() * f64::from(rules.lag_millis);
            let before = samples.last().map_or(0, |sample| sample.time_millis);
            samples.push(sample(x, y, before.max((due + delay) as u64)));
            due += 2.0 * gap * rng.f64();
        }
        (here, now) = (next, now + duration);
    }
    samples
}

#[test]
fn honest_walks_with_lag_and_jitter_are_never_flagged() {
    let rng = &mut Rng::with_seed(1);
    for gap in [16.0, 100.0, 400.0, 2000.0].repeat(40) {
        let map = prepared(&maps::random(12, 12, rng.f64() * 0.4, rng));
        let rules = MoveRules { lag_millis: rng.choice([0, 30, 250]).unwrap(), ..RULES };
        let samples = walk(&map, rules, gap, rng);
        assert_eq!(judge(&map, rules, None, &samples).violation, None, "{rules:?} {samples:?}");
    }
}

#[test]
fn a_split_trace_equals_the_whole() {
    let rng = &mut Rng::with_seed(2);
    let mut flagged = 0;
    for _ in 0..100 {
        let map = prepared(&maps::random(12, 12, 0.2, rng));
        let max_speed = 9.0 + 3.0 * rng.f64();
        let samples = walk(&map, MoveRules { max_speed, ..RULES }, 100.0, rng);
        let (mut verdict, mut done) = (MoveVerdict::default(), 0);
        while done < samples.len() && verdict.violation.is_none() {
            let end = samples.len().min(done + rng.usize(..8));
            verdict = judge(&map, RULES, verdict.state, &samples[done..end]);
            verdict.violation.iter_mut().for_each(|violation| violation.index += done as u32);
            done = end;
        }
        assert_eq!(verdict, judge(&map, RULES, None, &samples));
        flagged += u32::from(verdict.violation.is_some());
    }
    assert!((10..90).contains(&flagged), "{flagged}");
}

#[test]
fn a_player_may_lean_on_walls_and_on_the_edge_of_the_map() {
    let map = drawn(&[".#.", "..."]);
    let trace = [(0.0, 0.0), (1.0, 0.0), (1.0005, 0.9), (1.0, 1.0), (2.0, 1.0), (3.0, 2.0)];
    let samples: Vec<_> = (0..).zip(trace).map(|(i, (x, y))| sample(x, y, i * 100)).collect();
    assert_eq!(first_fault(&map, &samples), None);
}

#[test]
fn a_long_silence_may_hide_a_long_way_round() {
    let map = prepared(&maps::grid(3, 200, |x, y| (x != 1 || y == 199).into()));
    let after = |millis| first_fault(&map, &[sample(0.5, 0.5, 0), sample(2.5, 0.5, millis)]);
    assert_eq!((after(40_000), after(6000)), (None, Some((1, MoveFault::ThroughWall))));
}

#[test]
fn a_player_may_leave_but_not_reenter_a_wall_that_was_built_on_them() {
    let state = judge(&drawn(&["...", "..."]), RULES, None, &[sample(0.5, 0.5, 0)]).state;
    let samples = [sample(0.5, 0.5, 100), sample(2.5, 0.5, 400), sample(0.5, 0.5, 900)];
    let violation = judge(&drawn(&["##.", "..."]), RULES, state, &samples).violation.unwrap();
    assert_eq!((violation.index, violation.fault()), (2, MoveFault::InWall));
}

#[test]
fn the_bound_on_long_ways_spares_a_player_who_hugs_every_corner() {
    // A path zigzags round these walls, while a point can slide along between them.
    let picture = [".#..", "...#"].map(|row| row.repeat(200));
    let map = drawn(&[&picture[0], &picture[1]]);
    let along_the_middle = [sample(0.5, 1.0, 0), sample(798.5, 1.0, 79_800)];
    assert_eq!(first_fault(&map, &along_the_middle), None);
}

#[test]
fn a_late_sample_passes_on_the_map_from_before_a_door_closed() {
    let (open, shut) = (drawn(&["....."]), drawn(&["..#.."]));
    let state = judge(&open, RULES, None, &[sample(1.9, 0.5, 0)]).state;
    let through = [sample(3.1, 0.5, 150)];
    assert_eq!(judge(&shut, RULES, state, &through).valid, Some(false));
    let state = judge(&open, RULES, state, &through).state;
    assert_eq!(judge(&shut, RULES, state, &[sample(4.1, 0.5, 250)]).valid, Some(true));
}
