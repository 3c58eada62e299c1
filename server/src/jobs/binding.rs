//! A worker together with the context that a job names.

use std::sync::Arc;

use crate::{
    clock::Moment,
    contexts::{Store, Stored},
    failure::{Failure, Stage},
    workers::Worker,
};

/// The context is there exactly if the worker takes one, and is of its type. Jobs may run once
/// both are ready.
#[derive(Clone)]
pub(crate) struct Binding {
    pub worker: Arc<Worker>,
    pub context: Option<Arc<Stored>>,
}

impl Binding {
    /// `context_id` is empty if the call gave none.
    #[inline]
    pub(crate) fn by_id(
        worker: &Arc<Worker>,
        context_id: &[u8],
        store: &Store,
        now: Moment,
    ) -> Result<Self, Failure> {
        if context_id.is_empty() && worker.context.is_none() {
            return Ok(Self { worker: worker.clone(), context: None });
        }
        let stored = store.find_of(worker.context_kind()?, &worker.name, context_id, now)?;
        Ok(Self { worker: worker.clone(), context: Some(stored) })
    }

    /// Fails if the worker or the context never will be ready.
    #[inline]
    pub(crate) fn is_ready(&self) -> Result<bool, Failure> {
        let context = self.context.as_ref().map(|stored| stored.prepared.get());
        match (self.worker.started.get(), context) {
            (Some(Err(failure)), _) | (_, Some(Some(Err(failure)))) => Err(failure.clone()),
            (None, _) | (_, Some(None)) => Ok(false),
            _ => Ok(true),
        }
    }

    pub(crate) async fn ready(&self, deadline: Moment) -> Result<(), Failure> {
        let started =
            tokio::time::timeout_at(deadline.to_instant(), self.worker.started.wait()).await;
        started
            .map_err(|_| Failure::DeadlinePassed(Stage::Starting))?
            .as_ref()
            .map_err(Clone::clone)?;
        match &self.context {
            Some(stored) => stored.ready(deadline).await,
            None => Ok(()),
        }
    }
}
