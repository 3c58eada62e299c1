//! The maps that a lagging player may still be moving on.

use std::time::{Duration, Instant};

use actorpool_worker::{Error, ErrorKind, Scope, Shared};

use super::Referee;
use crate::{GridEdits, Map, MapChange, refuse::refuse};

/// A map, and the time at which it replaced the one before.
pub(super) struct Era {
    map: Shared<Map>,
    since: u64,
    /// The same on our own clock, which no player sets.
    heard: Instant,
}

pub(super) struct History {
    /// Oldest first, and never empty.
    eras: Vec<Era>,
    grace: Grace,
}

/// How long after a map is replaced a step may start and end, and still have happened on it.
#[derive(Clone, Copy)]
struct Grace {
    start: u64,
    end: u64,
}

impl History {
    /// The maps themselves count against the budget for contexts.
    pub(super) const MAX_BYTES: usize = 2 * (Referee::MAX_EARLIER_MAPS + 2) * size_of::<Era>();

    pub(super) fn new(map: Shared<Map>, lag_millis: u32, max_gap_millis: u32) -> Self {
        let start = u64::from(lag_millis);
        let grace = Grace { start, end: start + u64::from(max_gap_millis) };
        Self { eras: vec![Era { map, since: 0, heard: Instant::now() }], grace }
    }

    pub(super) fn current(&self) -> &Shared<Map> {
        &self.latest().map
    }

    fn latest(&self) -> &Era {
        &self.eras[self.eras.len() - 1]
    }

    /// Moves `scope` to the changed map, which joins the history in [`Self::advance`].
    pub(super) fn apply(
        &mut self,
        change: &MapChange,
        scope: &Scope<Referee>,
    ) -> Result<Era, Error> {
        let Some(since) = change.time_millis else {
            refuse!("change.time_millis is missing; give the time on the clock of the samples")
        };
        let before = self.latest().since;
        if since < before {
            refuse!("change.time_millis is {since}, but the change before has {before}");
        }
        match (&change.patch, change.context_id.as_str()) {
            (Some(patch), "") => self.patch(patch, scope)?,
            (None, id) if !id.is_empty() => scope.switch_context(id)?,
            _ => refuse!("change needs either patch or context_id"),
        }
        let map = scope.context();
        let [new, old] = [&map, self.current()].map(|map| (map.width(), map.height()));
        if new != old {
            refuse!(
                "change.context_id is a map of {} x {}, but the match is on one of {} x {}; \
                 spawn another Referee for it",
                new.0,
                new.1,
                old.0,
                old.1
            );
        }
        Ok(Era { map, since, heard: Instant::now() })
    }

    /// When the store has no room, the match goes on without its oldest maps.
    fn patch(&mut self, patch: &GridEdits, scope: &Scope<Referee>) -> Result<(), Error> {
        loop {
            match scope.patch_context(patch) {
                Err(error) if error.kind() == ErrorKind::Stopped && self.eras.len() > 1 => {
                    self.eras.remove(0);
                }
                result => return result,
            }
        }
    }

    /// Adds a map, and lets go of those on which no step can end any more. A sample's time alone
    /// does not show that, or one wrong clock would end every player's grace.
    pub(super) fn advance(&mut self, next: Option<Era>, latest_sample: Option<u64>) {
        self.eras.extend(next);
        let (grace, replacements) = (self.grace.end, &self.eras[1..]);
        let expired = replacements.partition_point(|era| {
            let is_past = |time: u64| era.since < time.saturating_sub(grace);
            is_past(self.latest().since)
                || (latest_sample.is_some_and(is_past)
                    && era.heard.elapsed() > Duration::from_millis(grace))
        });
        let excess = replacements.len().saturating_sub(Referee::MAX_EARLIER_MAPS);
        self.eras.drain(..expired.max(excess));
    }

    pub(super) fn timeline<'a>(&'a self, next: Option<&'a Era>) -> Timeline<'a> {
        let (maps, since) = self.eras.iter().chain(next).map(|era| (&*era.map, era.since)).unzip();
        Timeline { maps, since, grace: self.grace }
    }
}

/// The history during one tick, with that tick's change.
pub(super) struct Timeline<'a> {
    maps: Vec<&'a Map>,
    since: Vec<u64>,
    grace: Grace,
}

impl Timeline<'_> {
    /// The map at the end of a step, and the earlier ones that the step may have happened on.
    pub(super) fn during(&self, start: u64, end: u64) -> (&Map, &[&Map]) {
        let replaced = &self.since[1..];
        let cutoff = start.saturating_sub(self.grace.start).max(end.saturating_sub(self.grace.end));
        let first = replaced.partition_point(|&time| time < cutoff);
        let last = replaced.partition_point(|&time| time <= end);
        (self.maps[last], &self.maps[first..last])
    }
}
