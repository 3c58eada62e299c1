//! Serves the built-in workers.

fn main() -> std::process::ExitCode {
    actorpool::run(actorpool::game::registry())
}
