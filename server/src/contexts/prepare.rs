//! Prepares a context on the pool: once however many ask, and whether or not they stay.

use std::sync::Arc;

use actorpool_worker::{Job, erased::Prepared};
use bytes::Bytes;

use super::{ContextId, Kind, Store, Stored};
use crate::{
    clock::{Moment, nanos},
    failure::{Failure, Limit},
    jobs::{TurnHost, catch_panic},
    memory::Charge,
    pool::{Bell, Caller, Input, Pool, Shape, Task, Terms, Turn, Work},
};

impl Store {
    /// Finds the context made from `source`, or starts preparing it. `charge` covers `source`.
    pub(crate) async fn share(
        self: &Arc<Self>,
        kind: &Arc<Kind>,
        source: Bytes,
        charge: &Arc<Charge>,
        caller: &Caller,
        pool: &Pool,
    ) -> Arc<Stored> {
        let id = ContextId::of(kind.code.name, &source).await;
        let (stored, is_new) = self.find_or_add(id, kind);
        if is_new {
            let now = Moment::now();
            let terms = Terms {
                // A share of its own, or its distant deadline would put it behind all the jobs.
                caller: Arc::new(Caller::new(format!("{} (contexts)", caller.name))),
                lane: kind.lane,
                arrived: now,
                deadline: now + nanos(self.prepare_timeout),
                shape: Shape::Single,
                bytes: source.len(),
            };
            let (store, stored, _charge) = (self.clone(), stored.clone(), charge.clone());
            let preparation = Preparation { store, stored, source, _charge };
            pool.submit([Task::new(terms, preparation) as Arc<Task>], now);
            pool.rouse();
        }
        stored
    }
}

struct Preparation {
    store: Arc<Store>,
    stored: Arc<Stored>,
    source: Bytes,
    _charge: Arc<Charge>,
}

impl Preparation {
    fn prepare(&self, turn: &Turn) -> Result<Prepared, Failure> {
        let Self { store, stored, source, .. } = self;
        let reserve = |bytes| store.resize(stored, stored.room.bytes().saturating_add(bytes));
        stored.kind.source_scale.check(source, &reserve)?;
        let host = TurnHost::new(turn, &reserve);
        let prepare = stored.kind.code.prepare;
        let prepared = catch_panic(|| host.judge(prepare(source, &Job::new(&host))))??;
        store.resize(stored, prepared.size)?;
        Ok(prepared)
    }
}

impl Work for Preparation {
    fn run(&self, turn: &Turn) -> Bell {
        let (_, may_run) = turn.next_item()?;
        match may_run.map_err(Failure::from).and_then(|()| self.prepare(turn)) {
            Ok(Prepared { value, size }) => {
                self.store.figures.record(self.stored.kind.code.name, turn.run_time(), size);
                let _ = self.stored.prepared.set(Ok(value));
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
