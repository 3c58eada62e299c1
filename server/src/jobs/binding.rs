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
        let kind = worker.context_kind()?;
        let (name, needed) = (&worker.name, &kind.code.source_type);
        if context_id.is_empty() {
            return Err(Failure::BadInput(format!(
                "worker {name} needs a context: give the `context_id` of a shared {needed}, \
                 or one inline as `context`"
            )));
        }
        let stored = store.find(context_id, now)?;
        if !Arc::ptr_eq(&stored.kind, kind) {
            return Err(Failure::BadInput(format!(
                "context_id names a context of type {}, but worker {name} takes one of type {}",
                stored.kind.code.name, kind.code.name
            )));
        }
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
        let deadline = deadline.to_instant();
        let started = tokio::time::timeout_at(deadline, self.worker.started.wait()).await;
        started
            .map_err(|_| Failure::DeadlinePassed(Stage::Starting))?
            .as_ref()
            .map_err(Clone::clone)?;
        if let Some(stored) = &self.context {
            let prepared = tokio::time::timeout_at(deadline, stored.prepared.wait()).await;
            prepared.map_err(|_| Failure::DeadlinePassed(Stage::Preparing))?;
        }
        self.is_ready().map(drop)
    }
}
