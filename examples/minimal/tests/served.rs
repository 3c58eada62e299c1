//! Runs the real binary and calls it.

use actorpool_e2e::{Program, job};
use double::v1::Number;

actorpool::include_protos!();

#[tokio::test]
async fn the_binary_describes_and_serves_its_function() {
    let server = Program::at(env!("CARGO_BIN_EXE_example-minimal")).start().await;

    let [worker] = &server.workers().await[..] else { panic!("there is one worker") };
    assert_eq!((&*worker.name, &*worker.description), ("Double", "Doubles a number."));
    let doubled = server.output(job("Double", Number { value: 21.0 })).await;
    assert_eq!(doubled, Ok(Number { value: 42.0 }));
}
