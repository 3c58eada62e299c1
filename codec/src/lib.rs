//! Messages whose types are known only at run time, for actorpool's server and `actorpoolctl`.

pub mod json;
pub mod text;
pub mod wire;
