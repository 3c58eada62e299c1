//! The registered workers and kinds of actor: checked once, described for reflection, and started.

mod catalog;
mod descriptors;
mod lane;
mod scale;
mod start;
mod typed;

use std::sync::Arc;

use actorpool_worker::erased::AnyWorker;
use tokio::sync::SetOnce;

pub(crate) use self::{
    catalog::Catalog,
    scale::Scale,
    start::{StartHook, start_all},
    typed::{ACTORS, Family, WORKERS},
};
use crate::{
    Settings, WorkerSettings,
    clock::{Nanos, nanos},
    contexts::Kind,
    failure::{Failure, Limit},
    metrics::Figures,
    pool::LaneId,
};

pub(crate) struct Worker {
    pub name: String,
    pub description: String,
    pub input_type: String,
    pub output_type: String,
    pub context: Option<Arc<Kind>>,
    pub lane: LaneId,
    pub limits: Limits,
    pub input_scale: Scale,
    pub figures: Figures,
    /// Set when its start hook has ended.
    pub started: SetOnce<Result<Box<dyn AnyWorker>, Failure>>,
}

impl Worker {
    pub(crate) fn patch_type(&self) -> Option<&String> {
        self.context.as_ref()?.code.patch_type.as_ref()
    }

    pub(crate) fn context_kind(&self) -> Result<&Arc<Kind>, Failure> {
        let none = || Failure::BadInput(format!("worker {} takes no context", self.name));
        self.context.as_ref().ok_or_else(none)
    }

    /// # Panics
    /// Unless it has started. A job is bound to a worker only after that.
    #[inline]
    pub(crate) fn code(&self) -> &dyn AnyWorker {
        match self.started.get() {
            Some(Ok(code)) => &**code,
            _ => unreachable!("{} has not started", self.name),
        }
    }
}

/// The settings that bear on one worker's jobs.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    default_deadline: Nanos,
    max_deadline: Nanos,
    pub message_bytes: usize,
}

impl Limits {
    fn new(settings: &Settings, own: WorkerSettings) -> Self {
        Self {
            default_deadline: nanos(own.default_deadline.unwrap_or(settings.default_deadline)),
            max_deadline: nanos(settings.max_deadline),
            message_bytes: settings.max_message_size,
        }
    }
    /// How long a job may take whose caller asked for `timeout`.
    pub(crate) fn time_allowed(&self, timeout: Option<Nanos>) -> Nanos {
        timeout.unwrap_or(self.default_deadline).min(self.max_deadline)
    }

    pub(crate) fn check_reply(&self, bytes: usize) -> Result<(), Failure> {
        if bytes <= self.message_bytes {
            return Ok(());
        }
        Err(Failure::TooLarge { what: "the reply", limit: Limit::MessageSize(self.message_bytes) })
    }
}
