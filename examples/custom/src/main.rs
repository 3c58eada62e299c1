//! A service with three kinds of worker of its own, beside the built-in ones.

mod damage;
mod escape;
mod loot;

actorpool::include_protos!();

fn main() -> std::process::ExitCode {
    let registry = actorpool::game::registry()
        .protos(DESCRIPTORS)
        .function("Damage", damage::damage)
        .worker("OpenChest", loot::OpenChest)
        .worker("NearestExit", escape::NearestExit);
    actorpool::run(registry)
}
