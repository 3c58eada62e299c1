//! Prepares a context on the pool: once however many ask, and whether or not they stay.

use std::sync::Arc;

use actorpool_worker::{Job, erased::Prepared};
use bytes::Bytes;

use super::{ContextId, Kind, Store, Stored};
use crate::{
    clock::{Moment, Nanos, nanos},
    failure::{Failure, Limit},
    jobs::{TurnHost, catch_panic},
    memory::Charge,
    pool::{Bell, Caller, Class, Input, Pool, Task, Terms, Turn, Work},
};

/// What a context is made from.
pub(crate) struct Recipe {
    /// A context that is ready, if `bytes` is a patch to it.
    pub base: Option<Arc<Stored>>,
    pub bytes: Bytes,
    /// Covers `bytes`.
    pub charge: Arc<Charge>,
}

impl Store {
    /// Finds the context made from `recipe`, or starts preparing it for a call that waits until
    /// `wanted_by`.
    pub(crate) async fn share(
        self: &Arc<Self>,
        kind: &Arc<Kind>,
        recipe: Recipe,
        caller: &Arc<Caller>,
        wanted_by: Moment,
        pool: &Pool,
    ) -> Arc<Stored> {
        let base = recipe.base.as_ref().map(|base| base.id);
        let id = ContextId::of(kind.code.name, base, &recipe.bytes).await;
        let (stored, is_new) = self.find_or_add(id, kind, base);
        if is_new {
            let now = Moment::now();
            let terms = Terms {
                caller: caller.clone(),
                lane: kind.lane,
                arrived: now,
                deadline: now + nanos(self.prepare_timeout),
                class: Class::Preparation { patch: base.is_some(), wanted_by },
                bytes: recipe.bytes.len(),
            };
            let preparation = Preparation { store: self.clone(), stored: stored.clone(), recipe };
            pool.submit_and_rouse(Task::new(terms, preparation), now);
        }
        stored
    }

    /// Finds or prepares a context during an actor's turn. A turn cannot wait, so if the same
    /// context is in preparation elsewhere, both prepare it and the first result stands.
    pub(crate) fn share_within(
        self: &Arc<Self>,
        turn: &Turn,
        kind: &Arc<Kind>,
        recipe: Recipe,
    ) -> Result<Arc<Stored>, Failure> {
        let base = recipe.base.as_ref().map(|base| base.id);
        let id = ContextId::in_one_step(kind.code.name, base, &recipe.bytes);
        let (stored, is_new) = self.find_or_add(id, kind, base);
        if !stored.prepared.initialized() {
            let preparation = Preparation { store: self.clone(), stored: stored.clone(), recipe };
            let began = Moment::now();
            match preparation.prepare(turn) {
                Ok(prepared) => preparation.publish(prepared, Moment::now() - began),
                Err(failure) if is_new => _ = preparation.fail(failure),
                Err(failure) => return Err(failure),
            }
        }
        match stored.prepared.get() {
            Some(Err(failure)) => Err(failure.clone()),
            _ => Ok(stored),
        }
    }
}

struct Preparation {
    store: Arc<Store>,
    stored: Arc<Stored>,
    recipe: Recipe,
}

impl Preparation {
    fn prepare(&self, turn: &Turn) -> Result<Prepared, Failure> {
        let Self { store, stored, recipe: Recipe { base, bytes, charge } } = self;
        let Kind { code, source_scale, patch_scale, .. } = &*stored.kind;
        let reserve = |bytes| store.resize(stored, stored.room.bytes().saturating_add(bytes));
        // The decoded message is gone by the time the context is ready, so it is the call's.
        let decoded = charge.sibling();
        let scale = base.as_ref().and(patch_scale.as_ref()).unwrap_or(source_scale);
        scale.check(bytes, &|bytes| decoded.grow(bytes))?;
        let host = TurnHost::new(turn, &reserve);
        let job = Job::new(&host);
        let prepared = catch_panic(|| {
            host.judge(match base {
                Some(base) => (code.patch)(base.value(), bytes, &job),
                None => (code.prepare)(bytes, &job),
            })
        })??;
        store.resize(stored, prepared.size)?;
        Ok(prepared)
    }

    fn publish(&self, Prepared { value, size }: Prepared, time: Nanos) {
        self.store.figures.record(self.stored.kind.code.name, time, size);
        let _ = self.stored.prepared.set(Ok(value));
    }
}

impl Work for Preparation {
    fn run(&self, turn: &Turn) -> Bell {
        let (_, may_run) = turn.next_item()?;
        match may_run.map_err(Failure::from).and_then(|()| self.prepare(turn)) {
            Ok(prepared) => {
                self.publish(prepared, turn.run_time());
                None
            }
            Err(failure) => self.fail(failure),
        }
    }

    fn fail(&self, failure: Failure) -> Bell {
        let failure = match failure {
            Failure::DeadlinePassed(_) => Failure::TooLarge {
                what: "the time to prepare this context",
                limit: Limit::PrepareTimeout(self.store.prepare_timeout),
            },
            other => other,
        };
        // It leaves the store first, or a caller that retries at once would find it again.
        if !self.stored.prepared.initialized() {
            self.store.remove(&self.stored);
            let _ = self.stored.prepared.set(Err(failure));
        }
        None
    }

    fn input(&self, _: u32) -> Input<'_> {
        Input { context: Some(self.stored.id.into()), bytes: &[] }
    }
}
