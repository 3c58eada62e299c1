//! The map changes during a match.

use MoveFault::ThroughWall;

use super::*;

#[tokio::test]
async fn a_patch_gives_the_id_that_share_context_gives_and_workers_take_it() {
    let (rig, other) = (Rig::start(1).await, Rig::start(1).await);
    let game = Match::on(&rig, &[".#."]).await;
    let mut expected = other.share("FindPath", &grid(&[".#."])).await.unwrap();
    for (time, cost) in [(1, 1), (2, 0), (3, 5)] {
        let change = edit(time, &[(1, cost)]);
        let patch = change.clone().unwrap().patch.unwrap();
        expected = other.patch("FindPath", &expected, patch).await.unwrap();
        assert_eq!(game.change(change).await, expected);
        let across = job("FindPath", route((0, 0), (2, 0))).on(&expected);
        assert_eq!(rig.output::<Path>(across).await.unwrap().reached(), cost > 0);
    }
}

#[tokio::test]
async fn a_closed_door_stays_open_for_the_lag_and_the_gap_and_no_longer() {
    let rig = Rig::start(1).await;
    for (gap, start, end, passes) in [
        (0, 900, 1100, true),
        (0, 1200, 1400, true),
        (0, 1201, 1400, false),
        (0, 900, 1700, true),
        (0, 900, 1701, false),
        (50, 900, 1250, true),
        (50, 900, 1251, false),
    ] {
        let name = format!("{gap}-{start}-{end}");
        let props = RefereeProps { max_gap_millis: gap, ..PROPS };
        let game = Match::spawn(&rig, &name, props, &grid(&["..."])).await.unwrap();
        game.change(edit(1000, &[(1, 0)])).await;
        // Another player's sample moves the match's clock on first.
        game.judge(walk("blue", &[(0.5, end)])).await;
        let verdict = game.judge(walk("red", &[(0.5, start), (2.5, end)])).await;
        assert_eq!(verdict.valid, Some(passes), "{name}");
    }
}

#[tokio::test]
async fn a_door_is_shut_until_the_time_at_which_it_opens() {
    let rig = Rig::start(1).await;
    let game = Match::on(&rig, &[".#."]).await;
    let open = rig.share("FindPath", &grid(&["..."])).await.unwrap();
    let players = [999, 1000].map(|end| walk(&end.to_string(), &[(0.5, 800), (2.5, end)]));
    let ruling = game.ask(RefereeTick { change: switch(1000, &open), ..tick(players) }).await;
    let RefereeRuling { verdicts, context_id, .. } = ruling.unwrap();
    assert_eq!((faults(&verdicts[0]), faults(&verdicts[1])), (vec![(1, ThroughWall)], vec![]));
    assert_eq!(context_id, open);
}

#[tokio::test]
async fn one_step_may_pass_both_doors_of_an_airlock_but_no_wall() {
    let rig = Rig::start(1).await;
    let game = Match::on(&rig, &["#..#.#.", "..#####"]).await;
    game.change(edit(1000, &[(1, 0), (3, 1)])).await;
    for (x, expected) in [(4.5, vec![]), (6.5, vec![(1, ThroughWall)])] {
        let mut moves = walk(&x.to_string(), &[(0.5, 500), (x, 1300)]);
        moves.samples[0].y = 1.5;
        assert_eq!(faults(&game.judge(moves).await), expected);
    }
}

#[tokio::test]
async fn only_the_latest_earlier_maps_are_kept() {
    let rig = Rig::start(1).await;
    let game = Match::on(&rig, &["..."]).await;
    for changes in 1..=33 {
        game.change(edit(1000, &[(1, 0)])).await;
        let verdict = game.judge(walk(&changes.to_string(), &[(0.5, 900), (2.5, 1100)])).await;
        assert_eq!(verdict.valid, Some(changes <= 32), "{changes}");
    }
}

#[tokio::test]
async fn a_bad_change_is_refused_and_the_match_stays_on_its_map() {
    let rig = Rig::start(1).await;
    let game = Match::on(&rig, &["..."]).await;
    let current = game.change(edit(10, &[(0, 2)])).await;
    let wider = rig.share("FindPath", &grid(&["...."])).await.unwrap();
    let good = || edit(20, &[(1, 0)]).unwrap();
    let (both, timeless) = (
        MapChange { context_id: current.clone(), ..good() },
        MapChange { time_millis: None, ..good() },
    );
    for (change, reason, words) in [
        (switch(20, "gone"), "CONTEXT_NOT_FOUND", "gone"),
        (switch(20, ""), "BAD_INPUT", "either patch or context_id"),
        (Some(both), "BAD_INPUT", "either patch or context_id"),
        (Some(timeless), "BAD_INPUT", "change.time_millis is missing"),
        (edit(9, &[(1, 0)]), "BAD_INPUT", "the change before has 10"),
        (edit(20, &[(3, 0)]), "BAD_INPUT", "edits[0] (3, 0) is off the map"),
        (switch(20, &wider), "BAD_INPUT", "a map of 4 x 1"),
    ] {
        let refused = game.ask(RefereeTick { change, ..tick([walk("red", &[(0.5, 0)])]) }).await;
        refused.fails(reason, words);
        let after = game.ask(tick([])).await.unwrap();
        assert_eq!((&after.context_id, after.player_count), (&current, 0));
    }
    let expected = rig.patch("FindPath", &current, good().patch.unwrap()).await.unwrap();
    assert_eq!(game.change(Some(good())).await, expected);
}

#[tokio::test]
async fn one_players_wrong_clock_does_not_end_anothers_grace() {
    let rig = Rig::start(1).await;
    let props = RefereeProps { max_gap_millis: 60_000, ..PROPS };
    let game = Match::spawn(&rig, "match", props, &grid(&["..."])).await.unwrap();
    game.change(edit(1000, &[(1, 0)])).await;
    game.judge(walk("blue", &[(0.5, 9_999_999)])).await;
    assert_eq!(game.judge(walk("red", &[(0.5, 900), (2.5, 1100)])).await.valid, Some(true));
}

#[tokio::test]
async fn a_match_gives_up_old_maps_rather_than_fill_the_store() {
    let row = ".".repeat(256);
    let rows = vec![&*row; 256];
    let one_map = {
        let rig = Rig::start(1).await;
        Match::on(&rig, &rows).await;
        rig.status().await.contexts.unwrap().bytes as usize
    };
    let rig = Rig::with(1, |settings| settings.context_memory = 8 * one_map).await;
    let game = Match::on(&rig, &rows).await;
    for x in 0..30 {
        game.change(edit(1000, &[(x, 0)])).await;
    }
    assert!(rig.status().await.contexts.unwrap().evictions > 0);
}

#[tokio::test]
async fn a_tick_that_takes_too_long_to_judge_is_refused_and_the_match_goes_on() {
    let (open, wall) = (".".repeat(512), format!("{}.", "#".repeat(511)));
    let rows = [vec![&*open; 255], vec![&*wall], vec![&*open; 256]].concat();
    let rig = Rig::start(1).await;
    let game = Match::on(&rig, &rows).await;
    let mut moves = walk("red", &Vec::from_iter((0..100_000).map(|step| (0.5, step * 1_000_000))));
    moves.samples.iter_mut().skip(1).step_by(2).for_each(|sample| sample.y = 511.5);
    game.ask(tick([moves])).await.fails("BAD_INPUT", "send fewer");
    assert_eq!(game.ask(tick([])).await.unwrap().player_count, 0);
}
