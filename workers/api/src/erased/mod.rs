//! Workers, actors and contexts as a server sees them: bytes in, bytes out. Their authors need
//! nothing from here.

mod actor;
mod paced;

use std::{
    any::{Any, TypeId},
    sync::{Mutex, PoisonError},
};

use prost::{Message, Name};

pub use self::actor::*;
use self::paced::Paced;
use crate::{Context, Error, Job, MaybeContext, Payload, Scratch, Worker};

/// A prepared context of any type.
pub type AnyContext = dyn Any + Send + Sync;

/// Decodes an input, runs the job, and appends its output, behind its length, to the buffer.
pub type RunItem<'a> = dyn FnMut(&[u8], &Job, &mut Vec<u8>) -> Result<(), Error> + 'a;

/// Runs a worker's start hook. The number is how many idle scratches the worker may keep.
pub type Start = dyn FnOnce(usize, &Job) -> Result<Box<dyn AnyWorker>, Error> + Send;

/// A named worker that has not started yet.
pub struct Registration {
    /// The name that calls use.
    pub name: String,
    /// See [`Worker::DESCRIPTION`].
    pub description: &'static str,
    /// The full name of the input message.
    pub input_type: String,
    /// The full name of the output message.
    pub output_type: String,
    /// The context that it takes.
    pub context: Option<ContextType>,
    /// Starts it.
    pub start: Box<Start>,
}

impl Registration {
    pub(crate) fn new<W: Worker>(name: String, mut worker: W) -> Self {
        Self {
            name,
            description: W::DESCRIPTION,
            input_type: W::Input::full_name(),
            output_type: W::Output::full_name(),
            context: W::Context::context_type(),
            start: Box::new(|max_idle, job| {
                worker.start(job)?;
                Ok(Box::new(Started { worker, idle: Mutex::default(), max_idle }))
            }),
        }
    }
}

/// A worker that has started.
pub trait AnyWorker: Send + Sync {
    /// Lends `jobs` a function that runs items, one after another, on one scratch.
    ///
    /// # Panics
    /// If `context` is not of the worker's type, or if the worker panics.
    fn open(&self, context: &AnyContext, jobs: &mut dyn FnMut(&mut RunItem));
}

struct Started<W: Worker> {
    worker: W,
    /// Kept per worker rather than per thread, so that spare threads hold no memory.
    idle: Mutex<Vec<W::Scratch>>,
    max_idle: usize,
}

impl<W: Worker> AnyWorker for Started<W> {
    fn open(&self, context: &AnyContext, jobs: &mut dyn FnMut(&mut RunItem)) {
        let context = context.downcast_ref().expect("the server checks the context's type");
        let worth_keeping = size_of::<W::Scratch>() > 0;
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut scratch = worth_keeping.then(|| idle().pop()).flatten().unwrap_or_default();

        jobs(&mut |input, job, output| {
            scratch.reset();
            let mut message = W::Input::default();
            decode_for(job, "input", input, &mut message)?;
            let result = self.worker.run(message, context, &mut scratch, job)?;
            encode(&result, output)?;
            Ok(())
        });

        if worth_keeping {
            let mut idle = idle();
            if idle.len() < self.max_idle {
                idle.push(scratch);
            }
        }
    }
}

/// A type of [`Context`].
#[derive(Clone)]
pub struct ContextType {
    /// See [`Context::NAME`].
    pub name: &'static str,
    /// Tells two types of one name apart.
    pub id: TypeId,
    /// The full name of the message that callers share.
    pub source_type: String,
    /// Decodes a source and prepares it.
    pub prepare: fn(&[u8], &Job) -> Result<Prepared, Error>,
    /// The full name of the message of its patches, if it takes any.
    pub patch_type: Option<String>,
    /// Decodes a patch and applies it to a context of this type.
    pub patch: fn(&AnyContext, &[u8], &Job) -> Result<Prepared, Error>,
}

/// A prepared context.
pub struct Prepared {
    /// What workers read.
    pub value: Box<AnyContext>,
    /// See [`Context::size`].
    pub size: usize,
}

impl Prepared {
    fn new(context: impl Context) -> Self {
        Self { size: context.size(), value: Box::new(context) }
    }
}

impl ContextType {
    pub(crate) fn of<C: Context>() -> Self {
        Self {
            name: C::NAME,
            id: TypeId::of::<C>(),
            source_type: C::Source::full_name(),
            prepare: |source, job| {
                let mut message = C::Source::default();
                decode_for(job, "context", source, &mut message)?;
                C::prepare(message, job).map(Prepared::new)
            },
            patch_type: (TypeId::of::<C::Patch>() != TypeId::of::<()>()).then(C::Patch::full_name),
            patch: |base, patch, job| {
                let base: &C = base.downcast_ref().expect("the server checks the context's type");
                let mut message = C::Patch::default();
                decode_for(job, "patch", patch, &mut message)?;
                base.patch(message, job).map(Prepared::new)
            },
        }
    }
}

/// In place, because moving a message out of a `Result` costs more than decoding a small one.
#[inline]
pub(crate) fn decode<M: Payload>(
    field: &str,
    bytes: impl prost::bytes::Buf,
    message: &mut M,
) -> Result<(), Error> {
    message.merge(bytes).map_err(|error| {
        Error::bad_input(format_args!("{field} is not a valid {}: {error}", M::full_name()))
    })
}

/// The same within a job, which a large payload must not hold up.
#[inline]
fn decode_for<M: Payload>(
    job: &Job,
    field: &str,
    bytes: &[u8],
    message: &mut M,
) -> Result<(), Error> {
    if bytes.len() <= paced::BYTES_PER_CHECKPOINT {
        return decode(field, bytes, message);
    }
    let mut bytes = Paced::new(bytes, job);
    let decoded = decode(field, &mut bytes, message);
    bytes.outcome.and(decoded)
}

#[inline]
fn encode(message: &impl Message, output: &mut Vec<u8>) -> Result<(), Error> {
    match message.encoded_len() {
        short @ ..0x80 => {
            output.push(short as u8);
            message.encode_raw(output);
        }
        long => {
            output.reserve(long + 64);
            prost::encode_length_delimiter(long, output)?;
            // Writing to a slice spares each number a check of the vector's capacity.
            let start = output.len();
            output.resize(start + long, 0);
            message.encode_raw(&mut &mut output[start..]);
        }
    }
    Ok(())
}
