//! An actor's letters, and the one task that works them off.

use std::{
    collections::VecDeque,
    sync::{Arc, Weak},
};

use actorpool_proto::v1::Termination;
use parking_lot::MutexGuard;

use super::{
    Actor, Actors, Ending, Sender,
    letter::{Letter, Subject},
    ties::Ties,
    turn::{ActorTurn, Body},
};
use crate::{
    clock::{Moment, Nanos},
    failure::{Failure, Limit, Overload},
    jobs::Courier,
    memory::{Account, Charge},
    pool::{Class, Estimate, MARGIN, SHORT, Task, Terms},
};

/// What a letter holds apart from its bytes.
const LETTER_BYTES: usize = 128;

/// A turn takes its deadline from this many letters and the last, so that a long mailbox costs no more.
const LETTERS_FOR_DEADLINE: usize = 32;

/// Keeps sweeping a full mailbox to a tenth of the time.
const SWEEP_PAUSE_PER_LETTER: Nanos = 200;

pub(super) struct State {
    pub phase: Phase,
    pub letters: VecDeque<Letter>,
    /// The letter being handled. It stays here, so that it is answered even if its turn never ends.
    pub current: Option<Letter>,
    /// `None` while a turn has it.
    pub body: Option<Body>,
    /// A turn is queued or running.
    pub has_turn: bool,
    /// The latest turn, and when it is due.
    turn: Weak<Task<ActorTurn>>,
    turn_due: Moment,
    /// What a message costs, and whether the last one was more than short work.
    cost: Estimate,
    was_slow: bool,
    next_sweep: Moment,
    pub ties: Option<Box<Ties>>,
}

/// An actor passes through these in order, though it may skip `Stopping` and `Halting`.
pub(super) enum Phase {
    Open,
    /// Takes no more messages, and handles those that it has.
    Stopping(Ending),
    /// Handles nothing more.
    Halting(Ending),
    /// Its code has run for the last time, and its letters are being turned away.
    Clearing(Arc<Termination>),
    /// Waits for its children to end.
    Cleared(Arc<Termination>),
    /// Its name is free.
    Gone(Arc<Termination>),
}

impl Phase {
    pub(super) fn termination(&self) -> Option<&Arc<Termination>> {
        match self {
            Self::Open | Self::Stopping(_) | Self::Halting(_) => None,
            Self::Clearing(ended) | Self::Cleared(ended) | Self::Gone(ended) => Some(ended),
        }
    }
}

impl State {
    /// Whoever makes it queues its first turn.
    pub(super) fn new(body: Body, props: Letter) -> Self {
        Self {
            phase: Phase::Open,
            letters: [props].into(),
            current: None,
            body: Some(body),
            has_turn: true,
            turn: Weak::new(),
            turn_due: Moment::default(),
            cost: Estimate::default(),
            was_slow: false,
            next_sweep: Moment::default(),
            ties: None,
        }
    }

    pub(super) fn measure(&mut self, cost: Nanos, now: Moment) {
        self.cost.record(cost, now);
        self.was_slow = cost > SHORT;
    }

    /// Drops the asks that nobody waits for any more, unless it has just done so.
    fn sweep(&mut self, now: Moment) -> bool {
        let due = now >= self.next_sweep;
        if due {
            self.next_sweep = now + SWEEP_PAUSE_PER_LETTER * self.letters.len() as u64;
            self.letters
                .retain(|it| !matches!(it.subject, Subject::Message) || it.sender.is_waiting(now));
        }
        due
    }

    fn check_backlog(&self, deadline: Moment, now: Moment) -> Result<(), Failure> {
        let each = self.cost.least(now).unwrap_or(0);
        let (needs, has) = (each * self.letters.len() as u64, deadline - now);
        if needs as f64 > MARGIN * has as f64 {
            return Err(Failure::Overloaded(Overload::MailboxBacklog { needs, has }));
        }
        Ok(())
    }
}

impl Actors {
    /// Room for a letter of `bytes` in the mailbox that `account` stands for.
    pub(super) fn mailbox_room(
        &self,
        account: &Arc<Account>,
        bytes: usize,
    ) -> Result<Charge, Failure> {
        self.check_mailbox(account, bytes + LETTER_BYTES)?;
        let charge = Charge::empty(account);
        charge.admit(bytes + LETTER_BYTES).map(|()| charge)
    }

    pub(super) fn check_mailbox(&self, account: &Account, bytes: usize) -> Result<(), Failure> {
        let limit = self.max_mailbox_bytes;
        if bytes > limit {
            Err(Failure::TooLarge { what: "the message", limit: Limit::MailboxSize(limit) })
        } else if account.held() + bytes > limit {
            Err(Failure::Overloaded(Overload::Mailbox))
        } else {
            Ok(())
        }
    }
}

impl Actor {
    /// A tell that this admits is handled, but the pool may yet refuse an Ask. A call passes its `courier`.
    pub(crate) fn post(
        self: &Arc<Self>,
        message: &[u8],
        sender: Sender,
        now: Moment,
        courier: Option<&Courier>,
    ) -> Result<(), Failure> {
        if let Some(idleness) = &self.idleness {
            idleness.touch(now);
        }
        let bytes = message.into();
        let mut state = self.state.lock();
        let charge = match self.admit(&mut state, message.len(), sender.deadline(), now) {
            Ok(charge) => charge,
            Err(failure) => {
                drop(state);
                if !matches!(sender, Sender::Caller(_)) {
                    self.bury(&sender, message, false, &failure);
                }
                return Err(failure);
            }
        };
        state.letters.push_back(Letter { subject: Subject::Message, bytes, sender, charge });
        self.ensure_turn(state, now, courier);
        Ok(())
    }

    fn admit(
        &self,
        state: &mut State,
        bytes: usize,
        deadline: Moment,
        now: Moment,
    ) -> Result<Charge, Failure> {
        match &state.phase {
            Phase::Open => {}
            Phase::Stopping(ending) | Phase::Halting(ending) => {
                return Err(Ending::failure(&self.name, ending.message()));
            }
            Phase::Clearing(ended) | Phase::Cleared(ended) | Phase::Gone(ended) => {
                return Err(Ending::failure(&self.name, &ended.message));
            }
        }
        let try_once = |state: &State| {
            state.check_backlog(deadline, now)?;
            self.actors.mailbox_room(&self.mailbox_memory, bytes)
        };
        match try_once(state) {
            Err(Failure::Overloaded(_)) if state.sweep(now) => try_once(state),
            verdict => verdict,
        }
    }

    /// Adds a letter whose room was set aside, unless the actor is stopping. One that answers each
    /// reply with a request would otherwise never get to the end of its mailbox.
    pub(super) fn notify(self: &Arc<Self>, letter: Letter) {
        let mut state = self.state.lock();
        if matches!(state.phase, Phase::Open) {
            state.letters.push_back(letter);
            self.ensure_turn(state, Moment::now(), None);
        }
    }

    /// Queues a turn, or makes the one that there is due in time for the last letter.
    pub(super) fn ensure_turn(
        self: &Arc<Self>,
        mut state: MutexGuard<State>,
        now: Moment,
        courier: Option<&Courier>,
    ) {
        if !std::mem::replace(&mut state.has_turn, true) {
            let turn = self.new_turn(&mut state, now);
            drop(state);
            return self.submit(turn, now, courier);
        }
        let due = state.letters.back().map_or(Moment::NEVER, |letter| letter.sender.deadline());
        if due < state.turn_due || (state.turn_due <= now && due < Moment::NEVER) {
            state.turn_due = due;
            let turn = state.turn.upgrade();
            drop(state);
            turn.inspect(|turn| self.actors.pool.hasten(&**turn, due, now));
        }
    }

    /// It is due when the first of those who wait gives up, or else as a job without a deadline is.
    pub(super) fn new_turn(self: &Arc<Self>, state: &mut State, now: Moment) -> Arc<Task> {
        let letters = state.letters.iter().take(LETTERS_FOR_DEADLINE).chain(state.letters.back());
        let default = now + self.kind.limits.time_allowed(None);
        let due = |letter: &Letter| match letter.sender.deadline() {
            Moment::NEVER => (default, false),
            deadline => (deadline, letter.is_ask() && matches!(state.phase, Phase::Open)),
        };
        let first = letters.map(due).filter(|&(deadline, _)| deadline > now).min();
        let (deadline, for_an_ask) = first.unwrap_or((default, false));
        let terms = Terms {
            caller: self.caller.clone(),
            lane: self.kind.lane,
            arrived: now,
            deadline,
            class: Class::Turn { slow: state.was_slow, for_an_ask },
            bytes: 0,
        };
        let turn = Task::new(terms, ActorTurn(self.clone()));
        (state.turn, state.turn_due) = (Arc::downgrade(&turn), deadline);
        turn
    }

    /// The pool has refused the actor's turn. That refuses the Asks that are due about as soon as
    /// the turn was, and whatever else waits gets another.
    pub(super) fn refuse_asks(self: &Arc<Self>, failure: &Failure) {
        let (now, mut state) = (Moment::now(), self.state.lock());
        let until = state.turn_due + (state.turn_due - now);
        let is_refused = |letter: &Letter| letter.is_ask() && letter.sender.deadline() <= until;
        let refused: VecDeque<_>;
        (refused, state.letters) =
            std::mem::take(&mut state.letters).into_iter().partition(is_refused);
        state.has_turn = false;
        let is_idle = state.letters.is_empty() && matches!(state.phase, Phase::Open);
        if is_idle {
            drop(state);
        } else {
            self.ensure_turn(state, now, None);
        }
        refused.into_iter().for_each(|letter| self.turn_away(letter, false, failure));
    }

    pub(super) fn submit(&self, task: Arc<Task>, now: Moment, courier: Option<&Courier>) {
        match courier {
            Some(courier) => {
                self.actors.pool.submit([task], now);
                courier.rouse_after_burst();
            }
            None => self.actors.pool.submit_and_rouse(task, now),
        }
    }

    /// The messages in its mailbox.
    pub(crate) fn waiting(&self) -> usize {
        self.state.lock().letters.len()
    }

    pub(crate) fn is_stopping(&self) -> bool {
        !matches!(self.state.lock().phase, Phase::Open)
    }
}
