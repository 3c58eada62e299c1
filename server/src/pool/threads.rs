//! The life of a pool thread.

use std::{io, ops::Range, sync::Arc, time::Duration};

use super::{
    Shared, Task, Turn,
    crew::{Crew, Effects, Role, SeatId},
    priority,
    sync::{self, thread},
    watchdog::Suspects,
};
use crate::clock::{Moment, nanos};

pub(crate) const THREAD_NAME: &str = "pool";

/// How long a thread beyond the parallelism stays around for the next loan of a core.
const SPARE_LINGER: Duration = Duration::from_secs(1);

pub(super) struct Assignment {
    pub task: Arc<Task>,
    pub items: Range<u32>,
    pub suspects: Suspects,
    pub began: Moment,
}

enum Step {
    Run(Assignment),
    Park,
    Linger,
    Exit,
}

pub(super) fn spawn(shared: &Arc<Shared>, seat: SeatId) -> io::Result<()> {
    let builder =
        thread::Builder::new().name(THREAD_NAME.into()).stack_size(shared.config.stack_size);
    let shared = shared.clone();
    builder.spawn(move || abort_on_panic(|| serve(&shared, seat))).map(drop)
}

/// A worker's panic is a result. The scheduler's leaves its books wrong, and is fatal.
pub(super) fn abort_on_panic(scheduler: impl FnOnce()) {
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

fn serve(shared: &Arc<Shared>, seat: SeatId) {
    let cursor = {
        let record = &mut shared.crew.lock().seats[seat];
        record.thread = Some((thread::current(), priority::ThreadId::current()));
        record.cursor.clone()
    };
    let wake_up = |may_retire| {
        let now = sync::now();
        shared.with_crew(|crew, effects| next_step(crew, seat, may_retire, now, effects))
    };

    let mut step = wake_up(false);
    loop {
        step = match step {
            Step::Run(assignment) => {
                let turn = Turn::new(shared, seat, &cursor, &assignment);
                let bell = assignment.task.work.run(&turn);
                let (progress, now) = turn.end();
                shared.with_crew(|crew, effects| {
                    crew.finish(seat, progress, bell, now);
                    next_step(crew, seat, false, now, effects)
                })
            }
            Step::Park => {
                thread::park();
                wake_up(false)
            }
            Step::Linger => {
                let until = sync::now() + nanos(SPARE_LINGER);
                thread::park_timeout(SPARE_LINGER);
                wake_up(sync::now() >= until)
            }
            Step::Exit => return,
        };
    }
}

fn next_step(
    crew: &mut Crew,
    seat: SeatId,
    may_retire: bool,
    now: Moment,
    effects: &mut Effects,
) -> Step {
    if crew.seats[seat].role == Role::Roused {
        crew.look_for_work(seat, now, effects);
    }
    let role = crew.seats[seat].role;
    if role == Role::Idle && !crew.closed {
        if !crew.has_spare_threads() {
            return Step::Park;
        } else if !may_retire {
            return Step::Linger;
        }
    }
    // Even a thread that was written off before it could begin goes through its slice.
    if let Some(slice) = &mut crew.seats[seat].slice {
        slice.begin_at(now);
        let (task, items) = (slice.task.clone(), slice.items.clone());
        return Step::Run(Assignment { task, items, suspects: crew.suspects.clone(), began: now });
    }
    crew.ring_bells(effects);
    crew.remove(seat);
    Step::Exit
}
