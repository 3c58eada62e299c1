//! The built-in actor `Referee`.

mod maps;
mod players;
mod traces;

use actorpool_e2e::*;
use actorpool_proto::v1::actors_client::ActorsClient;

/// One cell in 100 ms.
const RULES: MoveRules = MoveRules { max_speed: 10.0, lag_millis: 200 };
const PROPS: RefereeProps = RefereeProps { rules: Some(RULES), max_gap_millis: 0 };

/// A Referee, and the way to it.
struct Match {
    client: Client,
    name: String,
    actor_id: String,
    first_map: String,
}

impl Match {
    async fn spawn(
        client: &Client,
        name: &str,
        props: RefereeProps,
        map: &Grid,
    ) -> Result<Self, Failure> {
        let request = SpawnRequest {
            name: name.into(),
            kind: "Referee".into(),
            props: props.encode_to_vec().into(),
            context: Some(map.encode_to_vec().into()),
            ..Default::default()
        };
        let spawned = patiently(client.stub(ActorsClient::with_origin).spawn(request)).await;
        let SpawnResponse { actor_id, context_id, .. } = spawned.map_err(failure_of)?.into_inner();
        Ok(Self { client: client.clone(), name: name.into(), actor_id, first_map: context_id })
    }

    async fn on(client: &Client, rows: &[&str]) -> Self {
        Self::spawn(client, "match", PROPS, &grid(rows)).await.unwrap()
    }

    async fn ask(&self, tick: RefereeTick) -> Result<RefereeRuling, Failure> {
        let request = AskRequest {
            name: self.name.clone(),
            actor_id: self.actor_id.clone(),
            message: tick.encode_to_vec().into(),
            ..Default::default()
        };
        let asked = patiently(self.client.stub(ActorsClient::with_origin).ask(request)).await;
        Ok(decode(asked.map_err(failure_of)?.into_inner().reply.unwrap()))
    }

    async fn judge(&self, moves: PlayerMoves) -> PlayerVerdict {
        self.ask(tick([moves])).await.unwrap().verdicts.remove(0)
    }

    /// Gives the id of the new map.
    async fn change(&self, change: Option<MapChange>) -> String {
        self.ask(RefereeTick { change, ..tick([]) }).await.unwrap().context_id
    }
}

fn tick(players: impl IntoIterator<Item = PlayerMoves>) -> RefereeTick {
    RefereeTick { players: players.into_iter().collect(), ..Default::default() }
}

/// Samples along the top row, each as x and the time.
fn walk(player: &str, trace: &[(f64, u64)]) -> PlayerMoves {
    let sample = |&(x, time_millis)| MoveSample { x, y: 0.5, time_millis, teleport_granted: false };
    let samples = trace.iter().map(sample).collect();
    PlayerMoves { player: player.into(), samples, max_speed: None }
}

/// Gives cells of the top row new costs.
fn edit(time: u64, cells: &[(u32, u32)]) -> Option<MapChange> {
    let edits = cells.iter().map(|&(x, cost)| GridEdit { x, cost, ..Default::default() }).collect();
    let patch = Some(GridEdits { edits });
    Some(MapChange { time_millis: Some(time), patch, ..Default::default() })
}

fn switch(time: u64, context_id: &str) -> Option<MapChange> {
    Some(MapChange { time_millis: Some(time), patch: None, context_id: context_id.into() })
}

fn faults(verdict: &PlayerVerdict) -> Vec<(u32, MoveFault)> {
    assert_eq!(verdict.valid, Some(verdict.violations.is_empty()));
    verdict.violations.iter().map(|violation| (violation.index, violation.fault())).collect()
}
