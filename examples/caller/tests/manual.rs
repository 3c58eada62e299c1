//! The calls that the manual shows of the Rust client, against real servers.

use std::time::{Duration, Instant};

use actorpool_client::{Client, Result, proto::game::v1::*};
use actorpool_e2e::{Authority, Guarded, PATIENCE, Rig, grid, route};

#[tokio::test]
async fn paths_and_a_referee_share_a_map_whose_door_opens() -> Result<()> {
    let rig = Rig::start(1).await;
    let (targets, tick_end) = (rig.address().to_string(), Instant::now() + PATIENCE);
    let (grid, query) = (grid(&[".#.", "..."]), route((0, 0), (2, 0)));
    let queries = [query, route((0, 0), (0, 1))];
    let open_door = GridEdits { edits: vec![GridEdit { x: 1, cost: 1, ..Default::default() }] };
    let lengths = |routes: Vec<Path>| Vec::from_iter(routes.iter().map(|route| route.length));

    let client = Client::connect(targets).await?;
    let paths = client.worker::<PathQuery, Path>("FindPath").await?; // Checked against ListWorkers.

    let map = paths.share_context(&grid, Duration::from_secs(5)).await?;
    let route = paths.on(&map).dispatch(&query, tick_end).await?;
    let map = map.patch(&open_door, tick_end).await?;
    let routes = paths.on(&map).fork_join(&queries, tick_end).await?;
    assert_eq!((route.length, lengths(routes)), (4.0, vec![2.0, 1.0]));

    let rules = Some(MoveRules { max_speed: 10.0, ..Default::default() });
    let props = RefereeProps { rules, ..Default::default() };
    let samples = vec![MoveSample { x: 1.5, y: 0.5, ..Default::default() }];
    let in_the_door = PlayerMoves { player: "red".into(), samples, max_speed: None };
    let tick = RefereeTick { players: vec![in_the_door], ..Default::default() };

    let referees = client.actor_kind::<RefereeProps, RefereeTick, RefereeRuling>("Referee").await?;
    let referees = referees.on(&map).idle_timeout(Duration::from_secs(60));
    let referee = referees.spawn("match-7", &props, tick_end).await?;
    let ruling = referee.ask(&tick, tick_end).await?;
    assert!(ruling.verdicts[0].valid() && ruling.verdicts[0].joined, "{ruling:?}");

    let traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let routes = paths.on(&map).traced(traceparent).fork_join(&queries, tick_end).await?;
    let ruling = referee.traced(traceparent).ask(&tick, tick_end).await?;
    assert_eq!((lengths(routes), ruling.verdicts[0].joined), (vec![2.0, 1.0], false));
    Ok(())
}

#[tokio::test]
async fn a_token_and_an_authority_open_a_guarded_server() -> Result<()> {
    let authority = Authority::named("ours");
    let server = Guarded::with(&authority, |access| access.tls_client_ca = None);
    let (targets, ca_file) = (server.target(), authority.ca());
    let token_file = server.access.tokens_file.clone().unwrap();

    let client = Client::builder(targets).token_file(token_file).tls_ca(ca_file).connect().await?;
    assert_eq!(client.worker::<PathQuery, Path>("FindPath").await?.info().name, "FindPath");
    Ok(())
}
