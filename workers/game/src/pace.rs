use actorpool_worker::{Error, Job};

/// Spaces out a job's checkpoints by the work done, and reserves its scratch memory as that grows.
#[derive(Default)]
pub(crate) struct Pace {
    /// Work since the last checkpoint. It carries over, so many short searches check in too.
    work: u32,
    /// How large the scratch may grow before this job has to reserve more.
    reserved: usize,
}

const WORK_PER_CHECKPOINT: u32 = 1 << 17;
const RESERVE_AHEAD: usize = 1 << 20;

impl Pace {
    /// The work of expanding a node. Scanning a cell of a bitmap counts 1.
    pub(crate) const NODE: u32 = 256;
    /// The most memory that a scratch keeps between jobs.
    pub(crate) const KEPT: usize = 18 << 20;

    /// For a job whose scratch already holds so many bytes.
    pub(crate) fn holding(reserved: usize) -> Self {
        Self { work: 0, reserved }
    }

    /// Adds work. `size` gives the bytes that the scratch holds now.
    #[inline(always)]
    pub(crate) fn count(
        &mut self,
        work: u32,
        size: impl FnOnce() -> usize,
        job: &Job,
    ) -> Result<(), Error> {
        self.work += work;
        if self.work < WORK_PER_CHECKPOINT { Ok(()) } else { self.check_in(size(), job) }
    }

    /// Adds work that allocates nothing.
    pub(crate) fn spend(&mut self, work: u32, job: &Job) -> Result<(), Error> {
        self.count(work, || 0, job)
    }

    #[cold]
    fn check_in(&mut self, size: usize, job: &Job) -> Result<(), Error> {
        self.work = 0;
        if size > self.reserved {
            job.reserve(size + RESERVE_AHEAD - self.reserved)?;
            self.reserved = size + RESERVE_AHEAD;
        }
        job.checkpoint()
    }
}

/// A [`Pace`] that keeps its job, for work without a scratch.
pub(crate) struct Pacer<'a> {
    job: Job<'a>,
    pace: Pace,
}

impl<'a> Pacer<'a> {
    pub(crate) fn new(job: &Job<'a>) -> Self {
        Self { job: *job, pace: Pace::default() }
    }

    pub(crate) fn job(&self) -> &Job<'a> {
        &self.job
    }

    /// Counts a step that takes about so long.
    #[inline]
    pub(crate) fn spend(&mut self, nanos: usize) -> Result<(), Error> {
        self.pace.spend(nanos.min(WORK_PER_CHECKPOINT as usize) as u32, &self.job)
    }
}

/// For a loop of even steps: reaches a checkpoint at every step that is a multiple of `period`.
#[inline(always)]
pub(crate) fn checkpoint_every(period: usize, step: usize, job: &Job) -> Result<(), Error> {
    if step.is_multiple_of(period) { job.checkpoint() } else { Ok(()) }
}
