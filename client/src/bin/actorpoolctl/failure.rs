//! What went wrong and where, and the exit code that says so.

use std::fmt::{self, Display};

use actorpool_client::{Code, Error};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    Success = 0,
    Failed = 1,
    /// In the command or in a file. clap exits with this code too.
    Mistake = 2,
    Unavailable = 3,
}

#[derive(Debug, Serialize)]
pub(crate) struct Failure {
    #[serde(skip)]
    pub exit: Exit,
    #[serde(flatten)]
    pub place: Box<Place>,
    /// The name of the failure of a call, such as BAD_INPUT.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub message: String,
}

/// As much as is known of where in the input a failure belongs.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Place {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}

impl Failure {
    pub(crate) fn new(exit: Exit, message: impl Display) -> Self {
        Self { exit, place: Box::default(), reason: None, message: message.to_string() }
    }

    pub(crate) fn mistake(message: impl Display) -> Self {
        Self::new(Exit::Mistake, message)
    }

    pub(crate) fn system(error: impl Display) -> Self {
        Self::new(Exit::Failed, error)
    }

    /// Before any job is sent, what the client or a server refuses is a name, an option or a
    /// credential.
    pub(crate) fn of_setup(error: Error) -> Self {
        let exit = match error.code() {
            Code::InvalidArgument | Code::NotFound | Code::Unauthenticated => Exit::Mistake,
            _ => Exit::Unavailable,
        };
        Self { exit, ..Self::of_job(&error) }
    }

    pub(crate) fn of_job(error: &Error) -> Self {
        let exit = if error.code() == Code::Unavailable { Exit::Unavailable } else { Exit::Failed };
        Self { reason: Some(error.reason().into()), ..Self::new(exit, error.message()) }
    }

    pub(crate) fn at(self, place: Place) -> Self {
        Self { place: Box::new(place), ..self }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Place { file, line, column, field } = &*self.place;
        if let Some(file) = file {
            f.write_str(file)?;
            [line, column].into_iter().flatten().try_for_each(|number| write!(f, ":{number}"))?;
            f.write_str(": ")?;
        }
        if let Some(field) = field {
            write!(f, "field `{field}`: ")?;
        }
        if let Some(reason) = &self.reason {
            write!(f, "{reason}: ")?;
        }
        f.write_str(&self.message)
    }
}
