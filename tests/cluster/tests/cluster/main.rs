//! Everything in deploy/, tried with the programs that read it. `.ci/cluster` runs these tests.
//!
//! Each test starts its own servers, on loopback or on a Docker network of its own.

mod api_server;
mod container;
mod install;
mod kubelet;
mod monitoring;
mod tools;
mod values;
