//! FindPath.

mod index;
mod optimal;
mod options;
mod scratch;
