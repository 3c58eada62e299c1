//! ListWorkers and GetStatus.

use std::cmp::Reverse;

use actorpool_proto::v1::{
    ActorKindInfo, ActorsStatus, CallerStatus, GetStatusResponse, ListWorkersResponse, RunningJob,
    WorkerInfo, WorkerState, WorkerStatus,
};

use crate::{
    clock::MICROSECOND,
    contexts::Preload,
    metrics::Figures,
    pool::{LaneId, Snapshot, Standing},
    replica::Replica,
    workers::Worker,
};

/// How many callers and jobs a status lists.
const TOP: usize = 10;

pub(super) fn workers(replica: &Replica) -> ListWorkersResponse {
    let describe = |worker: &Worker| {
        let (state, cause) = match (worker.started.get(), replica.pool.check_lane(worker.lane)) {
            (None, _) => (WorkerState::Starting, String::new()),
            (Some(Err(failure)), _) => (WorkerState::Unavailable, failure.message()),
            (_, Err(failure)) => (WorkerState::Unavailable, failure.message()),
            _ => (WorkerState::Ready, String::new()),
        };
        WorkerInfo {
            name: worker.name.clone(),
            description: worker.description.clone(),
            input_type: worker.input_type.clone(),
            output_type: worker.output_type.clone(),
            context_type: worker.context.iter().map(|kind| &*kind.code.source_type).collect(),
            patch_type: worker.patch_type().cloned().unwrap_or_default(),
            state: state.into(),
            state_cause: cause,
        }
    };
    let kinds = replica.catalog.kinds.iter().map(|kind| ActorKindInfo {
        name: kind.code.name.clone(),
        description: kind.description.clone(),
        props_type: kind.code.props.full_name(),
        message_type: kind.code.message.full_name(),
        reply_type: kind.code.reply.full_name(),
        context_type: kind.context.iter().map(|kind| &*kind.code.source_type).collect(),
    });
    ListWorkersResponse {
        actor_kinds: kinds.collect(),
        workers: replica.catalog.workers.iter().map(|it| describe(it)).collect(),
    }
}

pub(super) fn status(replica: &Replica) -> GetStatusResponse {
    let mut pool = replica.pool.snapshot();
    pool.callers.sort_by_key(|load| Reverse((load.recent, load.queued)));
    pool.started.sort_by_key(|job| Reverse(job.age));
    let callers = pool.callers.iter().take(TOP).filter(|load| load.recent > 0 || load.queued > 0);
    let callers = callers.map(|load| CallerStatus {
        name: load.caller.name.to_string(),
        recent_run_micros: load.recent / MICROSECOND,
        queued: load.queued as u32,
    });
    let jobs = pool.started.iter().take(TOP).map(|job| RunningJob {
        worker: replica.catalog.lanes[job.lane].name.clone(),
        caller: job.caller.name.to_string(),
        age_micros: job.age / MICROSECOND,
        paused: job.standing == Standing::Paused,
        stuck: matches!(job.standing, Standing::WrittenOff { .. }),
    });
    GetStatusResponse {
        parallelism: replica.settings.parallelism.cores() as u32,
        parallelism_reason: replica.settings.parallelism.reason().into(),
        queued: pool.queued as u32,
        running: pool.running() as u32,
        stuck: pool.written_off() as u32,
        paused: pool.paused() as u32,
        threads: pool.threads as u32,
        replica: rustix::system::uname().nodename().to_string_lossy().into(),
        version: env!("CARGO_PKG_VERSION").into(),
        ready: Some(replica.is_ready()),
        connections: replica.life.connections.len() as u32,
        call_bytes: replica.call_memory.used() as u64,
        call_budget_bytes: replica.call_memory.limit() as u64,
        contexts: Some(replica.contexts.status()),
        workers: replica
            .catalog
            .workers
            .iter()
            .map(|it| figures(&it.name, &it.figures, it.lane, &pool))
            .collect(),
        busiest_callers: callers.collect(),
        oldest_jobs: jobs.collect(),
        instance: replica.instance,
        preloaded: replica.preloads.iter().map(Preload::status).collect(),
        max_message_bytes: replica.settings.max_message_size as u64,
        max_batch_items: replica.settings.max_batch_items as u64,
        actors: replica.settings.actors.then(|| actors(replica, &pool)),
    }
}

fn actors(replica: &Replica, pool: &Snapshot) -> ActorsStatus {
    let (actors, kinds) = (&replica.actors, replica.catalog.kinds.iter());
    ActorsStatus {
        count: actors.directory.len() as u32,
        bytes: actors.memory.used() as u64,
        budget_bytes: actors.memory.limit() as u64,
        dead_letters: actors.dead_letters.count(),
        terminations: actors.directory.terminations().map(|(why, n)| (why.into(), n)).collect(),
        kinds: kinds.map(|it| figures(&it.code.name, &it.figures, it.lane, pool)).collect(),
    }
}

fn figures(name: &str, figures: &Figures, lane: LaneId, pool: &Snapshot) -> WorkerStatus {
    let (outcomes, running, lane) = (figures.outcomes(), pool.running_on(lane), &pool.lanes[lane]);
    let nonzero = |(name, count): (&str, u64)| (count > 0).then(|| (name.to_owned(), count));
    WorkerStatus {
        name: name.into(),
        accepted: figures.accepted(),
        outcomes: outcomes.iter().filter_map(|(name, it)| nonzero((name, it.calls))).collect(),
        items: outcomes.iter().filter_map(|(name, it)| nonzero((name, it.items))).collect(),
        run_micros: lane.busy / MICROSECOND,
        running: running as u32,
        stuck: lane.written_off as u32,
    }
}
