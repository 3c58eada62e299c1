//! Refusals of bad input.

use std::{fmt::Display, ops::RangeInclusive};

use actorpool_worker::Error;

/// Returns from a worker's function with a formatted complaint about its input.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err(actorpool_worker::Error::bad_input(format_args!($($message)*)))
    };
}

pub(crate) use refuse;

/// Passes a value on if it is in the range, which NaN never is.
#[inline]
pub(crate) fn within<T: PartialOrd + Display>(
    field: impl Display,
    value: T,
    range: RangeInclusive<T>,
) -> Result<T, Error> {
    if range.contains(&value) { Ok(value) } else { Err(outside(field, value, range)) }
}

#[cold]
fn outside<T: Display>(field: impl Display, value: T, range: RangeInclusive<T>) -> Error {
    let (least, most) = range.into_inner();
    Error::bad_input(format_args!("{field} is {value}; it must be from {least} to {most}"))
}
