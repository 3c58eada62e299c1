//! Every way in which a call can fail.

use std::{any::Any, fmt::Display, time::Duration};

pub(crate) use actorpool_codec::text::{printable, quotable};
use actorpool_worker::{Error, ErrorKind};
use bytesize::ByteSize;
use tonic::Code;

use crate::clock::{MILLISECOND, Nanos, SECOND};

/// Clients replace an error whose trailers pass 8 KiB, and the message travels there twice.
const MAX_MESSAGE_BYTES: usize = 1024;

/// Why a call or an item has no result. The messages name the cause and the remedy.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("no worker is named \"{name}\"; the registered ones are: {registered}")]
    UnknownWorker { name: String, registered: String },
    #[error("no kind of actor is named \"{name}\"; the registered ones are: {registered}")]
    UnknownKind { name: String, registered: String },
    #[error("{0}")]
    ActorNotFound(String),
    #[error("an actor named \"{0}\" exists already; stop it first, or choose another name")]
    ActorExists(String),
    #[error("{0}")]
    BadInput(String),
    #[error(
        "an earlier job with this very input ignored its deadline and has not returned; \
         do not retry it on another replica"
    )]
    InputStuck,
    #[error(
        "context \"{0}\" is not on this replica; send the call again with `context` inline, \
         or share it again"
    )]
    ContextNotFound(String),
    #[error("{what} is over the limit of {limit} (ACTORPOOL_{})", limit.setting())]
    TooLarge { what: &'static str, limit: Limit },
    #[error("{0}")]
    WorkerFailed(String),
    #[error("the worker panicked: {0}")]
    WorkerPanicked(String),
    #[error("{0}")]
    WorkerUnavailable(String),
    #[error("the deadline passed {0}")]
    DeadlinePassed(Stage),
    #[error("{0}; {remedy}", remedy = .0.remedy())]
    Overloaded(Overload),
    #[error("a later job with the same key replaced this one")]
    Superseded,
    #[error("the caller cancelled the job")]
    Cancelled,
    #[error("the server is shutting down; call another replica")]
    ShuttingDown,
    #[error("{0}")]
    Unauthenticated(Denial),
    #[error("item {index}: {cause}")]
    Item { index: u32, cause: Box<Failure> },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Denial {
    #[error("this server needs a token; send the header `authorization: Bearer TOKEN`")]
    NoToken,
    #[error("the token is not one of this server's")]
    WrongToken,
    #[error("this server needs a client certificate")]
    NoCertificate,
    #[error("this server needs TLS, but was called in plain text")]
    PlainText,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Stage {
    #[error("before the whole request had arrived")]
    Receiving,
    #[error("while the request was being converted from JSON")]
    ReadingJson,
    #[error("while the reply was being converted to JSON")]
    WritingJson,
    #[error("while the worker was starting")]
    Starting,
    #[error("while the context was being prepared; preparation goes on, so try again")]
    Preparing,
    #[error("while the job was queued")]
    Queued,
    #[error("while the job was running")]
    Running,
    #[error("while the stream was open")]
    Streaming,
    #[error("while the actor was being built, so it is not spawned")]
    Building,
    #[error("while the message was in the mailbox, so it is not handled")]
    Mailbox,
    #[error("while the actor was handling the message, which runs to its end")]
    Handling,
    #[error("before the other actor replied")]
    Requesting,
    #[error("while the actor of this name was stopping, which it goes on to do")]
    Stopping,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Overload {
    #[error(
        "the backlog would make this job late: it needs about {:.1?} and a margin, and has {:.1?}",
        Duration::from_nanos(*needs),
        Duration::from_nanos(*has)
    )]
    Backlog { needs: Nanos, has: Nanos },
    #[error(
        "the messages before this one would make it late: they need about {:.1?}, and it has {:.1?}",
        Duration::from_nanos(*needs),
        Duration::from_nanos(*has)
    )]
    MailboxBacklog { needs: Nanos, has: Nanos },
    #[error("other work would make this Ask late")]
    AskBacklog,
    #[error("the queue is full (ACTORPOOL_MAX_QUEUED) and this caller holds the most of it")]
    Queue,
    #[error("calls in flight hold all the memory that they may (ACTORPOOL_CALL_MEMORY)")]
    CallMemory,
    #[error("contexts in use fill the context store (ACTORPOOL_CONTEXT_MEMORY)")]
    ContextMemory,
    #[error("the actor's mailbox is full (ACTORPOOL_MAX_MAILBOX_SIZE)")]
    Mailbox,
    #[error(
        "actors and their mailboxes hold all the memory that they may (ACTORPOOL_ACTOR_MEMORY)"
    )]
    ActorMemory,
    #[error("live actors hold three quarters of their memory (ACTORPOOL_ACTOR_MEMORY)")]
    NewActors,
    #[error("there are {0} actors already (ACTORPOOL_MAX_ACTORS)")]
    Actors(usize),
    #[error("{0} streams of dead letters are open already")]
    Listeners(usize),
}

impl Overload {
    fn remedy(&self) -> &'static str {
        match self {
            // No other replica has the actor.
            Self::Mailbox
            | Self::AskBacklog
            | Self::MailboxBacklog { .. }
            | Self::ActorMemory
            | Self::Listeners(_) => "try later",
            _ => "try later or on another replica",
        }
    }
}

/// A limit that no retry gets past.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Limit {
    #[error("{}", ByteSize(*.0 as u64))]
    MessageSize(usize),
    #[error("{}, a multiple of the message size", ByteSize(*.0 as u64))]
    DecodedSize(usize),
    #[error("{0} items")]
    BatchItems(usize),
    #[error("{}", ByteSize(*.0 as u64))]
    CallMemory(usize),
    #[error("{}", ByteSize(*.0 as u64))]
    ContextMemory(usize),
    #[error("{0:?}")]
    PrepareTimeout(Duration),
    #[error("{}", ByteSize(*.0 as u64))]
    MailboxSize(usize),
    #[error("{}", ByteSize(*.0 as u64))]
    ActorMemory(usize),
    #[error("{0:?}")]
    TurnTimeout(Duration),
}

impl Limit {
    fn setting(self) -> &'static str {
        match self {
            Self::MessageSize(_) | Self::DecodedSize(_) => "MAX_MESSAGE_SIZE",
            Self::BatchItems(_) => "MAX_BATCH_ITEMS",
            Self::CallMemory(_) => "CALL_MEMORY",
            Self::ContextMemory(_) => "CONTEXT_MEMORY",
            Self::PrepareTimeout(_) => "PREPARE_TIMEOUT",
            Self::MailboxSize(_) => "MAX_MAILBOX_SIZE",
            Self::ActorMemory(_) => "ACTOR_MEMORY",
            Self::TurnTimeout(_) => "TURN_TIMEOUT",
        }
    }
}

/// A row of the failure table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Reason {
    pub code: Code,
    /// The `google.rpc.ErrorInfo` reason, and the label in metrics.
    pub name: &'static str,
}

impl Failure {
    pub(crate) fn reason(&self) -> Reason {
        let (name, code) = match self {
            Self::UnknownWorker { .. } => ("UNKNOWN_WORKER", Code::NotFound),
            Self::UnknownKind { .. } => ("UNKNOWN_KIND", Code::NotFound),
            Self::ActorNotFound(_) => ("ACTOR_NOT_FOUND", Code::NotFound),
            Self::ActorExists(_) => ("ACTOR_EXISTS", Code::AlreadyExists),
            Self::BadInput(_) => ("BAD_INPUT", Code::InvalidArgument),
            Self::InputStuck => ("INPUT_STUCK", Code::InvalidArgument),
            Self::ContextNotFound(_) => ("CONTEXT_NOT_FOUND", Code::FailedPrecondition),
            Self::TooLarge { .. } => ("TOO_LARGE", Code::OutOfRange),
            Self::WorkerFailed(_) => ("WORKER_FAILED", Code::Unknown),
            Self::WorkerPanicked(_) => ("WORKER_PANICKED", Code::Internal),
            Self::WorkerUnavailable(_) => ("WORKER_UNAVAILABLE", Code::Unavailable),
            Self::DeadlinePassed(_) => ("DEADLINE_PASSED", Code::DeadlineExceeded),
            Self::Overloaded(_) => ("OVERLOADED", Code::ResourceExhausted),
            Self::Superseded => ("SUPERSEDED", Code::Aborted),
            Self::Cancelled => ("CANCELLED", Code::Cancelled),
            Self::ShuttingDown => ("SHUTTING_DOWN", Code::Unavailable),
            Self::Unauthenticated(_) => ("UNAUTHENTICATED", Code::Unauthenticated),
            Self::Item { cause, .. } => return cause.reason(),
        };
        Reason { code, name }
    }

    /// What the caller reads.
    pub(crate) fn message(&self) -> String {
        printable(self, MAX_MESSAGE_BYTES)
    }

    /// How long an overloaded caller should stay away. Clients add no jitter, so we do.
    pub(crate) fn retry_after_millis(&self) -> Option<u32> {
        let wait = match self {
            Self::Overloaded(
                Overload::Backlog { needs, has } | Overload::MailboxBacklog { needs, has },
            ) => needs.saturating_sub(*has),
            Self::Overloaded(_) => 50 * MILLISECOND,
            Self::Item { cause, .. } => return cause.retry_after_millis(),
            _ => return None,
        };
        let millis = (wait.clamp(5 * MILLISECOND, SECOND) / MILLISECOND) as u32;
        Some(fastrand::u32(millis..=2 * millis))
    }

    pub(crate) fn bad_input(message: impl Display) -> Self {
        Self::BadInput(printable(message, MAX_MESSAGE_BYTES))
    }

    pub(crate) fn worker_failed(message: impl Display) -> Self {
        Self::WorkerFailed(printable(message, MAX_MESSAGE_BYTES))
    }

    /// An error that a worker's or an actor's code returned.
    pub(crate) fn of_worker(error: Error) -> Self {
        match error.kind() {
            ErrorKind::BadInput => Self::bad_input(error),
            _ => Self::worker_failed(error),
        }
    }

    pub(crate) fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let text = (payload.downcast_ref::<&str>().copied())
            .or_else(|| payload.downcast_ref::<String>().map(String::as_str));
        Self::WorkerPanicked(printable(text.unwrap_or("no message"), MAX_MESSAGE_BYTES))
    }
}

/// Whether an outcome is a failure that its caller did not ask for.
pub(crate) fn is_fault(outcome: &str) -> bool {
    !matches!(outcome, "OK" | "CANCELLED" | "SUPERSEDED")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_message_is_cut_between_characters() {
        let cause = Box::new(Failure::worker_failed("é".repeat(5000)));
        let message = Failure::Item { index: 5, cause }.message();
        assert!(message.starts_with("item 5: éé") && message.ends_with("é…"), "{message}");
        assert!((1020..=1024).contains(&message.len()));
    }
}
