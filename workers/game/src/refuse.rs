/// Returns from a worker's function with a formatted complaint about its input.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err(actorpool_worker::Error::bad_input(format_args!($($message)*)))
    };
}

pub(crate) use refuse;
