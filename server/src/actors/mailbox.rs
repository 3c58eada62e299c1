//! An actor's letters, and the one task that works them off.

use std::{
    collections::VecDeque,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use actorpool_proto::v1::Termination;

use super::{
    Actor, Actors, Ending, Sender,
    letter::{Letter, Subject},
    ties::Ties,
    turn::{ActorTurn, Body},
};
use crate::{
    clock::{MICROSECOND, Moment, Nanos},
    failure::{Failure, Limit, Overload},
    jobs::Courier,
    memory::{Account, Charge},
    pool::{Caller, Shape, Task, Terms},
};

/// What a letter holds apart from its bytes.
const LETTER_BYTES: usize = 128;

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
    /// The least that a message has cost lately.
    least_cost: Nanos,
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
            least_cost: 0,
            next_sweep: Moment::default(),
            ties: None,
        }
    }

    pub(super) fn measure(&mut self, cost: Nanos) {
        // One slow message says little about the next, and a run of them a lot.
        self.least_cost = cost.min((2 * self.least_cost).max(cost / 64) + MICROSECOND);
    }

    /// Whether the caller must now queue a turn.
    pub(super) fn claim_turn(&mut self) -> bool {
        !std::mem::replace(&mut self.has_turn, true)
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
        let (needs, has) = (self.least_cost * self.letters.len() as u64, deadline - now);
        // The same margin as the pool's.
        if needs > has / 5 * 4 {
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
    /// The only admission that a message goes through. A call passes its `courier`.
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
        if state.claim_turn() {
            drop(state);
            self.queue_turn(now, courier);
        }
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
            if state.claim_turn() {
                drop(state);
                self.queue_turn(Moment::now(), None);
            }
        }
    }

    pub(super) fn queue_turn(self: &Arc<Self>, now: Moment, courier: Option<&Courier>) {
        // Turns of one share start in order, so quick actors must not queue behind slow ones.
        let caller = match self.is_slow.load(Relaxed) {
            true => Arc::new(Caller::new(format!("{} (slow)", self.caller.name))),
            false => self.caller.clone(),
        };
        let terms = Terms {
            caller,
            lane: self.kind.lane,
            arrived: now,
            deadline: Moment::NEVER,
            shape: Shape::Single,
            bytes: 0,
        };
        let task: Arc<Task> = Task::new(terms, ActorTurn(self.clone()));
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
