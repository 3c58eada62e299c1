//! Actors as a server sees them, and the server as they see it.

use std::{
    any::{Any, TypeId},
    sync::Arc,
    time::Duration,
};

use super::{AnyContext, ContextType, decode, encode};
use crate::{
    Actor, ActorRef, Error, Host, MaybeContext, Payload, Reply, RequestId, Scope,
    proto::v1::Termination,
};

/// Decodes props and builds an actor from them.
pub type Build = fn(&[u8], &dyn Surroundings) -> Result<Box<dyn AnyActor>, Error>;

/// A named kind of actor.
pub struct KindRegistration {
    /// The name that Spawn uses.
    pub name: String,
    /// See [`Actor::DESCRIPTION`].
    pub description: &'static str,
    /// See [`Actor::Props`].
    pub props: MessageType,
    /// See [`Actor::Message`].
    pub message: MessageType,
    /// See [`Actor::Reply`].
    pub reply: MessageType,
    /// See [`Actor::Context`].
    pub context: Option<ContextType>,
    /// See [`Actor::start`].
    pub build: Build,
}

impl KindRegistration {
    pub(crate) fn new<A: Actor>(name: String) -> Self {
        Self {
            name,
            description: A::DESCRIPTION,
            props: MessageType::of::<A::Props>(),
            message: MessageType::of::<A::Message>(),
            reply: MessageType::of::<A::Reply>(),
            context: A::Context::context_type(),
            build: |props, around| {
                let mut message = A::Props::default();
                decode("props", props, &mut message)?;
                Ok(Box::new(A::start(message, &Scope::new(around))?))
            },
        }
    }
}

/// A type of protobuf message.
#[derive(Clone, Copy)]
pub struct MessageType {
    id: TypeId,
    full_name: fn() -> String,
}

impl MessageType {
    pub(crate) fn of<M: Payload>() -> Self {
        Self { id: TypeId::of::<M>(), full_name: M::full_name }
    }

    /// Its name, with its package.
    pub fn full_name(&self) -> String {
        (self.full_name)()
    }

    /// Fails unless this is the `expected` type. Two crates may each generate a type for one message.
    #[inline]
    pub fn check(&self, expected: &Self) -> Result<(), Error> {
        if self.id == expected.id || self.full_name() == expected.full_name() {
            return Ok(());
        }
        let (found, expected) = (self.full_name(), expected.full_name());
        Err(Error::failed(format_args!("the message is a {found}, where a {expected} is needed")))
    }
}

/// A message on its way between actors.
pub struct Encoded {
    /// Its type.
    pub of: MessageType,
    /// Its bytes.
    pub bytes: Vec<u8>,
}

impl Encoded {
    pub(crate) fn new<M: Payload>(message: &M) -> Self {
        Self { of: MessageType::of::<M>(), bytes: message.encode_to_vec() }
    }
}

/// An actor that has been built. See [`Actor`] for the methods.
#[allow(missing_docs, reason = "they mirror the methods of Actor")]
pub trait AnyActor: Send {
    /// Appends the reply, behind its length, to `reply` if there is one.
    fn handle(
        &mut self,
        message: &[u8],
        reply: Option<&mut Vec<u8>>,
        around: &dyn Surroundings,
    ) -> Result<(), Error>;
    fn on_reply(
        &mut self,
        id: RequestId,
        reply: Reply,
        around: &dyn Surroundings,
    ) -> Result<(), Error>;
    fn on_termination(
        &mut self,
        ended: &Termination,
        around: &dyn Surroundings,
    ) -> Result<(), Error>;
    fn on_stop(&mut self, own: &Termination, around: &dyn Surroundings);
}

impl<A: Actor> AnyActor for A {
    fn handle(
        &mut self,
        bytes: &[u8],
        reply: Option<&mut Vec<u8>>,
        around: &dyn Surroundings,
    ) -> Result<(), Error> {
        let mut message = A::Message::default();
        decode("message", bytes, &mut message)?;
        let result = Actor::handle(self, message, &Scope::new(around))?;
        reply.map_or(Ok(()), |reply| encode(&result, reply))
    }

    fn on_reply(
        &mut self,
        id: RequestId,
        reply: Reply,
        around: &dyn Surroundings,
    ) -> Result<(), Error> {
        Actor::on_reply(self, id, reply, &Scope::new(around))
    }

    fn on_termination(
        &mut self,
        ended: &Termination,
        around: &dyn Surroundings,
    ) -> Result<(), Error> {
        Actor::on_termination(self, ended, &Scope::new(around))
    }

    fn on_stop(&mut self, own: &Termination, around: &dyn Surroundings) {
        Actor::on_stop(self, own, &Scope::new(around));
    }
}

/// What stands behind an [`ActorRef`].
pub trait AnyMailbox: Any + Send + Sync {
    /// See [`ActorRef::name`].
    fn name(&self) -> &str;
    /// See [`ActorRef::id`].
    fn id(&self) -> String;
}

/// What stands behind a [`Shared`](crate::Shared).
pub trait AnyShared: Send + Sync {
    /// See [`Shared::id`](crate::Shared::id).
    fn id(&self) -> String;
    /// The prepared context.
    fn value(&self) -> &AnyContext;
}

/// What stands behind a [`Scope`], which documents the methods.
#[allow(missing_docs, reason = "they mirror the methods of Scope")]
pub trait Surroundings: Host {
    fn me(&self) -> ActorRef;
    fn parent(&self) -> Option<ActorRef>;
    fn lookup(&self, name: &str) -> Result<ActorRef, Error>;
    fn tell(&self, to: &ActorRef, message: Encoded) -> Result<(), Error>;
    fn request(
        &self,
        to: &ActorRef,
        message: Encoded,
        timeout: Duration,
    ) -> Result<RequestId, Error>;
    fn spawn(&self, kind: &str, name: &str, props: Encoded) -> Result<ActorRef, Error>;
    fn watch(&self, actor: &ActorRef) -> Result<(), Error>;
    fn unwatch(&self, actor: &ActorRef);
    fn stop(&self, actor: &ActorRef);
    fn stop_self(&self);
    fn hold(&self, bytes: usize) -> Result<(), Error>;
    fn context(&self) -> Arc<dyn AnyShared>;
    fn patch_context(&self, patch: Vec<u8>) -> Result<(), Error>;
    fn switch_context(&self, context_id: &str) -> Result<(), Error>;
}
