use std::{error::Error as _, fmt, sync::Arc, time::Duration};

use actorpool_proto::v1;
use tonic::{Code, Status};
use tonic_types::StatusExt;

use crate::fleet::Unsent;

/// The outcome of a call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call or an item has no result.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    cause: Arc<Cause>,
    item: Option<usize>,
}

#[derive(PartialEq, Eq)]
struct Cause {
    code: Code,
    reason: String,
    message: String,
    retry_after: Option<Duration>,
}

impl Error {
    /// The gRPC status code.
    pub fn code(&self) -> Code {
        self.cause.code
    }

    /// A reason from the server's table of failures, such as `OVERLOADED`, or one of the client's:
    ///
    /// - `UNREACHABLE`: no replica was sent the call.
    /// - `CONNECTION_LOST`: one was, and may have run it.
    /// - `UNAUTHENTICATED`: as from a server, and also when either side refuses the other's TLS.
    /// - `NOT_READY`: every replica that could take a Spawn is starting or shutting down.
    /// - `WRONG_TYPE`: the server's messages are not those of the handle.
    /// - `UNKNOWN`: something other than actorpool answered, such as a proxy.
    pub fn reason(&self) -> &str {
        &self.cause.reason
    }

    /// The cause and the remedy.
    pub fn message(&self) -> &str {
        &self.cause.message
    }

    /// The index of the item that failed, in the batch as the caller gave it.
    pub fn item(&self) -> Option<usize> {
        self.item
    }

    /// How long an overloaded replica asks to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        self.cause.retry_after
    }

    pub(crate) fn new(code: Code, reason: &str, message: impl fmt::Display) -> Self {
        Self::from_wire(code.into(), reason.into(), message.to_string(), 0)
    }

    pub(crate) fn from_wire(code: i32, reason: String, message: String, retry_millis: u32) -> Self {
        let retry_after = (retry_millis > 0).then(|| Duration::from_millis(retry_millis.into()));
        Self {
            cause: Arc::new(Cause { code: code.into(), reason, message, retry_after }),
            item: None,
        }
    }

    pub(crate) fn late(when: &str) -> Self {
        Self::new(
            Code::DeadlineExceeded,
            "DEADLINE_PASSED",
            format_args!("the deadline passed {when}"),
        )
    }

    pub(crate) fn unreachable(why: impl fmt::Display) -> Self {
        Self::new(Code::Unavailable, "UNREACHABLE", why)
    }

    pub(crate) fn unauthenticated(why: impl fmt::Display) -> Self {
        Self::new(Code::Unauthenticated, "UNAUTHENTICATED", why)
    }

    pub(crate) fn lost(why: impl fmt::Display) -> Self {
        Self::new(
            Code::Unavailable,
            "CONNECTION_LOST",
            format_args!("the connection was lost: {why}"),
        )
    }

    pub(crate) fn wrong_type(why: impl fmt::Display) -> Self {
        Self::new(Code::InvalidArgument, "WRONG_TYPE", why)
    }

    pub(crate) fn bad_input(why: impl fmt::Display) -> Self {
        Self::new(Code::InvalidArgument, "BAD_INPUT", why)
    }

    pub(crate) fn at(self, item: Option<usize>) -> Self {
        Self { item, ..self }
    }

    /// Of two failures to connect, the one that says more. Often only one address of a name listens.
    pub(crate) fn or_weightier(self, earlier: Option<Self>) -> Self {
        earlier.filter(|earlier| earlier.code() == Code::Unauthenticated).unwrap_or(self)
    }

    pub(crate) fn is(&self, reason: &str) -> bool {
        self.reason() == reason
    }
}

impl From<v1::Failure> for Error {
    fn from(failure: v1::Failure) -> Self {
        Self::from_wire(failure.code, failure.reason, failure.message, failure.retry_after_millis)
    }
}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        // Only a status that was made on this side has a source.
        if let Some(source) = status.source() {
            let causes = || std::iter::successors(Some(source), |error| (*error).source());
            let root = causes().last().unwrap_or(source);
            let unsent = causes().any(|cause| cause.is::<Unsent>());
            return if unsent { Self::unreachable(root) } else { Self::lost(root) };
        }
        let info = status.get_details_error_info();
        let item = info.as_ref().and_then(|info| info.metadata.get("item")?.parse().ok());
        let message = match (item, status.message().split_once(": ")) {
            (Some(_), Some((_item, cause))) => cause,
            _ => status.message(),
        };
        let reason = info.map_or_else(|| "UNKNOWN".into(), |info| info.reason);
        let pushback = status.metadata().get("grpc-retry-pushback-ms");
        let pushback = pushback.and_then(|millis| millis.to_str().ok()?.parse().ok());
        Self::from_wire(status.code().into(), reason, message.into(), pushback.unwrap_or(0))
            .at(item)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(item) = self.item {
            write!(f, "item {item}: ")?;
        }
        write!(f, "{} ({})", self.message(), self.reason())
    }
}

/// The same as `Display`, since this is what `main` and `unwrap` show.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
