//! Decodes, runs and encodes items on a pool thread.

use std::{
    cell::{Cell, OnceCell},
    ops::ControlFlow,
};

use actorpool_worker::{Job, erased::AnyContext};

use super::{Binding, TurnHost, catch_panic};
use crate::{
    clock::{Moment, Nanos},
    failure::Failure,
    memory::Charge,
    pool::{Input, Turn},
};

/// The key of field 1 with a length: `output` of a Dispatch reply, `results` of a ForkJoin reply.
pub(crate) const OUTPUT_KEY: u8 = 1 << 3 | 2;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Times {
    pub queued: Nanos,
    /// On cores: without pauses, and summed over the slices of a batch.
    pub ran: Nanos,
    pub ended: Moment,
}

impl Binding {
    pub(super) fn input<'a>(&self, bytes: &'a [u8]) -> Input<'a> {
        Input { context: self.context.as_ref().map(|context| context.id.into()), bytes }
    }

    /// Runs the items of a turn. Each appends its output to `output` as field 1 of a reply, or
    /// nothing if it fails, and then `done` hears of it.
    #[inline]
    pub(super) fn run<'a>(
        &self,
        turn: &Turn,
        charge: &Charge,
        input: impl Fn(u32) -> &'a [u8],
        output: &mut Vec<u8>,
        mut done: impl FnMut(Result<(), Failure>, &mut Vec<u8>) -> ControlFlow<()>,
    ) {
        let context: &AnyContext = self.context.as_ref().map_or(&(), |stored| stored.value());
        loop {
            let (reserved, has_reserved) = (OnceCell::new(), Cell::new(false));
            let reserve = |bytes| {
                has_reserved.set(true);
                let reserved = reserved.get_or_init(|| charge.sibling());
                reserved.grow(bytes)?;
                turn.note_memory(reserved.bytes());
                Ok(())
            };
            let host = TurnHost::new(turn, &reserve);
            let job = Job::new(&host);
            let mut item_start = None;

            let ended = catch_panic(|| {
                self.worker.code().open(context, &mut |run| {
                    while let Some((item, may_run)) = turn.next_item() {
                        let start = *item_start.insert(output.len());
                        let input = input(item);
                        let result = (may_run.map_err(Failure::from))
                            .and_then(|()| self.worker.input_scale.check(input, &reserve))
                            .and_then(|()| {
                                output.push(OUTPUT_KEY);
                                host.judge(run(input, &job, output))
                            });
                        item_start = None;
                        if result.is_err() {
                            output.truncate(start);
                            if turn.take_back_item() {
                                break;
                            }
                        }
                        if has_reserved.take() {
                            reserved.get().inspect(|charge| charge.clear());
                        }
                        if done(result, output).is_break() {
                            break;
                        }
                    }
                });
            });

            let Err(panic) = ended else { return };
            match item_start {
                Some(start) => output.truncate(start),
                // The scratch itself panicked. Blame the next item, or nothing would ever end.
                None if turn.next_item().is_some() => {}
                None => return,
            }
            if turn.take_back_item() || done(Err(panic), output).is_break() {
                return;
            }
        }
    }
}
