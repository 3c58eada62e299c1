//! What lies in a mailbox, and who hears how it went.

use std::{future::poll_fn, sync::Arc};

use actorpool_worker::{Error, RequestId, erased::MessageType};

use super::{Actor, ties::Request};
use crate::{
    clock::{Moment, Nanos, Wait},
    failure::{Failure, Stage},
    jobs::{Courier, Inbox, Times},
    memory::Charge,
    pool::Bell,
};

pub(super) struct Letter {
    pub subject: Subject,
    pub bytes: Arc<[u8]>,
    pub sender: Sender,
    /// Its room in the mailbox.
    pub charge: Charge,
}

#[derive(Clone)]
pub(super) enum Subject {
    Props,
    Message,
    /// The outcome of a request, with the type of the letter's bytes.
    Reply(Box<(RequestId, Result<MessageType, Error>)>),
    /// This watched actor has ended.
    Termination(Arc<Actor>),
}

#[derive(Clone)]
pub(crate) enum Sender {
    /// An Ask or a Spawn.
    Caller(Arc<Waiting>),
    /// An actor's request.
    Requester(Arc<Request>),
    /// Nobody waits. `None` is a caller.
    Teller(Option<Arc<Actor>>),
}

/// A letter that has been handled.
pub(super) struct Handled {
    /// The reply as field 1 of a message, if the sender wants one.
    pub reply: Vec<u8>,
    pub began: Moment,
    pub ran: Nanos,
}

impl Sender {
    pub(super) fn wants_reply(&self) -> bool {
        !matches!(self, Self::Teller(_))
    }

    pub(super) fn deadline(&self) -> Moment {
        match self {
            Self::Caller(waiting) => waiting.deadline,
            Self::Requester(request) => request.deadline,
            Self::Teller(_) => Moment::NEVER,
        }
    }

    /// Whether it has neither left nor run out of time.
    pub(super) fn is_waiting(&self, now: Moment) -> bool {
        let has_left = |waiting: &Waiting| waiting.progress.with(|it| matches!(it, Progress::Over));
        now < self.deadline() && !matches!(self, Self::Caller(waiting) if has_left(waiting))
    }

    /// Whether the letter is still wanted. If so, its sender is told from now on that it was taken.
    pub(super) fn claim(&self, now: Moment) -> bool {
        now < self.deadline()
            && match self {
                Self::Caller(waiting) => waiting.claim(),
                Self::Requester(_) | Self::Teller(_) => true,
            }
    }

    /// The actor turns to the letter.
    pub(super) fn end_wait(&self, now: Moment) {
        if let Self::Caller(waiting) = self {
            waiting.wait.end_after(now - waiting.arrived);
        }
    }

    pub(super) fn actor(&self) -> Option<&Actor> {
        match self {
            Self::Caller(_) => None,
            Self::Requester(request) => Some(&request.from),
            Self::Teller(actor) => actor.as_deref(),
        }
    }
}

impl Letter {
    pub(super) fn is_ask(&self) -> bool {
        matches!((&self.subject, &self.sender), (Subject::Message, Sender::Caller(_)))
    }

    /// Tells the sender how it went with `to`, who was given the letter or not.
    pub(super) fn settle(
        self,
        to: &Actor,
        delivered: bool,
        outcome: Result<Handled, Failure>,
    ) -> Bell {
        let Self { subject, bytes, sender, charge } = self;
        // Whoever hears the outcome finds the room free.
        drop(charge);
        match (&sender, outcome) {
            (Sender::Caller(waiting), outcome) => return waiting.answer(outcome),
            (Sender::Requester(request), outcome) => {
                request.settle(outcome.map(|handled| (to.kind.code.reply, handled.reply)));
            }
            (Sender::Teller(_), Err(failure))
                if delivered || matches!(subject, Subject::Message) =>
            {
                to.bury(&sender, &bytes, delivered, &failure);
            }
            (Sender::Teller(_), _) => {}
        }
        None
    }
}

/// A call that waits for an actor.
pub(crate) struct Waiting {
    progress: Inbox<Progress>,
    pub wait: Wait,
    arrived: Moment,
    deadline: Moment,
}

enum Progress {
    InMailbox,
    Taken,
    Answered(Result<Handled, Failure>),
    /// The caller has its answer, or has left.
    Over,
}

impl Waiting {
    pub(crate) fn new(arrived: Moment, deadline: Moment, courier: &Arc<Courier>) -> Arc<Self> {
        let progress = Inbox::new(Progress::InMailbox, courier);
        Arc::new(Self { progress, wait: Wait::default(), arrived, deadline })
    }

    fn claim(&self) -> bool {
        self.progress.with(|progress| {
            let wanted = matches!(progress, Progress::InMailbox);
            if wanted {
                *progress = Progress::Taken;
            }
            wanted
        })
    }

    fn answer(&self, outcome: Result<Handled, Failure>) -> Bell {
        self.progress.post(|progress| {
            let wanted = !matches!(progress, Progress::Over);
            if wanted {
                *progress = Progress::Answered(outcome);
            }
            wanted
        })
    }

    /// The reply as field 1 of a message. A letter whose caller has left, or whose deadline has
    /// passed, is not taken any more.
    pub(crate) async fn outcome(&self) -> Result<(Vec<u8>, Times), Failure> {
        struct Leave<'a>(&'a Waiting);
        impl Drop for Leave<'_> {
            fn drop(&mut self) {
                self.0.finish();
            }
        }

        let _leave = Leave(self);
        let is_answered = |it: &mut Progress| matches!(it, Progress::Answered(_)).then_some(());
        let answered = poll_fn(|context| self.progress.poll(context, is_answered));
        let _ = tokio::time::timeout_at(self.deadline.to_instant(), answered).await;
        match self.finish() {
            Progress::Answered(outcome) => outcome.map(|Handled { reply, began, ran }| {
                (reply, Times { queued: began - self.arrived, ran, ended: began + ran })
            }),
            Progress::Taken => Err(Failure::DeadlinePassed(Stage::Handling)),
            Progress::InMailbox | Progress::Over => Err(Failure::DeadlinePassed(Stage::Mailbox)),
        }
    }

    fn finish(&self) -> Progress {
        self.progress.with(|progress| std::mem::replace(progress, Progress::Over))
    }
}
