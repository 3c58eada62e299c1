//! Which replicas have a context.

use tokio::time::Instant;

use crate::Error;

/// Replicas that have gone are forgotten once there are this many.
const MAX_REMEMBERED_REPLICAS: usize = 1024;

#[derive(Clone)]
pub(crate) enum Presence {
    There,
    Coming,
    Refused { error: Error, until: Instant },
}

impl Presence {
    pub(crate) fn refusal(self) -> Option<Error> {
        match self {
            Self::Refused { error, .. } => Some(error),
            Self::There | Self::Coming => None,
        }
    }
}

/// By instance, with the latest news first.
#[derive(Default)]
pub(super) struct Presences(Vec<(u64, Presence)>);

impl Presences {
    /// `None` if the replica is due to be offered the context.
    pub(super) fn get(&self, instance: u64) -> Option<&Presence> {
        match self.0.iter().find(|(known, _)| *known == instance)? {
            (_, Presence::Refused { until, .. }) if *until <= Instant::now() => None,
            (_, presence) => Some(presence),
        }
    }

    pub(super) fn is_on(&self, instance: u64) -> bool {
        matches!(self.get(instance), Some(Presence::There))
    }

    pub(super) fn note(&mut self, instance: u64, presence: Presence) {
        self.forget(instance);
        self.0.truncate(MAX_REMEMBERED_REPLICAS);
        self.0.insert(0, (instance, presence));
    }

    pub(super) fn forget(&mut self, instance: u64) {
        self.0.retain(|(known, _)| *known != instance);
    }
}
