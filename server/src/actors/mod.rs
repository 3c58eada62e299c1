//! Named actors. Each is a mailbox with at most one task in the pool's queue.
//!
//! - [`directory`] knows their names, and remembers how the last ones ended.
//! - [`mailbox`] takes [`letter`]s, and a [`turn`] hands them to the actor's code with a [`scope`].
//! - [`ties`] are an actor's children, watches and open requests, and [`ending`] undoes them.
//! - [`alarms`] and [`dead_letters`] serve all of them.
//!
//! No thread holds two actors' locks at once, or holds one while it calls the pool.

mod alarms;
mod dead_letters;
mod directory;
mod ending;
mod letter;
mod mailbox;
mod scope;
mod ties;
mod turn;

use std::{sync::Arc, time::Duration};

use actorpool_proto::v1::{Termination, TerminationReason};
use actorpool_worker::erased::KindRegistration;
use parking_lot::Mutex;
use tokio::sync::SetOnce;

use self::{
    alarms::{Alarms, Idleness},
    directory::ActorId,
    letter::Subject,
    mailbox::State,
    turn::Body,
};
pub(crate) use self::{
    dead_letters::DeadLetters,
    directory::{Directory, Wanted, check_name},
    ending::Ending,
    letter::{Sender, Waiting},
};
use crate::{
    Settings,
    clock::{Moment, nanos},
    contexts::{self, Store, Stored},
    failure::{Failure, Overload},
    jobs::Courier,
    memory::{Account, Budget, Charge},
    metrics::Figures,
    pool::{Caller, LaneId, Pool},
    throttle::Throttle,
    workers::{Limits, Scale},
};

/// What an idle actor holds apart from the state that it declares.
const ACTOR_BYTES: usize = 1 << 10;

/// A registered kind of actor.
pub(crate) struct Kind {
    pub code: KindRegistration,
    pub description: String,
    pub context: Option<Arc<contexts::Kind>>,
    pub lane: LaneId,
    pub limits: Limits,
    pub props_scale: Scale,
    pub message_scale: Scale,
    pub figures: Figures,
}

/// What the actors of one server have in common.
pub(crate) struct Actors {
    pub directory: Directory,
    pub dead_letters: DeadLetters,
    pub alarms: Alarms,
    pub memory: Arc<Budget>,
    /// The actors themselves. Each mailbox has an account of its own, so the fullest is refused first.
    states: Arc<Account>,
    max_mailbox_bytes: usize,
    turn_timeout: Duration,
    kinds: Vec<Arc<Kind>>,
    pool: Arc<Pool>,
    contexts: Arc<Store>,
    fault_logs: Throttle,
}

pub(crate) struct Actor {
    pub name: Arc<str>,
    pub id: ActorId,
    pub kind: Arc<Kind>,
    /// Set once it and its children have ended, and its name is free.
    pub ended: SetOnce<Arc<Termination>>,
    parent: Option<Arc<Actor>>,
    /// Whose share of the cores its turns use.
    caller: Arc<Caller>,
    idleness: Option<Arc<Idleness>>,
    mailbox_memory: Arc<Account>,
    state: Mutex<State>,
    actors: Arc<Actors>,
}

/// An actor to be.
pub(crate) struct Spawn<'a> {
    pub name: &'a str,
    pub kind: &'a Arc<Kind>,
    pub props: &'a [u8],
    /// Ready, and of the type that the kind takes.
    pub context: Option<Arc<Stored>>,
    pub by: Spawner<'a>,
}

pub(crate) enum Spawner<'a> {
    Caller {
        caller: &'a Arc<Caller>,
        waiting: Arc<Waiting>,
        courier: &'a Courier,
        idle_timeout: Option<Duration>,
    },
    Parent(&'a Arc<Actor>),
}

impl Actors {
    pub(crate) fn new(
        kinds: &[Arc<Kind>],
        settings: &Settings,
        pool: &Arc<Pool>,
        contexts: &Arc<Store>,
    ) -> Arc<Self> {
        let memory = Budget::for_actors(settings.actor_memory);
        Arc::new(Self {
            directory: Directory::new(settings.max_actors),
            dead_letters: DeadLetters::default(),
            alarms: Alarms::default(),
            states: Account::new(&memory),
            memory,
            max_mailbox_bytes: settings.max_mailbox_size,
            turn_timeout: settings.turn_timeout,
            kinds: kinds.into(),
            pool: pool.clone(),
            contexts: contexts.clone(),
            fault_logs: Throttle::default(),
        })
    }

    pub(crate) fn kind(&self, name: &str) -> Result<&Arc<Kind>, Failure> {
        self.kinds.iter().find(|kind| kind.code.name == name).ok_or_else(|| {
            let names: Vec<_> = self.kinds.iter().map(|kind| kind.code.name.as_str()).collect();
            let name = crate::failure::quotable(name.as_bytes());
            Failure::UnknownKind { name, registered: names.join(", ") }
        })
    }

    /// Takes the name and queues the turn that builds the actor.
    pub(crate) fn spawn(self: &Arc<Self>, spawn: Spawn) -> Result<Arc<Actor>, Failure> {
        let Spawn { name, kind, props, context, by } = spawn;
        self.pool.check_lane(kind.lane)?;
        // The rest is for the actors that are live, which must not fail because others came.
        if self.memory.used() > self.memory.limit() / 4 * 3 {
            return Err(Failure::Overloaded(Overload::NewActors));
        }
        let memory = Charge::empty(&self.states);
        memory.grow(ACTOR_BYTES)?;

        let now = Moment::now();
        let (parent, caller, idleness, sender, courier) = match by {
            Spawner::Caller { caller, waiting, courier, idle_timeout } => (
                None,
                caller.clone(),
                idle_timeout.map(|timeout| Arc::new(Idleness::new(nanos(timeout), now))),
                Sender::Caller(waiting),
                Some(courier),
            ),
            Spawner::Parent(parent) => (
                Some(parent.clone()),
                parent.caller.clone(),
                parent.idleness.clone(),
                Sender::Teller(Some(parent.clone())),
                None,
            ),
        };
        let mailbox_memory = Account::new(&self.memory);
        let first = letter::Letter {
            subject: Subject::Props,
            charge: self.mailbox_room(&mailbox_memory, props.len())?,
            bytes: props.into(),
            sender,
        };
        let actor = Arc::new(Actor {
            name: name.into(),
            id: self.directory.new_id(name),
            kind: kind.clone(),
            ended: SetOnce::new(),
            parent,
            caller,
            idleness,
            mailbox_memory,
            state: Mutex::new(State::new(Body::new(context, memory), first)),
            actors: self.clone(),
        });
        self.directory.add(&actor)?;
        match &actor.parent {
            Some(parent) => parent.adopt(&actor),
            None => actor.set_idle_alarm(now),
        }
        let turn = actor.new_turn(&mut actor.state.lock(), now);
        actor.submit(turn, now, courier);
        Ok(actor)
    }

    /// Stops every actor after the messages that it has accepted, parents first.
    pub(crate) fn stop_all(&self) {
        for actor in self.directory.all().iter().filter(|actor| actor.parent.is_none()) {
            actor.stop(Ending::because(TerminationReason::Shutdown));
        }
    }

    /// Ends the actors that are left, wherever they are, and then the streams of dead letters.
    pub(crate) fn close(&self) {
        for actor in self.directory.all() {
            actor.end(Ending::because(TerminationReason::Shutdown), Failure::ShuttingDown);
        }
        self.dead_letters.close();
    }
}
