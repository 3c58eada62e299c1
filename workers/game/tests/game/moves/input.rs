use super::*;

/// A change that makes a good query malformed.
type Spoil = fn(&mut MoveQuery);

#[test]
fn malformed_queries_are_refused_with_the_field_and_the_cause() {
    let map = drawn(&["...."]);
    let state = judge(&map, RULES, None, &[sample(0.5, 0.5, 10)]).state;
    let samples = vec![sample(0.6, 0.5, 20), sample(0.7, 0.5, 30)];
    let good = MoveQuery { rules: Some(RULES), state, samples };
    let run = |query| CheckMoves.run(query, &map, &mut (), &Job::unlimited());
    assert_eq!(run(good.clone()).unwrap().valid, Some(true));

    fn rules(query: &mut MoveQuery) -> &mut MoveRules {
        query.rules.as_mut().unwrap()
    }
    fn carried(query: &mut MoveQuery) -> &mut MoveState {
        query.state.as_mut().unwrap()
    }
    let cases: [(Spoil, &str); _] = [
        (|q| q.rules = None, "rules is missing"),
        (|q| rules(q).max_speed = 0.0, "rules.max_speed is 0.0"),
        (|q| rules(q).max_speed = -1.0, "rules.max_speed is -1.0"),
        (|q| rules(q).max_speed = f64::NAN, "rules.max_speed is NaN"),
        (|q| rules(q).max_speed = f64::INFINITY, "rules.max_speed is inf"),
        (|q| rules(q).lag_millis = 60_001, "rules.lag_millis is 60001"),
        (|q| q.samples[1].x = f64::NAN, "samples[1].x is NaN"),
        (|q| q.samples[0].y = f64::NEG_INFINITY, "samples[0].y is -inf"),
        (|q| q.samples[1].time_millis = 19, "samples[1].time_millis is 19, but the sample before"),
        (|q| q.samples[0].time_millis = 9, "samples[0].time_millis is 9"),
        (|q| q.samples.resize(1_000_001, q.samples[1]), "samples has 1000001"),
        (|q| carried(q).last = None, "state.last is missing"),
        (|q| carried(q).last = Some(sample(f64::NAN, 0.5, 0)), "state.last (NaN, 0.5) is not in"),
        (|q| carried(q).cell = None, "state.cell is missing"),
        (|q| carried(q).cell = Some(Point { x: 2, y: 0 }), "is not in state.cell"),
        (|q| carried(q).lead_millis = -1.0, "state.lead_millis is -1.0"),
        (|q| carried(q).lead_millis = f64::NAN, "state.lead_millis is NaN"),
    ];
    for (spoil, expected) in cases {
        let mut query = good.clone();
        spoil(&mut query);
        assert_refused(run(query), expected);
    }
}

#[test]
fn long_traces_and_long_searches_reach_checkpoints() {
    let is_wall = |x, y| x % 2 == 1 && y % 2 == 1 || x == 41 && y > 0;
    let map = prepared(&maps::grid(80, 80, |x, y| (!is_wall(x, y)).into()));
    let search = [sample(40.5, 60.5, 0), sample(42.5, 60.5, 5000)];
    for samples in [&search[..], &vec![search[0]; 10_000]] {
        let stopped = judge_moves(&map, &RULES, None, samples, &Meter::stopping_at(3).job());
        assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Stopped);
    }
}
