//! The state of one running server, which its threads share.

use std::{
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use actorpool_worker::Registry;
use opentelemetry::metrics::Meter;

use crate::{
    Settings, StartError,
    access::Access,
    actors::Actors,
    clock::{Nanos, jittered, nanos},
    contexts::{Preload, Store},
    failure::Failure,
    life::{Life, Phase},
    memory::Budget,
    metrics::Figures,
    pool::{self, Pool, Standing, StartedJob},
    telemetry::Tracer,
    workers::{Catalog, StartHook},
};

/// Health, reflection and status have memory of their own, so that being busy never fails them.
const DISCOVERY_MEMORY_BYTES: usize = 32 << 20;

pub(crate) struct Replica {
    /// Tells this server from every other, earlier or elsewhere.
    pub instance: u64,
    pub settings: Settings,
    pub access: Access,
    pub catalog: Catalog,
    pub pool: Arc<Pool>,
    pub actors: Arc<Actors>,
    pub contexts: Arc<Store>,
    pub preloads: Vec<Preload>,
    pub call_memory: Arc<Budget>,
    pub discovery_memory: Arc<Budget>,
    /// Calls that failed before they named a worker.
    pub unrouted: Figures,
    pub tracer: Tracer,
    pub life: Arc<Life>,
    /// Jittered, so that replicas that got the same input do not restart together.
    stuck_liveness: Nanos,
}

impl Replica {
    pub(crate) fn new(
        registry: Registry,
        settings: Settings,
        meter: &Meter,
        tracer: Tracer,
    ) -> Result<(Arc<Self>, Vec<StartHook>), StartError> {
        let life = Arc::<Life>::default();
        let access = Access::new(&settings.access, &life.draining)?;
        let (catalog, hooks) = Catalog::new(registry, &settings, meter)?;
        let preloads = Preload::read_all(&settings, &catalog)?;
        let pool = Pool::start(pool::Config {
            cores: settings.parallelism.cores(),
            lanes: catalog.lanes.iter().map(|lane| lane.limits(&settings)).collect(),
            max_queued: settings.max_queued,
            memory: settings.call_memory,
            stuck_grace: nanos(settings.stuck_grace),
            stack_size: settings.stack_size,
        })?;
        let (pool, contexts) = (Arc::new(pool), Arc::new(Store::new(&settings, meter)));
        let replica = Self {
            instance: RandomState::new().hash_one(()),
            actors: Actors::new(&catalog.kinds, &settings, &pool, &contexts),
            catalog,
            pool,
            contexts,
            preloads,
            call_memory: Budget::for_calls(settings.call_memory),
            discovery_memory: Budget::for_calls(DISCOVERY_MEMORY_BYTES),
            unrouted: Figures::default(),
            access,
            life,
            tracer,
            stuck_liveness: nanos(jittered(settings.stuck_liveness)),
            settings,
        };
        Ok((Arc::new(replica), hooks))
    }

    pub(crate) fn count_unrouted(&self, failure: Failure) -> Failure {
        self.unrouted.accept().end(Err(&failure));
        failure
    }

    /// The figures of every worker and kind by name, and those of the calls that named none.
    pub(crate) fn figures(&self) -> impl Iterator<Item = (&str, &Figures)> {
        let workers = self.catalog.workers.iter().map(|worker| (&*worker.name, &worker.figures));
        let kinds = self.catalog.kinds.iter().map(|kind| (&*kind.code.name, &kind.figures));
        workers.chain(kinds).chain([("(none)", &self.unrouted)])
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.life.phase() == Phase::Serving
    }

    /// A stuck thread still burns the container's quota, and only a restart ends it. A stuck start
    /// hook does not count: it would hang again.
    pub(crate) fn check_liveness(&self) -> Result<(), &'static str> {
        let pool = self.pool.snapshot();
        let is_stuck_for_good = |job: &StartedJob| {
            matches!(job.standing, Standing::WrittenOff { stuck_for } if stuck_for >= Some(self.stuck_liveness))
                && job.lane != self.catalog.start_lane
        };
        if pool.stalled {
            Err("no thread is left to run jobs, and the system refuses to start one")
        } else if pool.started.iter().any(is_stuck_for_good) {
            Err("a thread has been stuck too long (ACTORPOOL_STUCK_LIVENESS)")
        } else {
            Ok(())
        }
    }
}
