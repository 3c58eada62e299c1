//! The pool's locks, atomics, threads and clock. The model checker replaces them here.

#[cfg(all(test, feature = "model-check"))]
pub(super) use super::model::sync::*;
#[cfg(not(all(test, feature = "model-check")))]
pub(super) use real::*;

#[cfg(not(all(test, feature = "model-check")))]
mod real {
    pub(crate) use std::{
        sync::atomic::{AtomicBool, AtomicU32},
        thread,
    };

    pub(crate) use parking_lot::Mutex;

    use crate::clock::Moment;
    pub(crate) use crate::clock::cpu_time_between;

    #[inline]
    pub(crate) fn now() -> Moment {
        Moment::now()
    }
}
