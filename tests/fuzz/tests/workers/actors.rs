//! Fuzzes the built-in actors' props and messages.

use std::{
    cell::RefCell,
    sync::Arc,
    time::{Duration, Instant},
};

use actorpool_diagnostics::{CounterMessage, CounterProps};
use actorpool_fuzz::{Choices, check};
use actorpool_game::{Map, MapChange, PlayerMoves, RefereeProps, RefereeTick};
use actorpool_worker::{
    ActorRef, Error, ErrorKind, Host, Job, RequestId,
    erased::{AnyActor, AnyContext, AnyShared, Encoded, KindRegistration, Surroundings},
};
use prost::Message;

use crate::{
    contexts, encoded, inputs, jobs, registry,
    warden::{PATIENCE, Warden},
};

/// A twin that hears only the accepted ticks gives the same rulings, so a refused one left no trace.
#[test]
fn fuzz_referee() {
    check(500, |choices| {
        let kind = kind("Referee");
        let mut stored = Vec::new();
        for id in 0..=choices.below(2) {
            let source = encoded(contexts::grid(choices, 32), choices);
            let Some(value) = jobs::prepare(kind.context.as_ref().unwrap(), &source) else { break };
            stored.push(Arc::new(Stored { id: id.to_string(), value }));
        }
        let Some(map) = stored.first().and_then(|it| it.value.downcast_ref()) else { return false };

        let rules = Some(inputs::rules(choices));
        let props =
            encoded(RefereeProps { rules, max_gap_millis: choices.number(61_000) }, choices);
        let began = Instant::now();
        let [Some(mut referee), Some(mut twin)] = [(); 2].map(|()| spawn(&kind, &props, &stored))
        else {
            return false;
        };
        // Past this, each may let go of old maps by its own clock.
        let gap = RefereeProps::decode(&*props).unwrap().max_gap_millis;
        let alike_for = Duration::from_millis(gap.into());

        let (clock, mut accepted) = (&mut 0, false);
        for _ in 0..choices.pick(&[3, 8, 8, 40]) {
            let tick = encoded(tick(choices, map, clock), choices);
            match referee.ask(&tick, PATIENCE / 10) {
                Ok(ruling) => {
                    let expected = twin.ask(&tick, PATIENCE);
                    assert!(began.elapsed() > alike_for || expected == Ok(ruling), "{expected:?}");
                    accepted = true;
                }
                Err(error) if error.kind() == ErrorKind::Stopped => break,
                Err(error) => assert_eq!(error.kind(), ErrorKind::BadInput, "{error}"),
            }
        }
        accepted
    });
}

#[test]
fn fuzz_counter() {
    check(1000, |choices| {
        let props = encoded(CounterProps { start: choices.extreme() as i64 }, choices);
        let kind = kind("Counter");
        let Some(mut counter) = spawn(&kind, &props, &[]) else { return false };
        let messages = choices.list(4, |choices| {
            let spin_micros = if choices.one_in(16) { choices.extreme() } else { 0 };
            let add = choices.extreme() as i64;
            encoded(CounterMessage { add, spin_micros, ..CounterMessage::default() }, choices)
        });
        let asks_to_panic = |bytes: &[u8]| CounterMessage::decode(bytes).is_ok_and(|it| it.panic);
        messages.iter().filter(|it| !asks_to_panic(it) && counter.ask(it, 9).is_ok()).count() > 0
    });
}

fn tick(choices: &mut Choices, map: &Map, clock: &mut u64) -> RefereeTick {
    let name = |choices: &mut Choices| "p".repeat(1 + choices.number(4) as usize % 70);
    let change = choices.maybe(|choices| {
        let context_id = if choices.one_in(6) { choices.pick(&["0", "1", "2"]) } else { "" };
        let patch = context_id.is_empty().then(|| contexts::edits(choices, map));
        let time_millis = Some(clock.saturating_add(choices.below(3).into()));
        MapChange { time_millis, patch, context_id: context_id.into() }
    });
    let players = choices.list(2, |choices| PlayerMoves {
        player: name(choices),
        samples: choices.list(3, |it| inputs::sample(it, map, clock)),
        max_speed: choices.one_in(6).then(|| inputs::speed(choices)),
    });
    RefereeTick { change, players, leave: Vec::from_iter(choices.one_in(8).then(|| name(choices))) }
}

fn kind(name: &str) -> KindRegistration {
    registry().into_parts().1.into_iter().find(|kind| kind.name == name).unwrap()
}

struct Stored {
    id: String,
    value: Box<AnyContext>,
}

impl AnyShared for Stored {
    fn id(&self) -> String {
        self.id.clone()
    }

    fn value(&self) -> &AnyContext {
        &*self.value
    }
}

struct Spawned<'a> {
    actor: Box<dyn AnyActor>,
    around: Around<'a>,
}

fn spawn<'a>(
    kind: &'a KindRegistration,
    props: &[u8],
    stored: &[Arc<Stored>],
) -> Option<Spawned<'a>> {
    let (current, stored) = (RefCell::new(stored.first().cloned()), RefCell::new(stored.to_vec()));
    let around = Around { kind, warden: Warden::new(PATIENCE), stored, current };
    let actor = around.warden.watch(props.len(), || (kind.build)(props, &around)).0.ok()?;
    Some(Spawned { actor, around })
}

impl Spawned<'_> {
    fn ask(&mut self, message: &[u8], patience: u32) -> Result<Vec<u8>, Error> {
        let (Self { actor, around }, mut reply) = (self, Vec::new());
        around.warden = Warden::new(patience);
        around.warden.watch(message.len(), || actor.handle(message, Some(&mut reply), around)).0?;
        Ok(reply)
    }
}

/// A server with one actor and its contexts.
struct Around<'a> {
    kind: &'a KindRegistration,
    warden: Warden,
    stored: RefCell<Vec<Arc<Stored>>>,
    current: RefCell<Option<Arc<Stored>>>,
}

impl Host for Around<'_> {
    fn checkpoint(&self) -> Result<(), Error> {
        self.warden.checkpoint()
    }

    fn reserve(&self, bytes: usize) -> Result<(), Error> {
        self.warden.reserve(bytes)
    }
}

/// Methods that no built-in actor calls.
macro_rules! unused {
    ($($method:ident($($argument:ty),*) -> $result:ty;)*) => {
        $(fn $method(&self, $(_: $argument),*) -> $result { panic!("no built-in actor calls `{}`", stringify!($method)) })*
    };
}

impl Surroundings for Around<'_> {
    fn hold(&self, bytes: usize) -> Result<(), Error> {
        self.warden.reserve(bytes)
    }

    fn context(&self) -> Arc<dyn AnyShared> {
        self.current.borrow().clone().unwrap()
    }

    fn patch_context(&self, patch: Vec<u8>) -> Result<(), Error> {
        let (base, apply) = (self.context(), self.kind.context.as_ref().unwrap().patch);
        let value = apply(base.value(), &patch, &Job::new(self))?.value;
        let id = format!("{}{patch:x?}", base.id());
        self.stored.borrow_mut().push(Arc::new(Stored { id: id.clone(), value }));
        self.switch_context(&id)
    }

    fn switch_context(&self, id: &str) -> Result<(), Error> {
        let found = self.stored.borrow().iter().find(|stored| stored.id == id).cloned();
        self.current.replace(Some(found.ok_or_else(|| Error::bad_input("no such context"))?));
        Ok(())
    }

    unused! {
        me() -> ActorRef;
        parent() -> Option<ActorRef>;
        lookup(&str) -> Result<ActorRef, Error>;
        tell(&ActorRef, Encoded) -> Result<(), Error>;
        request(&ActorRef, Encoded, Duration) -> Result<RequestId, Error>;
        spawn(&str, &str, Encoded) -> Result<ActorRef, Error>;
        watch(&ActorRef) -> Result<(), Error>;
        unwatch(&ActorRef) -> ();
        stop(&ActorRef) -> ();
        stop_self() -> ();
    }
}
