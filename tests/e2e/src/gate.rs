use std::{sync::Arc, time::Duration};

use actorpool::{Error, Job};
use parking_lot::{Condvar, Mutex};

use crate::{Step, until};

/// Gate `n` is at index `n - 1`. They are global because a context's preparation has no `self`.
static GATES: Mutex<Vec<Arc<Shared>>> = Mutex::new(Vec::new());

/// A place where jobs are counted, and wait while it is shut. Dropping it opens it.
pub struct Gate {
    id: u64,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    opened: Condvar,
}

#[derive(Default)]
struct State {
    open: bool,
    arrivals: Vec<u64>,
    stopped: usize,
    last_thread: Option<std::thread::Thread>,
}

impl Gate {
    /// A gate at which jobs wait.
    pub fn shut() -> Self {
        let (shared, mut gates) = (Arc::<Shared>::default(), GATES.lock());
        gates.push(shared.clone());
        Self { id: gates.len() as u64, shared }
    }

    /// A gate that only counts.
    pub fn counter() -> Self {
        let gate = Self::shut();
        gate.open();
        gate
    }

    /// Lets present and future jobs through.
    pub fn open(&self) {
        self.shared.state.lock().open = true;
        self.shared.opened.notify_all();
    }

    /// Makes future jobs wait.
    pub fn shut_again(&self) {
        self.shared.state.lock().open = false;
    }

    /// A step that holds its thread at this gate, whatever it is told.
    pub fn blocking(&self, value: u64) -> Step {
        Step { value, gate: self.id, ..Step::default() }
    }

    /// A step that reaches checkpoints while it waits at this gate.
    pub fn polite(&self, value: u64) -> Step {
        Step { checkpoints: true, ..self.blocking(value) }
    }

    /// The values of the steps that have come here, in order.
    pub fn arrivals(&self) -> Vec<u64> {
        self.shared.state.lock().arrivals.clone()
    }

    /// Whether the last step came here on a thread of this name.
    pub fn was_reached_on(&self, thread: &str) -> bool {
        self.shared.state.lock().last_thread.as_ref().is_some_and(|it| it.name() == Some(thread))
    }

    /// Waits until `count` steps have come here.
    #[track_caller]
    pub fn reached_by(&self, count: usize) -> impl Future<Output = ()> {
        until(async move || self.shared.state.lock().arrivals.len() >= count)
    }

    /// Waits until `count` steps have been stopped here by a checkpoint.
    #[track_caller]
    pub fn stopped(&self, count: usize) -> impl Future<Output = ()> {
        until(async move || self.shared.state.lock().stopped >= count)
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.open();
    }
}

pub(crate) fn pass(step: &Step, job: &Job) -> Result<(), Error> {
    let Some(index) = step.gate.checked_sub(1) else { return Ok(()) };
    let gate = GATES.lock()[index as usize].clone();
    {
        let mut state = gate.state.lock();
        state.arrivals.push(step.value);
        state.last_thread = Some(std::thread::current());
    }
    loop {
        if step.checkpoints {
            job.checkpoint().inspect_err(|_| gate.state.lock().stopped += 1)?;
        }
        let mut state = gate.state.lock();
        if state.open {
            return Ok(());
        }
        gate.opened.wait_for(&mut state, Duration::from_millis(1));
    }
}
