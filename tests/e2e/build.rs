//! Compiles the test workers' messages.

fn main() {
    actorpool_worker::build::protos("proto");
}
