//! [`load`] reads the Moving AI grid benchmarks, and [`replay`] checks a path on any grid.
//!
//! The benchmarks are described in N. R. Sturtevant, "Benchmarks for Grid-Based Pathfinding",
//! IEEE TCIAIG 4(2), 2012. Some maps come from commercial games and are offered for research
//! only, so they are read from outside the repository.

mod load;
mod replay;

pub use load::{Benchmark, DIR_VARIABLE, Scenario, load};
pub use replay::replay;
