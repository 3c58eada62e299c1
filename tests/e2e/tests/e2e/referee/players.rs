//! Players come and go.

use MoveFault::{InWall, Teleport, TooFast};

use super::*;

#[tokio::test]
async fn a_player_joins_with_a_good_sample_and_is_forgotten_on_leaving() {
    let rig = Rig::start(1).await;
    let game = Match::on(&rig, &["#........"]).await;
    let walled = game.judge(walk("red", &[(0.5, 0)])).await;
    assert_eq!((faults(&walled), walled.joined, walled.state), (vec![(0, InWall)], false, None));
    let first = game.judge(walk("red", &[(1.5, 10)])).await;
    let read = game.judge(walk("red", &[])).await;
    assert_eq!((first.joined, read.joined, read.state), (true, false, first.state));

    let leave = vec!["red".into(), "nobody".into()];
    let last = game.ask(RefereeTick { leave, ..tick([walk("red", &[(8.5, 20)])]) }).await.unwrap();
    assert_eq!((faults(&last.verdicts[0]), last.player_count), (vec![(0, Teleport)], 0));
    assert!(game.judge(walk("red", &[(8.5, 0)])).await.joined);
}

#[tokio::test]
async fn a_respawn_holds_even_after_a_bad_sample() {
    let rig = Rig::start(1).await;
    let game = Match::on(&rig, &["........."]).await;
    let mut moves = walk("red", &[(0.5, 0), (4.5, 1), (0.6, 2), (8.5, 3), (8.0, 4), (0.5, 5)]);
    moves.samples[3].teleport_granted = true;
    let verdict = game.judge(moves.clone()).await;
    assert_eq!(faults(&verdict), [(1, Teleport), (5, Teleport)]);
    assert_eq!(verdict.state.unwrap().last, Some(moves.samples[4]));
}

#[tokio::test]
async fn a_speed_of_its_own_holds_for_one_entry() {
    let rig = Rig::start(1).await;
    let game = Match::on(&rig, &["........."]).await;
    let sprint = walk("red", &[(0.5, 0), (2.5, 100), (4.5, 200)]);
    let sprinted = game.judge(PlayerMoves { max_speed: Some(20.0), ..sprint }).await;
    assert_eq!((faults(&sprinted), sprinted.state.unwrap().lead_millis), (vec![], 0.0));
    let walked = game.judge(walk("red", &[(2.5, 300), (0.5, 400), (2.5, 500)])).await;
    assert_eq!(faults(&walked), [(2, TooFast)]);
}

#[tokio::test]
async fn bad_props_are_refused() {
    let (rig, map) = (Rig::start(1).await, grid(&["."]));
    for (props, words) in [
        (RefereeProps::default(), "rules is missing"),
        (RefereeProps { rules: Some(MoveRules::default()), ..PROPS }, "rules.max_speed is 0"),
        (RefereeProps { max_gap_millis: 60_001, ..PROPS }, "max_gap_millis is 60001"),
    ] {
        Match::spawn(&rig, "match", props, &map).await.fails("BAD_INPUT", words);
    }
}

#[tokio::test]
async fn a_refused_tick_changes_neither_a_player_nor_the_map() {
    let rig = Rig::start(1).await;
    let game = Match::on(&rig, &["..."]).await;
    let crowd = |count| (0..count).map(|i: u32| walk(&i.to_string(), &[(0.5, 10)]));
    assert_eq!(game.ask(tick(crowd(4096))).await.unwrap().player_count, 4096);
    let read = || game.ask(tick(["0", "1", "new"].map(|player| walk(player, &[]))));
    let before = read().await.unwrap();

    let with = |bad: Vec<PlayerMoves>| RefereeTick {
        change: edit(15, &[(2, 0)]),
        leave: vec!["1".into()],
        players: [vec![walk("0", &[(0.6, 20)]), walk("new", &[(0.5, 20)])], bad].concat(),
    };
    for (bad, words) in [
        (walk("", &[]), "players[2].player's length in bytes is 0"),
        (walk(&"x".repeat(65), &[]), "players[2].player's length in bytes is 65"),
        (walk("0", &[]), "players[2].player repeats \"0\""),
        (walk("2", &[(f64::NAN, 20)]), "players[2].samples[0].x is NaN"),
        (walk("2", &[(0.5, 9)]), "players[2].samples[0].time_millis is 9"),
        (PlayerMoves { max_speed: Some(0.0), ..walk("2", &[]) }, "players[2].max_speed is 0"),
        (walk("2", &vec![(0.5, 20); 99_999]), "100001 entries in samples"),
        (walk("another", &[(0.5, 20)]), "would have 4097 players"),
    ] {
        game.ask(with(vec![bad])).await.fails("BAD_INPUT", words);
        assert_eq!(read().await.unwrap(), before, "{words}");
    }
    game.ask(tick(crowd(4097))).await.fails("BAD_INPUT", "4097 entries in players");
    let exodus = RefereeTick { leave: vec!["0".into(); 4097], ..tick([]) };
    game.ask(exodus).await.fails("BAD_INPUT", "4097 entries in leave");

    let good = game.ask(with(vec![])).await.unwrap();
    let patch = with(vec![]).change.unwrap().patch.unwrap();
    assert_eq!(Ok(good.context_id), rig.patch("FindPath", &game.first_map, patch).await);
    assert_eq!((good.player_count, good.verdicts[1].joined), (4096, true));
}
