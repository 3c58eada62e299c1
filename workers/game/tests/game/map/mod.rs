//! Preparing and patching a map.

mod patches;
mod prepare;
