//! The built-in game workers.
