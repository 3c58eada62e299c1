use std::{any::Any, collections::BTreeMap, marker::PhantomData, sync::Arc};

use actorpool::{Actor, ActorRef, Error, Reply, RequestId, Scope};
use actorpool_worker::MaybeContext;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::*;

/// Script `n` is at index `n - 1`. Like gates they are global, since a message is only bytes.
static SCRIPTS: Mutex<Vec<Arc<dyn Any + Send + Sync>>> = Mutex::new(Vec::new());
/// By `actor_id`.
static HEARD: Mutex<BTreeMap<String, Vec<Heard>>> = Mutex::new(BTreeMap::new());

type Script<A> = Box<dyn Fn(&Scope<A>) + Send + Sync>;

/// An actor that performs the [`Step`]s that it is sent, [runs](Remote::run) a test's closures, and
/// notes what its hooks [hear](Remote::heard).
pub struct Puppet<C = ()>(Role, PhantomData<C>);

/// A [`Puppet`] with a [`Table`].
pub type Reader = Puppet<PreparedTable>;

/// A call of one of a [`Puppet`]'s hooks.
#[derive(Debug, Clone, PartialEq)]
pub enum Heard {
    /// The value that a request's step echoed.
    Reply(RequestId, Result<u64, Error>),
    /// The name and the fate of an actor that it watched.
    Termination(String, TerminationReason),
    /// Why it stops itself.
    Stop(TerminationReason),
}

impl<C: MaybeContext> Puppet<C> {
    fn note(heard: Heard, then: &Option<Step>, scope: &Scope<Self>) -> Result<(), Error> {
        HEARD.lock().entry(scope.me().id()).or_default().push(heard);
        Self::perform(then.clone().unwrap_or_default(), scope).map(drop)
    }

    fn perform(step: Step, scope: &Scope<Self>) -> Result<Echo, Error> {
        let script = step.script.checked_sub(1);
        let echo = step.perform(&scope.job())?;
        if let Some(index) = script {
            let script = SCRIPTS.lock()[index as usize].clone();
            script.downcast_ref::<Script<Self>>().expect("the script is for this kind")(scope);
        }
        Ok(echo)
    }
}

impl<C: MaybeContext> Actor for Puppet<C> {
    type Props = Role;
    type Message = Step;
    type Reply = Echo;
    type Context = C;

    fn start(role: Role, scope: &Scope<Self>) -> Result<Self, Error> {
        Self::perform(role.start.clone().unwrap_or_default(), scope)?;
        Ok(Self(role, PhantomData))
    }

    fn handle(&mut self, step: Step, scope: &Scope<Self>) -> Result<Echo, Error> {
        Self::perform(step, scope)
    }

    fn on_reply(&mut self, id: RequestId, reply: Reply, scope: &Scope<Self>) -> Result<(), Error> {
        let value = reply.decode().map(|echo: Echo| echo.value);
        Self::note(Heard::Reply(id, value), &self.0.hear, scope)
    }

    fn on_termination(&mut self, ended: &Termination, scope: &Scope<Self>) -> Result<(), Error> {
        Self::note(Heard::Termination(ended.name.clone(), ended.reason()), &self.0.hear, scope)
    }

    fn on_stop(&mut self, own: &Termination, scope: &Scope<Self>) {
        Self::note(Heard::Stop(own.reason()), &self.0.stop, scope).unwrap();
    }
}

impl Step {
    /// Has the actor that performs this step run `script` afterwards.
    pub fn then<A: Actor>(self, script: impl FnOnce(&Scope<A>) + Send + 'static) -> Self {
        let script = Mutex::new(Some(script));
        self.each_time(move |scope| {
            script.lock().take().expect("the step is performed once")(scope)
        })
    }

    /// The same for a step that is performed many times.
    pub fn each_time<A: Actor>(self, script: impl Fn(&Scope<A>) + Send + Sync + 'static) -> Self {
        let mut scripts = SCRIPTS.lock();
        scripts.push(Arc::new(Box::new(script) as Script<A>));
        Self { script: scripts.len() as u64, ..self }
    }
}

impl Role {
    /// A puppet whose construction is `step`.
    pub fn starting(step: Step) -> Self {
        Self { start: Some(step), ..Self::default() }
    }

    /// A puppet whose stop hook is `step`.
    pub fn stopping(step: Step) -> Self {
        Self { stop: Some(step), ..Self::default() }
    }
}

impl Client {
    /// Spawns a [`Puppet`] whose hooks only take notes.
    pub async fn puppet(&self, name: &str) -> Remote {
        self.cast(name, Role::default()).await.unwrap()
    }

    /// Spawns a [`Puppet`].
    pub fn cast(&self, name: &str, role: Role) -> Call<Remote> {
        self.spawn(actor("Puppet", name, role))
    }
}

/// What only works on a [`Puppet`].
impl Remote {
    /// Asks it to perform `step`, and gives the value that it echoes.
    pub fn step(&self, step: Step) -> Call<u64> {
        let echo = self.ask::<Echo>(step);
        Box::pin(async { Ok(echo.await?.value) })
    }

    /// Runs `script` in a turn of the puppet.
    pub async fn run<T: Send + 'static>(
        &self,
        script: impl FnOnce(&Scope<Puppet>) -> T + Send + 'static,
    ) -> T {
        self.run_as(script).await
    }

    /// The same for a puppet with any context.
    pub async fn run_as<A: Actor, T: Send + 'static>(
        &self,
        script: impl FnOnce(&Scope<A>) -> T + Send + 'static,
    ) -> T {
        let (sender, result) = oneshot::channel();
        self.step(echo(0).then(|scope| drop(sender.send(script(scope))))).await.unwrap();
        result.await.unwrap()
    }

    /// What other actors know it by.
    pub async fn reference(&self) -> ActorRef {
        self.run(|scope| scope.me()).await
    }

    /// Has it spawn a puppet.
    pub async fn child(&self, name: &'static str, role: Role) -> Remote {
        let child = self.run(move |scope| scope.spawn("Puppet", name, &role)).await.unwrap();
        self.client.remote(child.name(), &child.id())
    }

    /// Keeps it in a turn, which lends its core, until the gate opens.
    pub async fn detain(&self) -> Gate {
        let gate = Gate::shut();
        self.tell(gate.polite(0)).await.unwrap();
        gate.reached_by(1).await;
        gate
    }

    /// What its hooks have heard so far.
    pub fn heard(&self) -> Vec<Heard> {
        HEARD.lock().get(&self.id).cloned().unwrap_or_default()
    }

    /// The same, once they have heard `count` things.
    pub async fn hears(&self, count: usize) -> Vec<Heard> {
        until(async || self.heard().len() >= count).await;
        self.heard()
    }
}
