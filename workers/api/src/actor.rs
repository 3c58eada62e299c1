use crate::{Error, MaybeContext, Payload, Reply, RequestId, Scope, proto::v1::Termination};

/// State that lives between calls. It handles one message at a time, on whichever core is free.
///
/// A panic in any method stops the actor, and so does a turn that outlasts the server's
/// `turn_timeout`. Nothing else does: no caller's deadline ever interrupts a turn.
pub trait Actor: Sized + Send + 'static {
    /// What it does, for `ListWorkers`. Empty means the comment on the props message.
    const DESCRIPTION: &'static str = "";

    /// What it is built from.
    type Props: Payload;
    /// What it is told and asked.
    type Message: Payload;
    /// What it answers.
    type Reply: Payload;
    /// The [`Context`](crate::Context) that it is spawned with, or `()`.
    type Context: MaybeContext;

    /// Builds the actor. An error fails the Spawn and frees the name.
    fn start(props: Self::Props, scope: &Scope<Self>) -> Result<Self, Error>;

    /// Handles one message. An error answers that message, and the actor lives. The reply to a
    /// tell is dropped, and its error becomes a dead letter.
    fn handle(&mut self, message: Self::Message, scope: &Scope<Self>)
    -> Result<Self::Reply, Error>;

    /// Takes the one outcome of a [`Scope::request`]. An error becomes a dead letter.
    fn on_reply(
        &mut self,
        _request: RequestId,
        _reply: Reply,
        _scope: &Scope<Self>,
    ) -> Result<(), Error> {
        Ok(())
    }

    /// Hears that an actor which it [watches](Scope::watch) has ended. An error becomes a dead
    /// letter.
    fn on_termination(&mut self, _ended: &Termination, _scope: &Scope<Self>) -> Result<(), Error> {
        Ok(())
    }

    /// Runs after the last message, and before the actor's children are stopped. It does not run
    /// after a panic or a stuck turn, which may have left the state half changed.
    fn on_stop(&mut self, _own: &Termination, _scope: &Scope<Self>) {}
}
