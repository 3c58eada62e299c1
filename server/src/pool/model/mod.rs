//! The real pool under shuttle, which tries its threads' interleavings. A lost wake-up or a lost
//! outcome shows as a deadlock. Unless a test says otherwise there is no watchdog to paper over it.
//!
//! `cargo test -p actorpool --lib --features model-check pool::model`

pub(super) mod sync;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    task::{Wake, Waker},
};

use shuttle::{
    scheduler::{PctScheduler, RandomScheduler},
    sync::{Condvar, Mutex},
    thread,
};

use super::{Bell, Input, Pool, Task, Turn, Work, policy::SLICE, testing};
use crate::{
    clock::{MICROSECOND, MILLISECOND, Nanos, SECOND},
    failure::Failure,
};

const SCHEDULES: usize = 3000;

/// Random schedules, and those that favour a few well-placed switches.
fn check(model: fn()) {
    let model = move || {
        sync::reset_clock();
        model();
    };
    let mut config = shuttle::Config::new();
    config.stack_size = 256 << 10;
    shuttle::Runner::new(RandomScheduler::new_from_seed(1, SCHEDULES), config.clone()).run(model);
    shuttle::Runner::new(PctScheduler::new_from_seed(2, 4, SCHEDULES), config).run(model);
}

#[derive(Default)]
struct Signal(Mutex<bool>, Condvar);

impl Signal {
    fn set(&self) {
        *self.0.lock().unwrap() = true;
        self.1.notify_all();
    }

    fn wait(&self) {
        drop(self.1.wait_while(self.0.lock().unwrap(), |set| !*set));
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.set();
    }
}

type Code = Box<dyn Fn(&Step) -> Result<(), Failure> + Send + Sync>;

/// Its outcome is heard only when its bell is rung.
struct Job {
    code: Code,
    input: [u8; 8],
    cores: Arc<Cores>,
    runs: Vec<AtomicUsize>,
    restarts: AtomicUsize,
    left: AtomicUsize,
    outcome: std::sync::OnceLock<Result<(), Failure>>,
    heard: Arc<Signal>,
}

struct Cores {
    limit: AtomicUsize,
    in_use: AtomicUsize,
}

impl Cores {
    fn enter(&self) {
        let in_use = self.in_use.fetch_add(1, SeqCst) + 1;
        assert!(in_use <= self.limit.load(SeqCst), "more jobs run than there are cores");
        thread::yield_now();
    }

    fn leave(&self) {
        self.in_use.fetch_sub(1, SeqCst);
    }
}

struct Step<'a> {
    turn: &'a Turn<'a>,
    cores: &'a Cores,
}

impl Step<'_> {
    /// Works for `time`, and then reaches a checkpoint.
    fn work(&self, time: Nanos) -> Result<(), Failure> {
        sync::advance(time);
        self.cores.leave();
        let result = self.turn.checkpoint();
        self.cores.enter();
        result
    }
}

impl Job {
    fn answer(&self, outcome: Result<(), Failure>) -> Bell {
        self.outcome.set(outcome).is_ok().then(|| Waker::from(self.heard.clone()))
    }
}

impl Work for Job {
    fn run(&self, turn: &Turn) -> Bell {
        while let Some((item, may_run)) = turn.next_item() {
            assert_eq!(self.runs[item as usize].fetch_add(1, SeqCst), 0, "an item ran twice");
            self.cores.enter();
            let step = Step { turn, cores: &self.cores };
            let result = may_run.map_err(Failure::from).and_then(|()| (self.code)(&step));
            self.cores.leave();
            if result.is_err() && turn.take_back_item() {
                self.runs[item as usize].fetch_sub(1, SeqCst);
                self.restarts.fetch_add(1, SeqCst);
                return None;
            }
            if result.is_err() || self.left.fetch_sub(1, SeqCst) == 1 {
                return self.answer(result);
            }
        }
        None
    }

    fn fail(&self, failure: Failure) -> Bell {
        self.answer(Err(failure))
    }

    fn input(&self, _: u32) -> Input<'_> {
        Input { context: None, bytes: &self.input }
    }
}

struct Model {
    pool: Pool,
    cores: Arc<Cores>,
    inputs: AtomicUsize,
}

impl Model {
    fn new(cores: usize) -> Arc<Self> {
        Self::on(Pool::without_watchdog(testing::config(cores)).unwrap(), cores)
    }

    fn on(pool: Pool, cores: usize) -> Arc<Self> {
        let cores = Arc::new(Cores { limit: cores.into(), in_use: 0.into() });
        Arc::new(Self { pool, cores, inputs: 0.into() })
    }

    fn submit(
        &self,
        items: u32,
        timeout: Nanos,
        code: impl Fn(&Step) -> Result<(), Failure> + Send + Sync + 'static,
    ) -> Arc<Task<Job>> {
        let task = self.enqueue(items, timeout, code);
        self.pool.rouse();
        task
    }

    fn enqueue(
        &self,
        items: u32,
        timeout: Nanos,
        code: impl Fn(&Step) -> Result<(), Failure> + Send + Sync + 'static,
    ) -> Arc<Task<Job>> {
        let job = Job {
            code: Box::new(code),
            input: (self.inputs.fetch_add(1, SeqCst) as u64).to_le_bytes(),
            cores: self.cores.clone(),
            runs: (0..items).map(|_| 0.into()).collect(),
            restarts: 0.into(),
            left: (items as usize).into(),
            outcome: Default::default(),
            heard: Arc::default(),
        };
        let task = Task::new(testing::terms(0, 0, items, sync::now(), timeout), job);
        self.pool.submit([task.clone() as Arc<Task>], sync::now());
        task
    }

    fn tiny(&self) -> Arc<Task<Job>> {
        self.submit(1, FOREVER, |step| step.work(MICROSECOND))
    }

    /// A job that reaches checkpoints until it is stopped or released. Returns once it runs.
    fn long(&self) -> (Arc<Task<Job>>, Arc<AtomicBool>) {
        let (started, released) = (Arc::new(Signal::default()), Arc::new(AtomicBool::new(false)));
        let (start, release) = (started.clone(), released.clone());
        let task = self.submit(1, FOREVER, move |step| {
            start.set();
            while !release.load(SeqCst) {
                step.work(SLICE)?;
            }
            Ok(())
        });
        started.wait();
        (task, released)
    }

    fn round(&self) {
        sync::advance(MILLISECOND);
        let shared = &self.pool.shared;
        shared.with_crew(|crew, effects| {
            crew.make_round(shared.config.stuck_grace, sync::now(), effects)
        });
    }

    /// Waits until every core is free and nothing is left in the pool's books.
    fn settle(&self) {
        let settled = || {
            let crew = self.pool.shared.crew.lock();
            crew.free_cores == crew.cores && crew.seats.iter().all(|(_, seat)| seat.slice.is_none())
        };
        while !settled() {
            thread::yield_now();
        }
        let pool = self.pool.snapshot();
        assert_eq!((pool.queued, pool.running(), pool.written_off()), (0, 0, 0));
        assert!(self.pool.shared.crew.lock().policy.tasks.is_empty());
    }
}

const FOREVER: Nanos = 1000 * SECOND;

fn outcome(task: &Task<Job>) -> Result<(), &'static str> {
    task.work.heard.wait();
    task.work.outcome.get().unwrap().clone().map_err(|failure| failure.reason().name)
}

fn concurrently<T: Send + 'static>(
    model: &Arc<Model>,
    action: impl FnOnce(&Model) -> T + Send + 'static,
) -> thread::JoinHandle<T> {
    let model = model.clone();
    thread::spawn(move || action(&model))
}

#[test]
fn no_wake_up_or_bell_is_lost_between_tiny_jobs() {
    check(|| {
        let model = Model::new(2);
        let three_jobs = |model: &Model| {
            assert_eq!(outcome(&model.tiny()), Ok(()));
            let pair = [model.tiny(), model.tiny()];
            assert_eq!(pair.map(|task| outcome(&task)), [Ok(()), Ok(())]);
        };
        let other = concurrently(&model, three_jobs);
        three_jobs(&model);
        other.join().unwrap();
        model.settle();
    });
}

#[test]
fn every_item_of_a_batch_runs_once_while_slices_overrun() {
    check(|| {
        let model = Model::new(2);
        let calls = AtomicUsize::new(0);
        let batch = model.submit(8, FOREVER, move |step| {
            step.work(if calls.fetch_add(1, SeqCst) % 3 == 2 { 2 * SLICE } else { MICROSECOND })
        });
        assert_eq!((outcome(&model.tiny()), outcome(&batch)), (Ok(()), Ok(())));
        assert!(batch.work.runs.iter().all(|runs| runs.load(SeqCst) == 1));
        model.settle();
    });
}

#[test]
fn long_jobs_lend_their_cores_and_get_them_back() {
    check(|| {
        let model = Model::new(2);
        let long = [model.long(), model.long()];
        let short = [model.tiny(), model.tiny()];
        assert_eq!(short.map(|task| outcome(&task)), [Ok(()), Ok(())]);
        long.iter().for_each(|(_, released)| released.store(true, SeqCst));
        assert_eq!(long.map(|(task, _)| outcome(&task)), [Ok(()), Ok(())]);
        model.settle();
    });
}

#[test]
fn a_cancel_reaches_its_own_job_wherever_that_is() {
    check(|| {
        let model = Model::new(1);
        let (long, _) = model.long();
        let (first, second) = (model.tiny(), model.tiny());
        let cancelled: [Arc<Task>; 2] = [first.clone(), long.clone()];
        let canceller = concurrently(&model, move |model| {
            cancelled.iter().for_each(|task| model.pool.cancel(task, Failure::Cancelled));
        });
        assert_eq!((outcome(&second), outcome(&long)), (Ok(()), Err("CANCELLED")));
        assert!(matches!(outcome(&first), Ok(()) | Err("CANCELLED")));
        canceller.join().unwrap();
        model.settle();
    });
}

#[test]
fn trials_that_fail_pause_or_start_again_and_each_job_ends_once() {
    static RESTARTS: AtomicUsize = AtomicUsize::new(0);
    check(|| {
        let model = Model::new(1);
        let long = |step: &Step| (0..5).try_for_each(|_| step.work(SLICE));
        let jobs = [4, 3, 2, 1, 5].map(|order| model.enqueue(1, order * FOREVER, long));
        let cancelled: Arc<Task> = jobs[4].clone();
        let canceller =
            concurrently(&model, move |it| it.pool.cancel(&cancelled, Failure::Cancelled));
        for job in &jobs[..4] {
            assert_eq!(outcome(job), Ok(()));
            RESTARTS.fetch_add(job.work.restarts.load(SeqCst), SeqCst);
        }
        canceller.join().unwrap();
        model.settle();
    });
    assert!(RESTARTS.load(SeqCst) > 0, "no schedule has restarted a job");
}

#[test]
fn a_job_that_waits_for_an_overdue_one_with_its_input_runs_when_that_returns() {
    check(|| {
        let model = Model::new(2);
        model.cores.limit.store(3, SeqCst);
        let (started, gate) = (Arc::new(Signal::default()), Arc::new(Signal::default()));
        let (start, held) = (started.clone(), gate.clone());
        let overdue = model.submit(1, FOREVER, move |_| {
            start.set();
            held.wait();
            Ok(())
        });
        started.wait();
        model.pool.cancel(&*overdue, Failure::Cancelled);
        model.round();
        model.inputs.store(0, SeqCst);
        let retry = model.tiny();
        gate.set();
        assert_eq!(outcome(&retry), Ok(()));
        model.settle();
    });
}

#[test]
fn closing_answers_everything_and_ends_every_thread() {
    check(|| {
        let model = Model::new(1);
        let (long, _) = model.long();
        let submitter = concurrently(&model, |model| [model.tiny(), model.tiny()]);
        model.pool.close();
        assert_eq!(outcome(&long), Err("SHUTTING_DOWN"));
        for task in submitter.join().unwrap() {
            assert!(matches!(outcome(&task), Ok(()) | Err("SHUTTING_DOWN")));
        }
        model.settle();
    });
}

#[test]
fn a_job_may_return_just_as_it_is_written_off() {
    check(|| {
        let model = Model::new(1);
        model.cores.limit.store(2, SeqCst);
        let gate = Arc::new(Signal::default());
        let held = gate.clone();
        let stuck = model.submit(1, MILLISECOND, move |step| {
            held.wait();
            step.work(MICROSECOND)
        });
        let next = model.tiny();
        let watchdog = concurrently(&model, |model| (0..3).for_each(|_| model.round()));
        gate.set();
        assert_eq!(outcome(&next), Ok(()));
        assert!(matches!(outcome(&stuck), Ok(()) | Err("DEADLINE_PASSED")));
        watchdog.join().unwrap();
        model.settle();
    });
}

#[test]
fn the_watchdog_never_sleeps_through_a_deadline() {
    check(|| {
        let mut config = testing::config(1);
        config.stuck_grace = FOREVER;
        let model = Model::on(Pool::start(config).unwrap(), 1);
        assert_eq!(outcome(&model.tiny()), Ok(()));
        let gate = Arc::new(Signal::default());
        let held = gate.clone();
        let blocked = model.submit(1, MILLISECOND, move |_| {
            held.wait();
            Ok(())
        });
        sync::advance(MILLISECOND);
        assert_eq!(outcome(&blocked), Err("DEADLINE_PASSED"));
        gate.set();
        model.settle();
    });
}

#[test]
fn a_visitor_that_meets_a_long_job_is_relieved_and_lends_its_core() {
    check(|| {
        let model = Model::new(1);
        assert_eq!(outcome(&model.tiny()), Ok(()));
        model.settle();

        let (called, released) = (Arc::new(Signal::default()), Arc::new(AtomicBool::new(false)));
        let (call, release) = (called.clone(), released.clone());
        let visitor = concurrently(&model, |model| {
            let visitor = model.pool.visitor(move || call.set());
            let long = model.enqueue(1, FOREVER, move |step| {
                while !release.load(SeqCst) {
                    step.work(SLICE)?;
                }
                Ok(())
            });
            (visitor.visit().is_err(), outcome(&long))
        });
        called.wait();
        assert_eq!(outcome(&model.tiny()), Ok(()));
        released.store(true, SeqCst);
        assert_eq!(visitor.join().unwrap(), (true, Ok(())));
        model.settle();
    });
}

#[test]
fn visitors_leave_no_job_behind() {
    check(|| {
        let model = Model::new(1);
        let bursts = |model: &Model| {
            let visitor = model.pool.visitor(|| ());
            for _ in 0..2 {
                let burst =
                    [(); 2].map(|()| model.enqueue(1, FOREVER, |step| step.work(MICROSECOND)));
                assert!(visitor.visit().is_ok());
                assert_eq!(burst.map(|task| outcome(&task)), [Ok(()), Ok(())]);
            }
        };
        let other = concurrently(&model, bursts);
        bursts(&model);
        other.join().unwrap();
        model.settle();
    });
}
