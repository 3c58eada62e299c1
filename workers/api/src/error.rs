use std::fmt;

/// Why a job has no output. `?` turns any [`std::error::Error`] into [`ErrorKind::Failed`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Box<(ErrorKind, String)>);

/// Whose fault an [`Error`] is. The last three come from an actor's dealings with others; if it
/// returns one, its caller sees `WORKER_FAILED`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The caller's. It sees `BAD_INPUT`.
    BadInput,
    /// The worker's. The caller sees `WORKER_FAILED`.
    Failed,
    /// Nobody's: the server stopped the work or refused it memory or a context, and knows why.
    Stopped,
    /// The other actor has stopped, or nobody has the name.
    ActorNotFound,
    /// A mailbox, or the server, has no room.
    Overloaded,
    /// A request's timeout passed. The other actor may have started on it.
    TimedOut,
}

impl Error {
    /// An error of any kind.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new((kind, message.to_string())))
    }

    /// Refuses the input. The message should name the field and what would be accepted.
    #[cold]
    pub fn bad_input(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::BadInput, message)
    }

    /// Reports a failure of the worker itself.
    #[cold]
    pub fn failed(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    /// What a [`Host`](crate::Host) returns to stop a job.
    #[cold]
    pub fn stopped() -> Self {
        Self::new(ErrorKind::Stopped, "the job was stopped")
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.1)
    }
}

// This conversion is why `Error` cannot itself implement `std::error::Error`.
impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::failed(error)
    }
}

impl From<Error> for Box<dyn std::error::Error + Send + Sync> {
    fn from(error: Error) -> Self {
        error.to_string().into()
    }
}

impl From<Error> for Box<dyn std::error::Error> {
    fn from(error: Error) -> Self {
        error.to_string().into()
    }
}
