//! The `actorpool` binary once more, because Cargo shows a test only its own package's binaries.

fn main() -> std::process::ExitCode {
    actorpool::run(actorpool::game::registry())
}
