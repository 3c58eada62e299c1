//! The `actorpool` binary, where the benchmark can find it.

fn main() -> std::process::ExitCode {
    actorpool::run(actorpool::game::registry())
}
