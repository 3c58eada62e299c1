//! Tasks and settings for the pool's own tests.

use std::sync::Arc;

use super::{Caller, Class, Config, LaneId, LaneLimits, Terms};
use crate::clock::{MILLISECOND, Moment, Nanos};

/// Lane 0 may use every core, and lane 1 only one.
pub(super) fn config(cores: usize) -> Config {
    Config {
        cores,
        lanes: [cores, 1]
            .map(|max_cores| LaneLimits {
                name: "".into(),
                max_cores,
                max_stuck: 4,
                max_run: u64::MAX,
            })
            .into(),
        max_queued: 65_536,
        memory: 1 << 30,
        stuck_grace: MILLISECOND,
        stack_size: 1 << 20,
    }
}

pub(super) fn terms(caller: u64, lane: LaneId, items: u32, now: Moment, timeout: Nanos) -> Terms {
    Terms {
        caller: Arc::new(Caller { id: caller, name: "".into() }),
        lane,
        arrived: now,
        deadline: now + timeout,
        class: match items {
            1 => Class::Job,
            _ => Class::Batch { items, max_slice: u32::MAX, partial: false },
        },
        bytes: 100,
    }
}

/// Work for tests that never run it, and only need to tell tasks apart.
#[cfg(not(feature = "model-check"))]
pub(super) use numbered::Numbered;

#[cfg(not(feature = "model-check"))]
mod numbered {
    use crate::{
        failure::Failure,
        pool::{Bell, Input, Task, Turn, Work},
    };

    pub(in crate::pool) struct Numbered([u8; 8]);

    impl Numbered {
        pub(in crate::pool) fn new(number: u64) -> Self {
            Self(number.to_le_bytes())
        }

        pub(in crate::pool) fn of(task: &Task) -> u64 {
            u64::from_le_bytes(task.work.input(0).bytes.try_into().unwrap())
        }
    }

    impl Work for Numbered {
        fn run(&self, _: &Turn) -> Bell {
            unreachable!("no thread takes this task")
        }

        fn fail(&self, _: Failure) -> Bell {
            None
        }

        fn input(&self, _: u32) -> Input<'_> {
            Input { context: None, bytes: &self.0 }
        }
    }
}
