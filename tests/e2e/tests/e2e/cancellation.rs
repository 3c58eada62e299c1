//! Callers that leave.

use std::{cell::Cell, sync::Arc, time::Duration};

use actorpool::{
    Error, Job, Registry, Worker,
    game::{FindPath, Map, Search},
};
use actorpool_e2e::*;
use actorpool_worker::{Context, Host};
use futures_util::future::join_all;
use parking_lot::Mutex;

#[tokio::test]
async fn of_three_jobs_the_one_not_cancelled_finishes_with_no_further_traffic() {
    let rig = Rig::start(1).await;
    for [first, second, kept] in [[0, 1, 2], [1, 0, 2], [0, 2, 1], [2, 0, 1], [1, 2, 0], [2, 1, 0]]
    {
        let (gates, mut calls) = ([(); 3].map(|()| Gate::shut()), Vec::new());
        for (index, gate) in (0..).zip(&gates) {
            calls.push(Some(rig.step(gate.blocking(index))));
            gates[0].reached_by(1).await;
            rig.queued(index as u32).await;
        }
        for cancelled in [first, second] {
            let before = ended(&rig).await;
            calls[cancelled] = None;
            until(async || ended(&rig).await > before).await;
        }

        gates.iter().for_each(Gate::open);
        assert_eq!(calls[kept].take().unwrap().await, Ok(kept as u64));
        rig.settled().await;
        let ran = gates.each_ref().map(|gate| !gate.arrivals().is_empty());
        assert_eq!(ran, [true, kept == 1, kept == 2]);
    }
}

async fn ended(rig: &Rig) -> u64 {
    rig.figures("Step").await.outcomes.values().sum()
}

#[tokio::test]
async fn a_job_never_sees_the_cancellation_of_the_one_before_it() {
    let rig = Rig::start(1).await;
    let (never, open, mut stream) = (Gate::shut(), Gate::counter(), rig.stream().await);
    for round in 0..2000 {
        let (a, b) = (2 * round, 2 * round + 1);
        stream.start([stream_job(a, "Step", never.polite(a))]);
        while round % 2 == 0 && never.arrivals().last() != Some(&a) {
            tokio::task::yield_now().await;
        }
        stream.send([stream_job(b, "Step", open.polite(b))], &[a]);
        let mut replies = stream.replies(2).await;
        replies.remove(&a).unwrap().fails("CANCELLED", "");
        assert_eq!(decode::<Echo>(replies.remove(&b).unwrap().unwrap()).value, b);
    }
    stream.finish().await;
}

#[tokio::test]
async fn a_job_outlives_the_grace_of_the_cancelled_one_before_it() {
    let rig = Rig::with(1, |settings| settings.stuck_grace = DEADLINE).await;
    let (first, second) = (Gate::shut(), Gate::shut());
    let cancelled = rig.step(first.polite(1));
    first.reached_by(1).await;
    drop(cancelled);
    let call = rig.step(second.polite(2));
    first.stopped(1).await;

    tokio::time::sleep(2 * DEADLINE).await;
    let status = rig.status().await;
    assert_eq!((status.running, status.stuck), (1, 0));
    second.open();
    assert_eq!(call.await, Ok(2));
}

#[tokio::test]
async fn cancelling_at_random_moments_leaks_no_thread_and_no_count() {
    let rig = Rig::start(3).await;
    let (gate, mut random) = (Gate::shut(), fastrand::Rng::with_seed(1));
    for _ in 0..100 {
        let calls = (0..10).map(|value| {
            let step = if random.bool() { gate.polite(value) } else { echo(value) };
            let single = rig.step(step.clone());
            let several = rig.fork_join(batch("Step", vec![step; 5]));
            let stay = Duration::from_micros(random.u64(..5000));
            tokio::time::timeout(stay, async { tokio::join!(single, several) })
        });
        join_all(calls).await;
    }

    rig.settled().await;
    let outcomes = rig.figures("Step").await.outcomes;
    assert!(outcomes["CANCELLED"] > 0 && !gate.arrivals().is_empty(), "{outcomes:?}");
    let _all_at_once = rig.occupy(3).await;
    assert_eq!(rig.status().await.running, 3);
}

/// `leave` makes the caller of a batch go away while both threads are in one of its items.
async fn assert_no_item_starts_after(leave: impl FnOnce(Client, Call<ForkJoinResponse>)) {
    let rig = Rig::with(2, |settings| settings.stuck_grace = PATIENCE).await;
    let (gate, caller) = (Gate::shut(), rig.another().await);
    let call = caller.fork_join(batch("Step", (0..1000).map(|value| gate.blocking(value))));
    gate.reached_by(2).await;
    leave(caller, call);
    until(async || rig.figures("Step").await.outcomes.contains_key("CANCELLED")).await;

    gate.open();
    rig.settled().await;
    assert_eq!(gate.arrivals().len(), 2);
}

#[tokio::test]
async fn a_dropped_connection_stops_its_batch() {
    assert_no_item_starts_after(|caller, call| {
        tokio::spawn(call);
        caller.hang_up();
    })
    .await;
}

#[tokio::test]
async fn a_reset_call_stops_its_batch() {
    assert_no_item_starts_after(|_, call| drop(call)).await;
}

/// FindPath, made to perform a step in place of one of its checkpoints.
struct Interrupted(Arc<Mutex<Option<(usize, Step)>>>);

#[derive(Default)]
struct Interrupter<'a> {
    checkpoints: Cell<usize>,
    plan: Option<((usize, Step), &'a Job<'a>)>,
}

impl Host for Interrupter<'_> {
    fn checkpoint(&self) -> Result<(), Error> {
        let index = self.checkpoints.replace(self.checkpoints.get() + 1);
        match &self.plan {
            Some(((at, step), job)) if *at == index => step.clone().perform(job).map(drop),
            _ => Ok(()),
        }
    }
}

impl Worker for Interrupted {
    type Input = PathQuery;
    type Output = Path;
    type Context = Map;
    type Scratch = Search;

    fn run(
        &self,
        query: PathQuery,
        map: &Map,
        search: &mut Search,
        job: &Job,
    ) -> Result<Path, Error> {
        let plan = self.0.lock().take().map(|plan| (plan, job));
        FindPath.run(query, map, search, &Job::new(&Interrupter { plan, ..Default::default() }))
    }
}

#[tokio::test]
async fn a_scratch_left_at_any_checkpoint_gives_the_same_bytes_as_a_fresh_one() {
    let mut random = fastrand::Rng::with_seed(2);
    let cells = (0..200 * 200).map(|_| random.u8(1..=9)).collect();
    let grid = Grid { width: 200, height: 200, cells, ..Grid::default() };
    let (abandoned, next) = (route((0, 0), (199, 199)), route((150, 3), (10, 180)));

    let (map, counter) =
        (Map::prepare(grid.clone(), &Job::unlimited()).unwrap(), Interrupter::default());
    let fresh = |query, job| FindPath.run(query, &map, &mut Search::default(), &job).unwrap();
    fresh(abandoned, Job::new(&counter));
    assert!(counter.checkpoints.get() > 3, "the search is too short to interrupt");
    let expected = fresh(next, Job::unlimited()).encode_to_vec();

    let plan = Arc::new(Mutex::new(None));
    let rig =
        Rig::serve(Registry::new().worker("Path", Interrupted(plan.clone())), settings(1)).await;
    let id = rig.share("Path", &grid).await.unwrap();
    for checkpoint in 0..counter.checkpoints.get() {
        let gate = Gate::shut();
        *plan.lock() = Some((checkpoint, gate.polite(0)));
        let call = rig.dispatch(job("Path", abandoned).on(&id));
        gate.reached_by(1).await;
        drop(call);
        rig.settled().await;
        let output = rig.dispatch(job("Path", next).on(&id)).await.unwrap().output;
        assert_eq!(output.unwrap(), expected, "after checkpoint {checkpoint}");
    }
}
