//! Lets an I/O thread run tiny work itself. Waking a pool thread and being woken in turn takes
//! longer than such work does.
//!
//! "Tiny" is only an estimate, so a visitor names a relief. If it is still in a job when a slice
//! has passed, the relief is called to take over its other duties, and the job goes on like any
//! other: it holds a core, lends it, and may be written off.

use std::sync::Arc;

use super::{
    Pool, Shared,
    crew::{Crew, Cursor, Effects, Role, Seat, SeatId, Urgency},
    policy::SLICE,
    sync, threads,
};
use crate::clock::Moment;

pub(super) type Relief = Box<dyn FnOnce() + Send>;

/// A visitor's part of its seat.
pub(super) struct Visits {
    /// `None` once it has been called.
    relief: Option<Relief>,
    began: Moment,
}

/// It belongs to the thread that made it.
pub(crate) struct Visitor {
    shared: Arc<Shared>,
    seat: SeatId,
    cursor: Arc<Cursor>,
}

/// The visit took too long, and the relief has been called.
pub(crate) struct Relieved;

impl Pool {
    pub(crate) fn visitor(&self, relief: impl FnOnce() + Send + 'static) -> Visitor {
        let visits = Visits { relief: Some(Box::new(relief)), began: Moment::default() };
        let seat = self.shared.crew.lock().add_seat(Role::Away, Some(visits));
        Visitor {
            shared: self.shared.clone(),
            seat,
            cursor: threads::take_seat(&self.shared, seat),
        }
    }
}

impl Visitor {
    /// Does what [`Pool::rouse`] does, but runs the queued work here if that is quicker.
    pub(crate) fn visit(&self) -> Result<(), Relieved> {
        let now = sync::now();
        let step = self.shared.with_crew(|crew, effects| {
            if crew.free_cores > 0 {
                crew.free_cores -= 1;
                let seat = &mut crew.seats[self.seat];
                seat.role = Role::Roused;
                seat.visits.as_mut().expect("this is a visitor's seat").began = now;
            } else {
                crew.rouse(Urgency::Normal, now, effects);
            }
            threads::next_step(crew, self.seat, false, now, effects)
        });
        threads::follow(&self.shared, self.seat, &self.cursor, step)
    }
}

impl Drop for Visitor {
    fn drop(&mut self) {
        self.shared.crew.lock().remove(self.seat);
    }
}

impl Visits {
    pub(super) fn is_relieved(&self) -> bool {
        self.relief.is_none()
    }
}

impl Crew {
    /// Whether the thread at `seat` should take more work, if there is any.
    pub(super) fn may_stay(&self, seat: SeatId, now: Moment) -> bool {
        self.seats[seat].visits.as_ref().is_none_or(|visits| {
            !visits.is_relieved() && self.backlog_is_tiny() && now - visits.began < SLICE
        })
    }
}

impl Seat {
    pub(super) fn relieve_if_overdue(&mut self, now: Moment, effects: &mut Effects) {
        if let Some(visits) = &mut self.visits
            && self.slice.is_some()
            && now - visits.began >= SLICE
        {
            effects.reliefs.extend(visits.relief.take());
        }
    }
}
