//! One module for each subcommand, with its options.

pub(crate) mod batch;
pub(crate) mod call;
pub(crate) mod load;
pub(crate) mod status;
pub(crate) mod workers;
