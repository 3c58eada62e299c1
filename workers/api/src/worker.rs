use std::any::Any;

use crate::{Error, Job, erased::ContextType};

/// A protobuf message that knows its name, as `build::protos` generates them.
pub trait Payload: prost::Message + prost::Name + Default + 'static {}

impl<T: prost::Message + prost::Name + Default + 'static> Payload for T {}

/// A pure computation: the same input and context give the same bytes on every thread, replica
/// and CPU. That is what makes it safe to retry a job or split a batch.
pub trait Worker: Send + Sync + 'static {
    /// What it does, for `ListWorkers`. Empty means the comment on the input message.
    const DESCRIPTION: &'static str = "";

    /// What a job is given.
    type Input: Payload;
    /// What a job returns.
    type Output: Payload;
    /// The [`Context`] that its jobs read, or `()`.
    type Context: MaybeContext;
    /// The [`Scratch`] that its jobs reuse, or `()`.
    type Scratch: Scratch;

    /// Runs once before the server is ready, for example to build tables. If it fails or outlasts
    /// its time limit, this worker's jobs fail with the cause and the server stays not ready.
    fn start(&mut self, _job: &Job) -> Result<(), Error> {
        Ok(())
    }

    /// Runs one job. A panic fails only that job.
    fn run(
        &self,
        input: Self::Input,
        context: &Self::Context,
        scratch: &mut Self::Scratch,
        job: &Job,
    ) -> Result<Self::Output, Error>;
}

/// Large read-only data, such as a map, that a caller shares once and many jobs read.
pub trait Context: Sized + Send + Sync + 'static {
    /// Unique among a server's context types. It is part of every context's id.
    const NAME: &'static str;

    /// The message that callers share.
    type Source: Payload;

    /// The message of a small change that gives a new context, or `()` if there is none.
    type Patch: Payload;

    /// Checks the source and builds what jobs need from it.
    fn prepare(source: Self::Source, job: &Job) -> Result<Self, Error>;

    /// Builds the context that results from `patch`. This one stays as it is.
    fn patch(&self, _patch: Self::Patch, _job: &Job) -> Result<Self, Error> {
        Err(Error::failed(format_args!("context type {} does not implement `patch`", Self::NAME)))
    }

    /// The bytes of memory that it holds.
    fn size(&self) -> usize;
}

/// A [`Context`], or `()` for none.
pub trait MaybeContext: Any + Send + Sync {
    #[doc(hidden)]
    fn context_type() -> Option<ContextType>;
}

impl MaybeContext for () {
    fn context_type() -> Option<ContextType> {
        None
    }
}

impl<C: Context> MaybeContext for C {
    fn context_type() -> Option<ContextType> {
        Some(ContextType::of::<C>())
    }
}

/// Memory that one job at a time borrows, to spare it allocations.
pub trait Scratch: Default + Send + 'static {
    /// Runs before every job. It must forget all that an earlier job left, including one that
    /// stopped half-way. A scratch whose job panicked is dropped instead.
    fn reset(&mut self);
}

impl Scratch for () {
    fn reset(&mut self) {}
}

impl<T: Send + 'static> Scratch for Vec<T> {
    fn reset(&mut self) {
        self.clear();
    }
}
