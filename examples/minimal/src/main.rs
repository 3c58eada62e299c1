//! The smallest service: one function.

use actorpool::{Error, Job, Registry};
use double::v1::Number;

actorpool::include_protos!();

fn double(number: Number, _: &Job) -> Result<Number, Error> {
    Ok(Number { value: 2.0 * number.value })
}

fn main() -> std::process::ExitCode {
    actorpool::run(Registry::new().protos(DESCRIPTORS).function("Double", double))
}
