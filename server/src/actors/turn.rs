//! An actor's slice on a core: as many letters as fit.

use std::{cell::RefCell, sync::Arc};

use actorpool_proto::v1::TerminationReason;
use actorpool_worker::{
    Reply,
    erased::{AnyActor, Encoded},
};

use super::{
    Actor, Ending,
    letter::{Handled, Subject},
    mailbox::Phase,
    scope::TurnScope,
};
use crate::{
    clock::Moment,
    contexts::Stored,
    failure::{Failure, Limit, Overload},
    jobs::{OUTPUT_KEY, catch_panic},
    memory::Charge,
    pool::{Bell, Input, SLICE, Turn, Work},
};

/// What only a turn touches.
pub(super) struct Body {
    /// `None` until the props have been handled.
    code: Option<Box<dyn AnyActor>>,
    pub holdings: Holdings,
}

pub(super) struct Holdings {
    pub context: RefCell<Option<Arc<Stored>>>,
    /// Covers the actor and the state that it has declared.
    pub memory: Charge,
}

impl Body {
    pub(super) fn new(context: Option<Arc<Stored>>, memory: Charge) -> Self {
        Self { code: None, holdings: Holdings { context: RefCell::new(context), memory } }
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        // An actor's `Drop` is its own code too.
        let _ = catch_panic(|| drop(self.code.take()));
    }
}

pub(super) struct ActorTurn(pub Arc<Actor>);

enum Step {
    Handle {
        subject: Subject,
        bytes: Arc<[u8]>,
        wants_reply: bool,
    },
    Stop(Ending),
    /// The body is back in the actor. If letters remain, it needs another turn.
    Leave {
        comes_back: bool,
    },
}

impl Work for ActorTurn {
    fn run(&self, turn: &Turn) -> Bell {
        let actor = &self.0;
        let _ = turn.next_item()?;
        let mut body = actor.state.lock().body.take();
        let (mut now, mut bell): (_, Bell) = (turn.began(), None);
        loop {
            let step = actor.next_step(&mut body, now, now - turn.began() < SLICE);
            let Some(taken) = body.as_mut() else {
                if matches!(step, Step::Leave { comes_back: true }) {
                    let next = actor.new_turn(&mut actor.state.lock(), now);
                    actor.submit(next, now, None);
                }
                return bell;
            };
            // Nobody knows how long the next step takes, so the last reply does not wait for it.
            bell.take().inspect(|bell| bell.wake_by_ref());

            let (ending, failure) = match step {
                Step::Handle { subject, bytes, wants_reply } => {
                    let is_message = matches!(subject, Subject::Props | Subject::Message);
                    let result = actor.handle(taken, subject, &bytes, wants_reply, turn);
                    let began = std::mem::replace(&mut now, Moment::now());
                    match result {
                        Err(failure @ Failure::WorkerPanicked(_)) => {
                            (Ending::by(TerminationReason::Panicked, &failure), failure)
                        }
                        Err(failure) if taken.code.is_none() => {
                            (Ending::by(TerminationReason::StartFailed, &failure), failure)
                        }
                        result => {
                            let ran = now - began;
                            if let Some(idleness) = actor.idleness.as_ref().filter(|_| is_message) {
                                idleness.touch(now);
                            }
                            bell = actor.settle(result.map(|reply| Handled { reply, began, ran }));
                            continue;
                        }
                    }
                }
                Step::Stop(ending) => {
                    (actor.run_stop_hook(taken, ending, turn), Failure::Cancelled)
                }
                // It was ended from outside while this turn ran.
                Step::Leave { .. } => return None,
            };
            drop(body);
            actor.end(ending, failure);
            return None;
        }
    }

    fn fail(&self, failure: Failure) -> Bell {
        let (reason, failure) = match failure {
            Failure::Overloaded(_) => {
                self.0.refuse_asks(&Failure::Overloaded(Overload::AskBacklog));
                return None;
            }
            Failure::DeadlinePassed(_) => {
                let limit = Limit::TurnTimeout(self.0.actors.turn_timeout);
                (TerminationReason::Stuck, Failure::TooLarge { what: "the actor's turn", limit })
            }
            other => (TerminationReason::Shutdown, other),
        };
        self.0.end(Ending::by(reason, &failure), failure);
        None
    }

    fn input(&self, _: u32) -> Input<'_> {
        Input { context: Some(self.0.id.0.into()), bytes: &[] }
    }
}

impl Actor {
    fn next_step(&self, body: &mut Option<Body>, now: Moment, has_time: bool) -> Step {
        let state = &mut *self.state.lock();
        if state.phase.termination().is_some() {
            return Step::Leave { comes_back: false };
        }
        while has_time && let Some(letter) = state.letters.pop_front() {
            let wanted = match &letter.subject {
                // A Spawn whose caller has left takes its letter back itself.
                Subject::Props | Subject::Reply(_) => true,
                Subject::Message => letter.sender.claim(now),
                Subject::Termination(ended) => state.ties().stop_watching(ended.id),
            };
            if wanted {
                letter.sender.end_wait(now);
                let (subject, bytes) = (letter.subject.clone(), letter.bytes.clone());
                let wants_reply = letter.sender.wants_reply();
                state.current = Some(letter);
                return Step::Handle { subject, bytes, wants_reply };
            }
        }
        match &state.phase {
            Phase::Stopping(ending) | Phase::Halting(ending) if has_time => {
                return Step::Stop(ending.clone());
            }
            Phase::Open if state.letters.is_empty() => state.has_turn = false,
            _ => {}
        }
        // A burst must not leave its capacity with an idle actor.
        if !state.has_turn && state.letters.capacity() > 4 {
            state.letters = Default::default();
        }
        // Seeing no letter and giving up the turn happen under one hold of the lock. Otherwise a
        // sender could come in between, count on this turn, and queue none.
        state.body = body.take();
        Step::Leave { comes_back: state.has_turn }
    }

    /// Returns the reply as field 1 of a message, if one is wanted.
    fn handle(
        self: &Arc<Self>,
        body: &mut Body,
        subject: Subject,
        bytes: &[u8],
        wants_reply: bool,
        turn: &Turn,
    ) -> Result<Vec<u8>, Failure> {
        let scope = TurnScope::new(self, &body.holdings, turn, body.code.is_none());
        let reserve = |bytes| scope.reserve(bytes);
        let mut reply = Vec::new();
        let Some(code) = &mut body.code else {
            self.kind.props_scale.check(bytes, &reserve)?;
            body.code = Some(scope.run(|| (self.kind.code.build)(bytes, &scope))?);
            return Ok(reply);
        };
        match subject {
            Subject::Props | Subject::Message => {
                self.kind.message_scale.check(bytes, &reserve)?;
                if wants_reply {
                    reply.reserve(64);
                    reply.push(OUTPUT_KEY);
                }
                scope.run(|| code.handle(bytes, wants_reply.then_some(&mut reply), &scope))?;
                self.kind.limits.check_reply(reply.len())?;
            }
            Subject::Reply(outcome) => {
                let (request, outcome) = *outcome;
                let outcome = Reply(outcome.map(|of| Encoded { of, bytes: bytes.into() }));
                scope.run(|| code.on_reply(request, outcome, &scope))?;
            }
            Subject::Termination(other) => {
                let ended =
                    other.ended.get().expect("watchers hear only of actors that have ended");
                scope.run(|| code.on_termination(ended, &scope))?;
            }
        }
        Ok(reply)
    }

    /// Answers the current letter, unless the actor's end has.
    fn settle(&self, outcome: Result<Handled, Failure>) -> Bell {
        let letter = {
            let mut state = self.state.lock();
            outcome.iter().for_each(|handled| state.measure(handled.ran, handled.began));
            state.current.take()?
        };
        letter.settle(self, true, outcome)
    }

    fn run_stop_hook(self: &Arc<Self>, body: &mut Body, ending: Ending, turn: &Turn) -> Ending {
        let Some(code) = &mut body.code else { return ending };
        let scope = TurnScope::new(self, &body.holdings, turn, false);
        match catch_panic(|| code.on_stop(&ending.of(&self.name, self.id), &scope)) {
            Ok(()) => ending,
            Err(panic) => Ending::by(TerminationReason::Panicked, &panic),
        }
    }
}
