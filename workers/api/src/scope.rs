//! What an actor can do during a turn.

use std::{fmt, marker::PhantomData, ops::Deref, sync::Arc, time::Duration};

use crate::{
    Actor, Context, Error, Job, Payload,
    erased::{AnyMailbox, AnyShared, Encoded, MessageType, Surroundings, decode},
};

/// An actor's view of the server during one turn. Nothing here blocks.
pub struct Scope<'a, A> {
    around: &'a dyn Surroundings,
    actor: PhantomData<fn(A)>,
}

impl<'a, A: Actor> Scope<'a, A> {
    pub(crate) fn new(around: &'a dyn Surroundings) -> Self {
        Self { around, actor: PhantomData }
    }

    /// For checkpoints, at which a long turn lends its core. They fail only once the turn has
    /// outlasted its limit, or when the caller of a Spawn has left.
    pub fn job(&self) -> Job<'a> {
        Job::new(self.around)
    }

    /// This actor.
    pub fn me(&self) -> ActorRef {
        self.around.me()
    }

    /// The actor that spawned this one, unless a caller did.
    pub fn parent(&self) -> Option<ActorRef> {
        self.around.parent()
    }

    /// The actor that has this name now.
    pub fn lookup(&self, name: &str) -> Result<ActorRef, Error> {
        self.around.lookup(name)
    }

    /// Puts a message in a mailbox. It fails if the message is of the wrong type. It also fails,
    /// and becomes a dead letter, if the mailbox is full or its actor has stopped.
    pub fn tell(&self, to: &ActorRef, message: &impl Payload) -> Result<(), Error> {
        self.around.tell(to, Encoded::new(message))
    }

    /// Sends a message whose reply, error or timeout comes to [`Actor::on_reply`] in a later turn.
    /// It fails at once where [`Self::tell`] would.
    pub fn request(
        &self,
        to: &ActorRef,
        message: &impl Payload,
        timeout: Duration,
    ) -> Result<RequestId, Error> {
        self.around.request(to, Encoded::new(message), timeout)
    }

    /// Spawns a child named `<this actor's name>/<name>`, which stops when this actor does. It is
    /// built in a turn of its own, so [watch](Self::watch) it to hear if that fails. A child that
    /// takes a context gets this actor's.
    pub fn spawn(&self, kind: &str, name: &str, props: &impl Payload) -> Result<ActorRef, Error> {
        self.around.spawn(kind, name, Encoded::new(props))
    }

    /// Has [`Actor::on_termination`] called once when `actor` has ended, even if it has already.
    pub fn watch(&self, actor: &ActorRef) -> Result<(), Error> {
        self.around.watch(actor)
    }

    /// Ends a watch. No termination of `actor` arrives afterwards.
    pub fn unwatch(&self, actor: &ActorRef) {
        self.around.unwatch(actor);
    }

    /// Stops `actor` after the messages that it has accepted.
    pub fn stop(&self, actor: &ActorRef) {
        self.around.stop(actor);
    }

    /// Makes the current message this actor's last. Waiting asks fail, and waiting tells become
    /// dead letters.
    pub fn stop_self(&self) {
        self.around.stop_self();
    }

    /// Declares that the actor's state holds `bytes` in all from now on, and fails if the server's
    /// budget for actors has no room. Call it before the state grows.
    pub fn hold(&self, bytes: usize) -> Result<(), Error> {
        self.around.hold(bytes)
    }
}

impl<C: Context, A: Actor<Context = C>> Scope<'_, A> {
    /// The context that the actor was spawned with, or has moved to since.
    pub fn context(&self) -> Shared<C> {
        Shared { context: self.around.context(), of: PhantomData }
    }

    /// Moves to the context that `patch` makes of the current one. It is stored under the id that
    /// ShareContext gives for the same patch.
    pub fn patch_context(&self, patch: &C::Patch) -> Result<(), Error> {
        self.around.patch_context(prost::Message::encode_to_vec(patch))
    }

    /// Moves to a context that a caller has shared with this replica.
    pub fn switch_context(&self, context_id: &str) -> Result<(), Error> {
        self.around.switch_context(context_id)
    }
}

/// One actor, and never a later one of the same name.
#[derive(Clone)]
pub struct ActorRef(#[doc(hidden)] pub Arc<dyn AnyMailbox>);

impl ActorRef {
    /// Its full name.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// Its `actor_id`.
    pub fn id(&self) -> String {
        self.0.id()
    }
}

impl PartialEq for ActorRef {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for ActorRef {}

impl fmt::Debug for ActorRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ActorRef").field(&self.name()).field(&self.id()).finish()
    }
}

/// Tells the outcomes of an actor's requests apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(#[doc(hidden)] pub u64);

/// The outcome of a request.
pub struct Reply(#[doc(hidden)] pub Result<Encoded, Error>);

impl Reply {
    /// The other actor's reply, or why there is none: see [`Error::kind`].
    pub fn decode<M: Payload>(self) -> Result<M, Error> {
        let (encoded, mut reply) = (self.0?, M::default());
        encoded.of.check(&MessageType::of::<M>())?;
        decode("the reply", &*encoded.bytes, &mut reply)?;
        Ok(reply)
    }
}

/// A context, which is not evicted while this is held.
pub struct Shared<C> {
    context: Arc<dyn AnyShared>,
    of: PhantomData<C>,
}

impl<C> Shared<C> {
    /// Its `context_id`.
    pub fn id(&self) -> String {
        self.context.id()
    }
}

impl<C> Clone for Shared<C> {
    fn clone(&self) -> Self {
        Self { context: self.context.clone(), of: PhantomData }
    }
}

impl<C: Context> Deref for Shared<C> {
    type Target = C;

    fn deref(&self) -> &C {
        self.context.value().downcast_ref().expect("the server checks the context's type")
    }
}
