use std::fmt;

/// Why a job has no output. `?` turns any [`std::error::Error`] into [`ErrorKind::Failed`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Box<(ErrorKind, String)>);

/// Whose fault an [`Error`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The caller's. It sees `BAD_INPUT`.
    BadInput,
    /// The worker's. The caller sees `WORKER_FAILED`.
    Failed,
    /// Nobody's: the [`Job`](crate::Job) told the worker to stop, and the server knows why.
    Stopped,
}

impl Error {
    /// Refuses the input. The message should name the field and what would be accepted.
    #[cold]
    pub fn bad_input(message: impl fmt::Display) -> Self {
        Self(Box::new((ErrorKind::BadInput, message.to_string())))
    }

    /// Reports a failure of the worker itself.
    #[cold]
    pub fn failed(message: impl fmt::Display) -> Self {
        Self(Box::new((ErrorKind::Failed, message.to_string())))
    }

    /// What a [`Host`](crate::Host) returns to stop a job.
    #[cold]
    pub fn stopped() -> Self {
        Self(Box::new((ErrorKind::Stopped, "the job was stopped".into())))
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
