use std::time::Duration;

use tokio::time::Instant;

use crate::{Error, Result};

/// As good as never, and within what a gRPC header can say.
const LONGEST: Duration = Duration::from_hours(24 * 365);

/// When a call must have its answer: an instant, or a duration from the making of the call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deadline(Instant);

impl From<Duration> for Deadline {
    fn from(time: Duration) -> Self {
        Self(Instant::now() + time.min(LONGEST))
    }
}

impl From<Instant> for Deadline {
    fn from(instant: Instant) -> Self {
        Self(instant)
    }
}

impl From<std::time::Instant> for Deadline {
    fn from(instant: std::time::Instant) -> Self {
        Self(instant.into())
    }
}

impl Deadline {
    /// Never zero, which to a server means no deadline.
    pub(crate) fn left_at(self, now: Instant) -> Duration {
        (self.0 - now).clamp(Duration::from_micros(1), LONGEST)
    }

    pub(crate) fn request<M>(self, message: M) -> tonic::Request<M> {
        let mut request = tonic::Request::new(message);
        request.set_timeout(self.left_at(Instant::now()));
        request
    }

    pub(crate) fn has_passed(self) -> bool {
        Instant::now() >= self.0
    }

    /// Ends `call` at the deadline, even if no server answers.
    pub(crate) async fn bound<T>(self, call: impl Future<Output = Result<T>>) -> Result<T> {
        if self.has_passed() {
            return Err(Error::late("before the call was sent"));
        }
        let outcome = tokio::time::timeout_at(self.0, call).await;
        outcome.unwrap_or_else(|_| Err(Error::late("before a replica answered")))
    }
}
