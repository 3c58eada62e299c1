//! Shared read-only data, named by its content and kept in a cache with a memory budget.

#[cfg(test)]
mod fuzz;
mod id;
mod preload;
mod prepare;
mod store;

use std::sync::Arc;

use actorpool_worker::erased::{AnyContext, AnyShared, ContextType};
use tokio::sync::SetOnce;

use self::store::Room;
pub(crate) use self::{id::ContextId, preload::Preload, prepare::Recipe, store::Store};
use crate::{
    clock::Moment,
    failure::{Failure, Stage},
    pool::LaneId,
    workers::Scale,
};

/// A type of context, which several workers may take.
pub(crate) struct Kind {
    pub code: ContextType,
    pub source_scale: Scale,
    /// `None` if it takes no patches.
    pub patch_scale: Option<Scale>,
    /// Where its preparations are counted.
    pub lane: LaneId,
}

/// A context that is ready or in preparation. Holding one keeps it from being evicted.
pub(crate) struct Stored {
    pub id: ContextId,
    pub kind: Arc<Kind>,
    pub prepared: SetOnce<Result<Box<AnyContext>, Failure>>,
    room: Room,
}

impl AnyShared for Stored {
    fn id(&self) -> String {
        self.id.to_string()
    }

    fn value(&self) -> &AnyContext {
        Self::value(self)
    }
}

impl Stored {
    pub(crate) async fn ready(&self, deadline: Moment) -> Result<(), Failure> {
        match tokio::time::timeout_at(deadline.to_instant(), self.prepared.wait()).await {
            Ok(prepared) => prepared.as_ref().map(drop).map_err(Clone::clone),
            Err(_) => Err(Failure::DeadlinePassed(Stage::Preparing)),
        }
    }
    /// # Panics
    /// Unless it is ready. A job is bound to a context only after that.
    #[inline]
    pub(crate) fn value(&self) -> &AnyContext {
        match self.prepared.get() {
            Some(Ok(value)) => &**value,
            _ => unreachable!("context {} is not ready", self.id),
        }
    }
}
