//! The `actorpool` binary where the benchmark can find it, with an actor that only tells others.

use actorpool::{Actor, ActorRef, Error, Scope};

/// Its props name the next relay. It passes a number on, less one, and stops when that is 0. Its
/// reply is how many it has had.
struct Relay {
    next_name: String,
    next: Option<ActorRef>,
    count: u64,
}

impl Actor for Relay {
    type Props = String;
    type Message = u64;
    type Reply = u64;
    type Context = ();

    fn start(next_name: String, _: &Scope<Self>) -> Result<Self, Error> {
        Ok(Self { next_name, next: None, count: 0 })
    }

    fn handle(&mut self, hops: u64, scope: &Scope<Self>) -> Result<u64, Error> {
        let next = match &mut self.next {
            Some(next) => next,
            none => none.insert(scope.lookup(&self.next_name)?),
        };
        self.count += u64::from(hops > 0);
        match hops {
            0 => {}
            1 => scope.stop_self(),
            _ => scope.tell(next, &(hops - 1))?,
        }
        Ok(self.count)
    }
}

fn main() -> std::process::ExitCode {
    actorpool::run(actorpool::game::registry().actor::<Relay>("Relay"))
}
