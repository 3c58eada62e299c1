//! Prepares contexts and runs jobs under a [`Warden`].

use actorpool_fuzz::Choices;
use actorpool_worker::{
    Error, ErrorKind, Job,
    erased::{AnyContext, AnyWorker, ContextType, Prepared},
};

use crate::{
    registry,
    warden::{PATIENCE, Warden},
};

/// Enough for a job on a small map, and little enough to keep the fuzzer quick.
const JOB_PATIENCE: u32 = 150;

/// One worker, started twice.
pub(crate) struct Subject {
    context: Option<ContextType>,
    /// Keeps its scratch from job to job.
    seasoned: Box<dyn AnyWorker>,
    /// Has a new one each time.
    fresh: Box<dyn AnyWorker>,
}

impl Subject {
    pub(crate) fn new(name: &str) -> Self {
        let [(context, seasoned), (_, fresh)] = [1, 0].map(|scratches| {
            let worker = registry().into_parts().0.into_iter().find(|it| it.name == name).unwrap();
            (worker.context, (worker.start)(scratches, &Job::unlimited()).unwrap())
        });
        Self { context, seasoned, fresh }
    }

    pub(crate) fn prepare(&self, source: &[u8]) -> Option<Box<AnyContext>> {
        prepare(self.context.as_ref().unwrap(), source)
    }

    pub(crate) fn patch(&self, base: &AnyContext, patch: &[u8]) -> Option<Box<AnyContext>> {
        build(patch.len(), |job| (self.context.as_ref().unwrap().patch)(base, patch, job))
    }

    /// Runs a few jobs, and says whether any had an output.
    pub(crate) fn run_some(
        &self,
        context: &AnyContext,
        input: impl Fn(&mut Choices) -> Vec<u8>,
        choices: &mut Choices,
    ) -> bool {
        (0..=choices.below(12)).filter(|_| self.run(context, &input, choices)).count() > 0
    }

    /// The answer is the same on a new scratch as on one that other jobs have left, stopped or not.
    pub(crate) fn run(
        &self,
        context: &AnyContext,
        input: impl Fn(&mut Choices) -> Vec<u8>,
        choices: &mut Choices,
    ) -> bool {
        let input = input(choices);
        let patience = if choices.one_in(8) { choices.below(8) } else { JOB_PATIENCE };
        let [seasoned, fresh] = [(&self.seasoned, patience), (&self.fresh, JOB_PATIENCE)]
            .map(|(worker, patience)| answer(&**worker, context, &input, patience));
        let is_stopped = |answer: &Result<_, Error>| {
            answer.as_ref().is_err_and(|error| error.kind() == ErrorKind::Stopped)
        };
        assert!(seasoned == fresh || is_stopped(&seasoned) || is_stopped(&fresh), "it is impure");
        fresh.is_ok()
    }
}

pub(crate) fn prepare(kind: &ContextType, source: &[u8]) -> Option<Box<AnyContext>> {
    build(source.len(), |job| (kind.prepare)(source, job))
}

/// A context holds no more than the size that it declares to the store.
fn build(
    bytes: usize,
    work: impl FnOnce(&Job) -> Result<Prepared, Error>,
) -> Option<Box<AnyContext>> {
    let warden = Warden::new(PATIENCE);
    let (prepared, kept) = warden.watch(bytes, || work(&Job::new(&warden)));
    let Prepared { value, size } = prepared.ok()?;
    assert!(kept <= size + size / 8 + 512, "it declares {size} bytes, and holds {kept}");
    Some(value)
}

fn answer(
    worker: &dyn AnyWorker,
    context: &AnyContext,
    input: &[u8],
    patience: u32,
) -> Result<Vec<u8>, Error> {
    let (warden, mut output, mut result) = (Warden::new(patience), Vec::new(), Ok(()));
    worker.open(context, &mut |run| {
        result = warden.watch(input.len(), || run(input, &Job::new(&warden), &mut output)).0;
    });
    result.map(|()| output)
}
