//! How an actor stops: its last letters, its stop hook, its children, and then the announcement.

use std::{borrow::Cow, sync::Arc};

use actorpool_proto::v1::{Termination, TerminationReason};

use super::{Actor, Sender, directory::ActorId, letter::Letter, mailbox::Phase};
use crate::{clock::Moment, failure::Failure};

/// Why an actor ends.
#[derive(Clone)]
pub(crate) struct Ending {
    reason: TerminationReason,
    message: Cow<'static, str>,
}

impl Ending {
    pub(crate) fn because(reason: TerminationReason) -> Self {
        let message = match reason {
            TerminationReason::ParentStopped => "its parent ended",
            TerminationReason::Idle => "it had no message for its idle timeout",
            TerminationReason::Shutdown => "the server is shutting down",
            TerminationReason::StartFailed => {
                "the caller of its Spawn left, or the deadline passed"
            }
            TerminationReason::Forgotten => "it ended too long ago for the server to remember why",
            _ => "a caller stopped it",
        };
        Self { reason, message: message.into() }
    }

    pub(super) fn stopped(message: impl Into<Cow<'static, str>>) -> Self {
        Self { reason: TerminationReason::Stopped, message: message.into() }
    }

    pub(super) fn by(reason: TerminationReason, failure: &Failure) -> Self {
        Self { reason, message: failure.message().into() }
    }

    pub(super) fn message(&self) -> &str {
        &self.message
    }

    pub(super) fn of(&self, name: &str, id: ActorId) -> Arc<Termination> {
        Arc::new(Termination {
            name: name.into(),
            actor_id: id.to_string(),
            reason: self.reason.into(),
            message: self.message.to_string(),
        })
    }

    /// What a message to an actor that takes no more fails with.
    pub(super) fn failure(name: &str, why: &str) -> Failure {
        Failure::ActorNotFound(format!("actor \"{name}\" has stopped: {why}"))
    }
}

impl Actor {
    /// Stops it after the messages that it has accepted.
    pub(crate) fn stop(self: &Arc<Self>, ending: Ending) {
        let mut state = self.state.lock();
        if matches!(state.phase, Phase::Open) {
            state.phase = Phase::Stopping(ending);
            self.ensure_turn(state, Moment::now(), None);
        }
    }

    /// Stops it after the letter that it is handling, if any.
    pub(crate) fn stop_at_once(self: &Arc<Self>, ending: Ending) {
        let failure = Ending::failure(&self.name, ending.message());
        let letters = {
            let mut state = self.state.lock();
            if state.phase.termination().is_some() {
                return;
            }
            state.phase = Phase::Halting(ending);
            std::mem::take(&mut state.letters)
        };
        letters.into_iter().for_each(|letter| self.turn_away(letter, false, &failure));
        self.ensure_turn(self.state.lock(), Moment::now(), None);
    }

    /// Whether nobody wants the actor that is being built.
    pub(super) fn is_abandoned(&self) -> bool {
        let phase = &self.state.lock().phase;
        matches!(phase, Phase::Halting(ending) if ending.reason == TerminationReason::StartFailed)
    }

    /// Ends it here and now, whatever its turn is doing. The letter being handled gets `failure`.
    pub(super) fn end(self: &Arc<Self>, ending: Ending, failure: Failure) {
        let termination = ending.of(&self.name, self.id);
        let (current, waiting, body) = {
            let state = &mut *self.state.lock();
            if state.phase.termination().is_some() {
                return;
            }
            state.phase = Phase::Clearing(termination.clone());
            (state.current.take(), std::mem::take(&mut state.letters), state.body.take())
        };
        drop(body);
        self.log(&ending);
        self.cancel_idle_alarm();

        // Dead letters come before the termination, and callers' answers after the name is free.
        let left_behind = Ending::failure(&self.name, ending.message());
        let letters = (current.map(|letter| (letter, true, &failure)).into_iter())
            .chain(waiting.into_iter().map(|letter| (letter, false, &left_behind)));
        let (calls, others): (Vec<_>, Vec<_>) =
            letters.partition(|(letter, ..)| matches!(letter.sender, Sender::Caller(_)));
        let turn_away = |(letter, delivered, failure)| self.turn_away(letter, delivered, failure);
        others.into_iter().for_each(turn_away);
        self.cut_ties(&Ending::because(match ending.reason {
            TerminationReason::Shutdown => TerminationReason::Shutdown,
            _ => TerminationReason::ParentStopped,
        }));
        self.state.lock().phase = Phase::Cleared(termination);
        self.announce_if_childless();
        calls.into_iter().for_each(turn_away);
    }

    pub(super) fn turn_away(&self, letter: Letter, delivered: bool, failure: &Failure) {
        letter.settle(self, delivered, Err(failure.clone())).inspect(|bell| bell.wake_by_ref());
    }

    fn log(&self, ending: &Ending) {
        let is_fault =
            matches!(ending.reason, TerminationReason::Panicked | TerminationReason::Stuck);
        if is_fault && let Some(left_out) = self.actors.fault_logs.pass() {
            let (actor, kind, reason) = (&*self.name, &self.kind.code.name, ending.reason);
            tracing::warn!(actor, id = %self.id, kind, ?reason, left_out, "an actor has failed");
        }
    }

    /// A parent keeps its name until its children have freed theirs, so that its successor can
    /// spawn the same ones.
    fn announce_if_childless(self: &Arc<Self>) {
        let termination = {
            let state = &mut *self.state.lock();
            let childless = state.ties.as_ref().is_none_or(|ties| ties.children.is_empty());
            let (Phase::Cleared(termination), true) = (&state.phase, childless) else { return };
            let termination = termination.clone();
            state.phase = Phase::Gone(termination.clone());
            termination
        };
        self.actors.directory.remove(self, termination.clone());
        let _ = self.ended.set(termination);
        let ties = self.state.lock().ties.take();
        for (watcher, room) in ties.into_iter().flat_map(|ties| ties.watchers.into_values()) {
            watcher.hear_of(self, room);
        }
        if let Some(parent) = &self.parent {
            parent.state.lock().ties().children.remove(&self.id);
            parent.announce_if_childless();
        }
    }
}
