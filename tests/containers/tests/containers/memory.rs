//! A server with the default settings under a memory limit.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    time::{Duration, Instant},
};

use actorpool_containers::*;
use futures_util::future::join_all;

use crate::flood::{Flooder, Outcome};

const LIMIT: u64 = 256 << 20;

/// A flood lasts until each kind of call has been both served and refused, within these times.
const SHORTEST: Duration = Duration::from_secs(15);
const LONGEST: Duration = Duration::from_secs(150);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Batch,
    Context,
    Actor,
    Json,
}

#[derive(Debug, Default)]
struct Tally(BTreeMap<(Kind, Outcome), usize>);

impl Tally {
    fn served_and_refused(&self, kind: Kind) -> bool {
        [Ok(()), Err("OVERLOADED".into())].into_iter().all(|it| self.0.contains_key(&(kind, it)))
    }

    /// Under a flood a call may also be late, or find its map evicted. Nothing else may happen.
    fn is_orderly(&self) -> bool {
        let expected = ["OVERLOADED", "TOO_LARGE", "DEADLINE_PASSED", "CONTEXT_NOT_FOUND"];
        let mut failures = self.0.keys().filter_map(|(_, outcome)| outcome.as_ref().err());
        failures.all(|reason| expected.contains(&&**reason))
    }
}

/// Floods `server` with so many connections of each kind.
async fn flood(server: &Server, kinds: &[(Kind, usize)]) -> Tally {
    let mut flooders = Vec::new();
    for &(kind, connections) in kinds {
        for _ in 0..connections {
            flooders.push((kind, Flooder::connect(server).await));
        }
    }
    let (start, tally) = (Instant::now(), RefCell::new(Tally::default()));
    let goes_on = || {
        let (time, tally) = (start.elapsed(), tally.borrow());
        let complete = kinds.iter().all(|&(kind, _)| tally.served_and_refused(kind));
        tally.is_orderly() && time < if complete { SHORTEST } else { LONGEST }
    };
    join_all(flooders.iter().map(async |(kind, flooder)| {
        while goes_on() {
            let outcome = match kind {
                Kind::Batch => flooder.batch().await,
                Kind::Context => flooder.context().await,
                Kind::Actor => flooder.actor().await,
                Kind::Json => flooder.json().await,
            };
            *tally.borrow_mut().0.entry((*kind, outcome)).or_default() += 1;
        }
    }))
    .await;
    tally.into_inner()
}

#[tokio::test]
async fn a_flood_of_every_kind_gets_refusals_and_no_oom_kill() {
    let limits = Limits { memory: Some(LIMIT as i64), cpuset: Some("0,1"), ..Limits::default() };
    let server = Server::start(&Network::unique(), limits, &[]).await;
    let before = server.status().await;
    assert_eq!(before.call_budget_bytes, LIMIT / 3);

    // Actors come first and stay, so that their budget is full throughout.
    let floods: [&[_]; 3] = [
        &[(Kind::Actor, 16)],
        &[(Kind::Batch, 8), (Kind::Context, 6)],
        &[(Kind::Batch, 4), (Kind::Context, 4), (Kind::Json, 6)],
    ];
    for kinds in floods {
        let tally = flood(&server, kinds).await;
        // The engine hears of a kill a moment after the callers do.
        tokio::time::sleep(Duration::from_secs(1)).await;
        assert_eq!(server.inspect(".State.OOMKilled"), "false", "{tally:?}");
        assert!(tally.is_orderly(), "{tally:?}\n{}", server.log().await);
        assert!(kinds.iter().all(|&(kind, _)| tally.served_and_refused(kind)), "{tally:?}");
        println!("{tally:?}; at most {} resident", server.process_status("VmHWM:").join(" "));
    }

    assert_eq!(server.status().await.instance, before.instance);
    let probe = server.client().await.worker::<ProbeRequest, ProbeReply>("Probe").await.unwrap();
    let echo = ProbeRequest { value: 7, ..Default::default() };
    assert_eq!(probe.dispatch(&echo, Duration::from_secs(10)).await.unwrap().value, 7);
}
