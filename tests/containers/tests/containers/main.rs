//! The real image in a real engine. `.ci/containers` builds the images and runs these.

mod caller;
mod flood;
mod image;
mod memory;
mod parallelism;
mod replicas;
