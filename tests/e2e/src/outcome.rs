use prost::Message;
use tonic::{Code, Status};
use tonic_types::StatusExt;

use crate::Failure;

/// The failure table, as callers know it.
pub fn code_of(reason: &str) -> Code {
    match reason {
        "UNKNOWN_WORKER" | "UNKNOWN_KIND" | "ACTOR_NOT_FOUND" => Code::NotFound,
        "ACTOR_EXISTS" => Code::AlreadyExists,
        "BAD_INPUT" | "INPUT_STUCK" => Code::InvalidArgument,
        "CONTEXT_NOT_FOUND" => Code::FailedPrecondition,
        "TOO_LARGE" => Code::OutOfRange,
        "WORKER_FAILED" => Code::Unknown,
        "WORKER_PANICKED" => Code::Internal,
        "WORKER_UNAVAILABLE" | "SHUTTING_DOWN" => Code::Unavailable,
        "DEADLINE_PASSED" => Code::DeadlineExceeded,
        "OVERLOADED" => Code::ResourceExhausted,
        "SUPERSEDED" => Code::Aborted,
        "CANCELLED" => Code::Cancelled,
        "UNAUTHENTICATED" => Code::Unauthenticated,
        _ => panic!("{reason:?} is not in the failure table"),
    }
}

/// A status in the form that failures have on a stream. Its reason is empty if it has none.
pub fn failure_of(status: Status) -> Failure {
    let pushback = status.metadata().get("grpc-retry-pushback-ms");
    Failure {
        code: status.code().into(),
        reason: status.get_details_error_info().map(|info| info.reason).unwrap_or_default(),
        message: status.message().into(),
        retry_after_millis: pushback.map_or(0, |it| it.to_str().unwrap().parse().unwrap()),
    }
}

/// Decodes a payload that must be valid.
#[track_caller]
pub fn decode<M: Message + Default>(bytes: impl AsRef<[u8]>) -> M {
    M::decode(bytes.as_ref()).unwrap()
}

/// The assertion that a call failed.
pub trait Fails {
    /// Asserts the reason, the table's code for it, and that the message contains `words`.
    fn fails(self, reason: &str, words: &str) -> Failure;
}

impl<T> Fails for Result<T, Failure> {
    #[track_caller]
    fn fails(self, reason: &str, words: &str) -> Failure {
        let Err(failure) = self else { panic!("succeeded, but should fail with {reason}") };
        assert_eq!(
            (&*failure.reason, failure.code.into()),
            (reason, code_of(reason)),
            "{failure:?}"
        );
        assert!(failure.message.contains(words), "{words:?} is not in {failure:?}");
        failure
    }
}
