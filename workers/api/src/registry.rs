use std::marker::PhantomData;

use crate::{
    Actor, Error, Job, Payload, Worker,
    erased::{KindRegistration, Registration},
};

/// The workers and the kinds of actor of one server, by name. The server checks it when it starts.
#[derive(Default)]
#[must_use]
pub struct Registry {
    workers: Vec<Registration>,
    kinds: Vec<KindRegistration>,
    descriptors: Vec<&'static [u8]>,
}

impl Registry {
    /// An empty registry.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an encoded `FileDescriptorSet` that describes workers' messages, such as the
    /// `DESCRIPTORS` of [`include_protos!`](crate::include_protos). The server already knows
    /// actorpool's own messages and Google's well-known types.
    pub fn protos(mut self, descriptors: &'static [u8]) -> Self {
        self.descriptors.push(descriptors);
        self
    }

    /// Adds a worker. Its name is a letter followed by letters, digits and underscores.
    pub fn worker(mut self, name: impl Into<String>, worker: impl Worker) -> Self {
        self.workers.push(Registration::new(name.into(), worker));
        self
    }

    /// Adds a plain function as a worker with no context and no scratch.
    pub fn function<I: Payload, O: Payload>(
        self,
        name: impl Into<String>,
        function: impl Fn(I, &Job) -> Result<O, Error> + Send + Sync + 'static,
    ) -> Self {
        self.worker(name, Function(function, PhantomData))
    }

    /// Adds a kind of actor. Its name follows the rule for workers, and no worker may have it.
    pub fn actor<A: Actor>(mut self, kind: impl Into<String>) -> Self {
        self.kinds.push(KindRegistration::new::<A>(kind.into()));
        self
    }

    /// The names of the workers so far.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.workers.iter().map(|worker| worker.name.as_str())
    }

    /// The workers, the kinds and the descriptor sets, for a server to take over.
    pub fn into_parts(self) -> (Vec<Registration>, Vec<KindRegistration>, Vec<&'static [u8]>) {
        (self.workers, self.kinds, self.descriptors)
    }
}

struct Function<F, I, O>(F, PhantomData<fn(I) -> O>);

impl<F, I: Payload, O: Payload> Worker for Function<F, I, O>
where
    F: Fn(I, &Job) -> Result<O, Error> + Send + Sync + 'static,
{
    type Input = I;
    type Output = O;
    type Context = ();
    type Scratch = ();

    fn run(&self, input: I, _: &(), _: &mut (), job: &Job) -> Result<O, Error> {
        (self.0)(input, job)
    }
}
