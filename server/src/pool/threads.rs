//! The life of a pool thread.

use std::{io, ops::Range, sync::Arc, time::Duration};

use super::{
    Shared, Task, Turn,
    crew::{Crew, Cursor, Effects, Role, SeatId},
    policy::SLICE,
    priority,
    sync::{self, thread},
    visitor::Relieved,
    watchdog::Suspects,
};
use crate::clock::{Moment, Nanos, nanos};

/// How long a thread beyond the parallelism stays around for the next loan of a core.
const SPARE_LINGER: Duration = Duration::from_secs(1);

pub(super) struct Assignment {
    pub task: Arc<Task>,
    pub items: Range<u32>,
    pub suspects: Suspects,
    pub began: Moment,
    /// How long one item may run before the pool has another look at it.
    pub patience: Nanos,
}

pub(super) enum Step {
    Run(Assignment),
    Look,
    Park,
    Linger,
    Leave(Result<(), Relieved>),
}

pub(super) fn spawn(shared: &Arc<Shared>, seat: SeatId) -> io::Result<()> {
    let builder = thread::Builder::new().name("pool".into()).stack_size(shared.config.stack_size);
    let shared = shared.clone();
    let serve = move || _ = follow(&shared, seat, &take_seat(&shared, seat), Step::Look);
    builder.spawn(|| abort_on_panic(serve)).map(drop)
}

/// A worker's panic is a result. The scheduler's leaves its books wrong, and is fatal.
pub(crate) fn abort_on_panic(scheduler: impl FnOnce()) {
    struct Guard;
    impl Drop for Guard {
        fn drop(&mut self) {
            if std::thread::panicking() && !cfg!(test) {
                std::process::abort();
            }
        }
    }
    let _guard = Guard;
    scheduler();
}

/// Tells the pool which thread sits at `seat`.
pub(super) fn take_seat(shared: &Shared, seat: SeatId) -> Arc<Cursor> {
    let record = &mut shared.crew.lock().seats[seat];
    record.thread = Some((thread::current(), priority::ThreadId::current()));
    record.cursor.clone()
}

/// Takes steps until the thread exits or, if it is a visitor, leaves.
pub(super) fn follow(
    shared: &Arc<Shared>,
    seat: SeatId,
    cursor: &Cursor,
    mut step: Step,
) -> Result<(), Relieved> {
    let wake_up = |may_retire| {
        let now = sync::now();
        shared.with_crew(|crew, effects| next_step(crew, seat, may_retire, now, effects))
    };

    loop {
        step = match step {
            Step::Run(assignment) => {
                let turn = Turn::new(shared, seat, cursor, &assignment);
                let bell = assignment.task.work.run(&turn);
                let report = turn.end();
                let now = report.now;
                shared.with_crew(|crew, effects| {
                    crew.finish(seat, report, bell);
                    next_step(crew, seat, false, now, effects)
                })
            }
            Step::Look => wake_up(false),
            Step::Park => {
                thread::park();
                wake_up(false)
            }
            Step::Linger => {
                let until = sync::now() + nanos(SPARE_LINGER);
                thread::park_timeout(SPARE_LINGER);
                wake_up(sync::now() >= until)
            }
            Step::Leave(how) => return how,
        };
    }
}

pub(super) fn next_step(
    crew: &mut Crew,
    seat: SeatId,
    may_retire: bool,
    now: Moment,
    effects: &mut Effects,
) -> Step {
    if crew.seats[seat].role == Role::Starting {
        crew.welcome(seat, now, effects);
    }
    if crew.seats[seat].role == Role::Roused {
        crew.look_for_work(seat, now, effects);
    }
    let role = crew.seats[seat].role;
    if role == Role::Idle && !crew.closed {
        if crew.usable_threads() <= crew.cores {
            return Step::Park;
        } else if !may_retire {
            return Step::Linger;
        }
    }
    // Even a thread that was written off before it could begin goes through its slice.
    crew.seats[seat].held_since = now;
    if let Some(slice) = &crew.seats[seat].slice {
        let (task, items) = (slice.task.clone(), slice.items.clone());
        // An item that usually takes about a slice is better finished than paused.
        let patience = SLICE + slice.expected.filter(|&cost| cost <= 2 * SLICE).unwrap_or(0);
        let suspects = crew.suspects.clone();
        return Step::Run(Assignment { task, items, suspects, began: now, patience });
    }
    crew.ring_bells(effects);
    Step::Leave(match &crew.seats[seat].visits {
        Some(visits) if visits.is_relieved() => Err(Relieved),
        Some(_) => Ok(()),
        None => {
            crew.remove(seat);
            Ok(())
        }
    })
}
