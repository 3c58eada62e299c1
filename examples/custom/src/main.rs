//! A service with three workers and two kinds of actor of its own, beside the built-in ones.

mod damage;
mod escape;
mod loot;
mod monster;
mod raid;

actorpool::include_protos!();

fn main() -> std::process::ExitCode {
    let registry = actorpool::game::registry()
        .protos(DESCRIPTORS)
        .function("Damage", damage::damage)
        .worker("OpenChest", loot::OpenChest)
        .worker("NearestExit", escape::NearestExit)
        .actor::<raid::Raid>("Raid")
        .actor::<monster::Monster>("Monster");
    actorpool::run(registry)
}
