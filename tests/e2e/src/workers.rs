use std::{hint::black_box, time::Duration};

use actorpool::{Context, Error, Job, Registry, Worker};

use crate::{DESCRIPTORS, Echo, Puppet, Reader, Step, Table, gate};

/// The game workers, and four that perform a [`Step`]: `Step` and `Other` without a context, `Read`
/// and `Reread` with a [`Table`], whose patch is a step that adds its value. Also the kinds
/// [`Puppet`] and [`Reader`].
pub fn registry() -> Registry {
    (actorpool::game::registry().protos(DESCRIPTORS))
        .function("Step", Step::perform)
        .function("Other", Step::perform)
        .worker("Read", Read)
        .worker("Reread", Read)
        .actor::<Puppet>("Puppet")
        .actor::<Reader>("Reader")
}

impl Step {
    /// Does what the fields say.
    pub fn perform(self, job: &Job) -> Result<Echo, Error> {
        if self.reserve_bytes > 0 {
            job.reserve(self.reserve_bytes as usize)?;
        }
        gate::pass(&self, job)?;
        std::thread::sleep(Duration::from_micros(self.sleep_micros));
        if self.stack_bytes > 0 {
            use_stack(self.stack_bytes as usize);
        }
        assert!(self.panic.is_empty(), "{}", self.panic);
        if !self.fail.is_empty() {
            return Err(Error::failed(self.fail));
        }
        let padding = vec![self.value as u8; self.reply_bytes as usize];
        Ok(Echo { value: self.value, padding, table: 0 })
    }
}

fn use_stack(bytes: usize) {
    let frame = [1_u8; 16 << 10];
    if bytes > black_box(&frame).len() {
        use_stack(bytes - frame.len());
    }
    black_box(&frame);
}

/// What a [`Table`] becomes.
pub struct PreparedTable {
    /// The sum of the values of its step and its patches.
    pub value: u64,
    size: usize,
}

impl Context for PreparedTable {
    const NAME: &str = "Table";
    type Source = Table;
    type Patch = Step;

    fn prepare(table: Table, job: &Job) -> Result<Self, Error> {
        let value = table.step.unwrap_or_default().perform(job)?.value;
        Ok(Self { value, size: table.size as usize })
    }

    fn patch(&self, step: Step, job: &Job) -> Result<Self, Error> {
        Ok(Self { value: self.value + step.perform(job)?.value, size: self.size })
    }

    fn size(&self) -> usize {
        self.size
    }
}

struct Read;

impl Worker for Read {
    const DESCRIPTION: &str = "Reads a table.";
    type Input = Step;
    type Output = Echo;
    type Context = PreparedTable;
    type Scratch = ();

    fn run(&self, step: Step, table: &PreparedTable, _: &mut (), job: &Job) -> Result<Echo, Error> {
        let echo = step.perform(job)?;
        Ok(Echo { table: table.value, ..echo })
    }
}

/// A worker whose start hook is this step.
pub struct Hooked(pub Step);

impl Worker for Hooked {
    type Input = Step;
    type Output = Echo;
    type Context = ();
    type Scratch = ();

    fn start(&mut self, job: &Job) -> Result<(), Error> {
        self.0.clone().perform(job).map(drop)
    }

    fn run(&self, step: Step, _: &(), _: &mut (), job: &Job) -> Result<Echo, Error> {
        step.perform(job)
    }
}
