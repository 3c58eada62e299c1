//! Runs the `actorpoolctl` binary against real servers.

mod access;
mod batch;
mod call;
mod files;
mod load;
mod manual;
mod run;
mod status;

/// A wall with a way round it, and a query whose path is 4 long.
const MAP: &str = r#"{"rows": [".#.", "..."]}"#;
const QUERY: &str = r#"{"start": {"x": 0}, "goal": {"x": 2}}"#;
