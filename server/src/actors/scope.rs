//! What stands behind the `Scope` that an actor's code is given.

use std::{
    any::Any,
    cell::{Cell, OnceCell},
    sync::Arc,
    time::Duration,
};

use actorpool_worker::{
    ActorRef, Error, ErrorKind, Host, RequestId,
    erased::{AnyMailbox, AnyShared, Encoded, Surroundings},
};

use super::{
    ACTOR_BYTES, Actor, Ending, Sender, Spawn, Spawner, Wanted, check_name, turn::Holdings,
};
use crate::{
    clock::{Moment, nanos},
    contexts::{Recipe, Stored},
    failure::Failure,
    jobs::catch_panic,
    memory::Charge,
    pool::Turn,
};

/// It lasts for one letter.
pub(super) struct TurnScope<'a> {
    actor: &'a Arc<Actor>,
    holdings: &'a Holdings,
    turn: &'a Turn<'a>,
    building: bool,
    reserved: OnceCell<Charge>,
    /// What the caller hears if the actor passes on the last refusal.
    refusal: Cell<Option<Box<Failure>>>,
}

impl<'a> TurnScope<'a> {
    pub(super) fn new(
        actor: &'a Arc<Actor>,
        holdings: &'a Holdings,
        turn: &'a Turn<'a>,
        building: bool,
    ) -> Self {
        Self {
            actor,
            holdings,
            turn,
            building,
            reserved: OnceCell::new(),
            refusal: Cell::new(None),
        }
    }

    #[inline]
    pub(super) fn run<T>(&self, code: impl FnOnce() -> Result<T, Error>) -> Result<T, Failure> {
        catch_panic(code)?.map_err(|error| match (error.kind(), self.refusal.take()) {
            (ErrorKind::Stopped, Some(refusal)) => *refusal,
            _ => Failure::of_worker(error),
        })
    }

    pub(super) fn reserve(&self, bytes: usize) -> Result<(), Failure> {
        self.reserved.get_or_init(|| self.holdings.memory.sibling()).grow(bytes)
    }

    /// For a failure that concerns this actor's own caller, who gets its reason.
    fn refuse(&self, failure: Failure) -> Error {
        let error = Error::new(ErrorKind::Stopped, &failure);
        self.refusal.set(Some(Box::new(failure)));
        error
    }

    /// A turn that goes on after its actor's end must not reach others, who know it as dead.
    fn check_alive(&self) -> Result<(), Error> {
        if self.turn.task().wants(0) { Ok(()) } else { Err(Error::stopped()) }
    }

    fn current_context(&self) -> Arc<Stored> {
        self.holdings.context.borrow().clone().expect("a kind that takes a context has one")
    }

    fn move_to(&self, context: Result<Arc<Stored>, Failure>) -> Result<(), Error> {
        self.holdings.context.replace(Some(context.map_err(|failure| self.refuse(failure))?));
        Ok(())
    }
}

/// For a failure that concerns another actor. Passed on as it is, ACTOR_NOT_FOUND would tell a
/// caller that this one has ended.
pub(super) fn about_another(failure: Failure) -> Error {
    let kind = match failure {
        Failure::ActorNotFound(_) => ErrorKind::ActorNotFound,
        Failure::Overloaded(_) => ErrorKind::Overloaded,
        Failure::DeadlinePassed(_) => ErrorKind::TimedOut,
        Failure::BadInput(_) => ErrorKind::BadInput,
        _ => ErrorKind::Failed,
    };
    Error::new(kind, failure)
}

fn behind(reference: &ActorRef) -> Arc<Actor> {
    let any: Arc<dyn Any + Send + Sync> = reference.0.clone();
    any.downcast().expect("only the server makes references")
}

impl AnyMailbox for Actor {
    fn name(&self) -> &str {
        &self.name
    }

    fn id(&self) -> String {
        self.id.to_string()
    }
}

impl Host for TurnScope<'_> {
    fn checkpoint(&self) -> Result<(), Error> {
        if self.building && self.actor.is_abandoned() {
            return Err(self.refuse(Failure::Cancelled));
        }
        self.turn.checkpoint().map_err(|failure| self.refuse(failure))
    }

    fn reserve(&self, bytes: usize) -> Result<(), Error> {
        Self::reserve(self, bytes).map_err(|failure| self.refuse(failure))
    }
}

impl Surroundings for TurnScope<'_> {
    fn me(&self) -> ActorRef {
        ActorRef(self.actor.clone())
    }

    fn parent(&self) -> Option<ActorRef> {
        Some(ActorRef(self.actor.parent.clone()?))
    }

    fn lookup(&self, name: &str) -> Result<ActorRef, Error> {
        let found = self.actor.actors.directory.find(Wanted { name, ..Wanted::default() });
        Ok(ActorRef(found.map_err(about_another)?))
    }

    fn tell(&self, to: &ActorRef, message: Encoded) -> Result<(), Error> {
        self.check_alive()?;
        let to = behind(to);
        message.of.check(&to.kind.code.message)?;
        let sender = Sender::Teller(Some(self.actor.clone()));
        to.post(&message.bytes, sender, Moment::now(), None).map_err(about_another)
    }

    fn request(
        &self,
        to: &ActorRef,
        message: Encoded,
        timeout: Duration,
    ) -> Result<RequestId, Error> {
        self.check_alive()?;
        let to = behind(to);
        message.of.check(&to.kind.code.message)?;
        self.actor.request(&to, &message.bytes, nanos(timeout)).map_err(about_another)
    }

    fn spawn(&self, kind: &str, name: &str, props: Encoded) -> Result<ActorRef, Error> {
        self.check_alive()?;
        let Actor { actors, name: own_name, .. } = &**self.actor;
        let kind = actors.kind(kind).map_err(about_another)?;
        props.of.check(&kind.code.props)?;
        let full_name = format!("{own_name}/{name}");
        check_name(name, full_name.len()).map_err(about_another)?;
        let inherit = |needed| {
            let own = self.holdings.context.borrow().clone();
            own.filter(|own| Arc::ptr_eq(&own.kind, needed)).ok_or_else(|| {
                let (child, needed) = (&kind.code.name, needed.code.name);
                Error::failed(format_args!("a {child} needs a parent whose context is a {needed}"))
            })
        };
        let context = kind.context.as_ref().map(inherit).transpose()?;
        let by = Spawner::Parent(self.actor);
        let child =
            actors.spawn(Spawn { name: &full_name, kind, props: &props.bytes, context, by });
        Ok(ActorRef(child.map_err(about_another)?))
    }

    fn watch(&self, actor: &ActorRef) -> Result<(), Error> {
        self.actor.watch(&behind(actor)).map_err(about_another)
    }

    fn unwatch(&self, actor: &ActorRef) {
        self.actor.unwatch(&behind(actor));
    }

    fn stop(&self, actor: &ActorRef) {
        if self.check_alive().is_ok() {
            behind(actor)
                .stop(Ending::stopped(format!("actor \"{}\" stopped it", self.actor.name)));
        }
    }

    fn stop_self(&self) {
        self.actor.stop_at_once(Ending::stopped("it stopped itself"));
    }

    fn hold(&self, bytes: usize) -> Result<(), Error> {
        let resized = self.holdings.memory.resize(bytes.saturating_add(ACTOR_BYTES));
        resized.map_err(|failure| self.refuse(failure))
    }

    fn context(&self) -> Arc<dyn AnyShared> {
        self.current_context()
    }

    fn patch_context(&self, patch: Vec<u8>) -> Result<(), Error> {
        let base = self.current_context();
        let kind = base.kind.clone();
        let charge = Arc::new(self.holdings.memory.sibling());
        let recipe = Recipe { base: Some(base), bytes: patch.into(), charge };
        self.move_to(self.actor.actors.contexts.share_within(self.turn, &kind, recipe))
    }

    fn switch_context(&self, context_id: &str) -> Result<(), Error> {
        let (store, kind) = (&self.actor.actors.contexts, &self.current_context().kind);
        let found =
            store.find_of(kind, &self.actor.kind.code.name, context_id.as_bytes(), Moment::now());
        self.move_to(found.and_then(|stored| match stored.prepared.get() {
            Some(Ok(_)) => Ok(stored),
            _ => Err(Failure::ContextNotFound(stored.id.to_string())),
        }))
    }
}
