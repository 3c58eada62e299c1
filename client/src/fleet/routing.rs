//! Chooses the replica for a job, and another when that one fails.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use tokio::time::Instant;

use super::{Fleet, Link};
use crate::{Code, Context, Deadline, Error, Result, jobs::Presence};

/// How long a replica that has lost a job, or lacks its worker, is second choice.
const SHUN_TIME: Duration = Duration::from_secs(1);

/// A job whose context or connection vanishes this often, before it has even run, is given up.
const MAX_FALSE_STARTS: u32 = 8;

/// What a job needs of a replica.
#[derive(Clone, Copy)]
pub(crate) struct Needs<'a> {
    /// Empty for a call that runs no job, and so needs no budget to be retried.
    pub worker: &'a str,
    pub context: Option<&'a Context>,
}

impl Needs<'_> {
    pub(crate) const NOTHING: Self = Self { worker: "", context: None };
}

/// What has gone wrong for one job.
#[derive(Default)]
struct Setbacks {
    /// The instances that have refused or lost it.
    failed: Vec<u64>,
    was_lost: bool,
    false_starts: u32,
    last: Option<Error>,
}

/// Why no replica takes a job just now.
enum Shortage {
    /// One may, once it has connected or has the context.
    Passing,
    Lasting(Error),
}

impl Fleet {
    /// Makes a call that is safe to repeat.
    pub(crate) async fn run<T, F: Future<Output = Result<T>>>(
        self: &Arc<Self>,
        needs: Needs<'_>,
        deadline: Deadline,
        call: impl Fn(Arc<Link>) -> F,
    ) -> Result<T> {
        self.budget.iter().for_each(|budget| budget.earn());
        let mut setbacks = Setbacks::default();
        loop {
            let link = match self.choose(needs, &setbacks) {
                Some(link) => link,
                // Boxed, so that the usual call's future stays small.
                None => Box::pin(deadline.bound(self.wait_for_link(needs, &setbacks))).await?,
            };
            match deadline.bound(call(link.clone())).await {
                Ok(value) => return Ok(value),
                Err(error) if self.may_retry(&error, &link, needs, &mut setbacks) => {
                    // UNREACHABLE promises that no replica was sent the job.
                    if setbacks.last.is_none() || !error.is("UNREACHABLE") {
                        setbacks.last = Some(error);
                    }
                }
                Err(error) if error.is("UNREACHABLE") => {
                    return Err(setbacks.last.unwrap_or(error));
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Whether items that failed in a call that succeeded should be sent again.
    pub(crate) fn may_rerun(&self, error: &Error, link: &Link, needs: Needs) -> bool {
        self.may_retry(error, link, needs, &mut Setbacks::default())
    }

    fn may_retry(&self, error: &Error, link: &Link, needs: Needs, setbacks: &mut Setbacks) -> bool {
        let within_budget = || self.budget.as_ref().is_some_and(|budget| budget.spend());
        let mut false_start = || {
            setbacks.false_starts += 1;
            setbacks.false_starts < MAX_FALSE_STARTS
        };
        match (error.reason(), needs.context) {
            ("CONTEXT_NOT_FOUND", Some(context)) => {
                context.missed(link.instance);
                return false_start();
            }
            ("UNREACHABLE" | "SHUTTING_DOWN" | "UNAUTHENTICATED", _) => {
                link.stream.close();
                return false_start();
            }
            ("CONNECTION_LOST", _) => {
                link.shun("", SHUN_TIME);
                // It may be this very input that kills replicas.
                return self.budget.is_some() && !std::mem::replace(&mut setbacks.was_lost, true);
            }
            ("NOT_READY", _) => {}
            // In a rollout, only some replicas have a new worker.
            ("UNKNOWN_WORKER" | "UNKNOWN_KIND" | "WORKER_UNAVAILABLE", _) => {
                if !needs.worker.is_empty() {
                    link.shun(needs.worker, SHUN_TIME);
                }
            }
            _ if matches!(error.code(), Code::Unavailable | Code::ResourceExhausted) => {
                link.shun("", error.retry_after().unwrap_or(SHUN_TIME));
            }
            _ => return false,
        }
        setbacks.failed.push(link.instance);
        self.links().iter().any(|other| !setbacks.failed.contains(&other.instance))
            && (needs.worker.is_empty() || within_budget())
    }

    /// The least loaded link that has what the job needs. The others are sent what they lack.
    fn choose(self: &Arc<Self>, needs: Needs, setbacks: &Setbacks) -> Option<Arc<Link>> {
        let roster = self.roster.read();
        // Skipping a turn now and then keeps a caller's own rhythm from pairing one kind of call
        // with the same replicas.
        let turn = self.turn.fetch_add(1, Relaxed);
        let first = (self.first_turn + turn + turn / 64).checked_rem(roster.replicas.len())?;
        let (before, after) = roster.replicas.split_at(first);
        let mut best = None;
        for replica in after.iter().chain(before) {
            replica.with_link(|link| {
                let rank = (link.standing(needs.worker), link.load());
                if best.as_ref().is_none_or(|(best, _)| rank < *best)
                    && !setbacks.failed.contains(&link.instance)
                    && needs
                        .context
                        .is_none_or(|it| matches!(it.supply(link, self), Presence::There))
                {
                    best = Some((rank, link.clone()));
                }
            });
        }
        best.map(|(_, link)| link)
    }

    async fn wait_for_link(
        self: &Arc<Self>,
        needs: Needs<'_>,
        setbacks: &Setbacks,
    ) -> Result<Arc<Link>> {
        let (asked, mut changed) = (Instant::now(), self.common.changed.subscribe());
        self.common.resolve.notify_one();
        loop {
            if let Some(link) = self.choose(needs, setbacks) {
                return Ok(link);
            } else if let Shortage::Lasting(error) = self.shortage(needs, setbacks, asked) {
                return Err(error);
            }
            changed.changed().await.expect("the fleet holds the sender");
        }
    }

    fn shortage(self: &Arc<Self>, needs: Needs, setbacks: &Setbacks, asked: Instant) -> Shortage {
        let roster = self.roster.read();
        let Some(lookups) = &roster.resolved else { return Shortage::Passing };
        let (mut down, mut refusal, mut passing) = (lookups.clone().err(), None, false);
        for replica in &roster.replicas {
            let presence = replica.with_link(|link| match needs.context {
                _ if setbacks.failed.contains(&link.instance) => setbacks.last.clone(),
                Some(context) => context.supply(link, self).refusal(),
                None => None,
            });
            match presence {
                Some(None) => passing = true,
                Some(failure) => refusal = failure,
                None => match replica.failure_after(asked) {
                    // A job that was refused waits only for a replica that is up.
                    None => passing |= setbacks.failed.is_empty(),
                    Some(failure) => down = Some(failure.or_weightier(down)),
                },
            }
        }

        let earlier = setbacks.last.clone().filter(|last| !last.is("CONTEXT_NOT_FOUND"));
        match refusal.or(earlier).or(down) {
            _ if passing => Shortage::Passing,
            error => Shortage::Lasting(
                error.unwrap_or_else(|| Error::unreachable("the targets have no address")),
            ),
        }
    }
}
