//! Memory that was freed, but that the allocator still holds.
//!
//! mimalloc keeps it for some seconds, which spares large calls their page faults. But it counts
//! against a container's limit, and a flood of large calls frees more than the budgets leave over.

use std::{ffi::c_long, sync::LazyLock};

use mimalloc::sys::mi_option_purge_delay as PURGE_DELAY;

use crate::settings::Cgroup;

/// A quarter of the container's limit, which is what the default budgets leave.
static ROOM: LazyLock<Option<usize>> = LazyLock::new(|| Some(Cgroup::own().memory_limit()? / 4));

static USUAL_DELAY: LazyLock<c_long> = LazyLock::new(|| mimalloc::option_get(PURGE_DELAY));

/// Call this before taking much memory. While the process holds more than [`ROOM`], freed memory
/// goes back to the system at once.
pub(crate) fn keep_within_room() {
    let (Some(room), usual) = (*ROOM, *USUAL_DELAY) else { return };
    let delay = if resident_bytes().is_some_and(|bytes| bytes > room) { 0 } else { usual };
    if delay != mimalloc::option_get(PURGE_DELAY) {
        mimalloc::option_set(PURGE_DELAY, delay);
        if delay == 0 {
            mimalloc::collect(true);
        }
    }
}

fn resident_bytes() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.split_once("VmRSS:")?.1.split_whitespace().next()?;
    Some(kibibytes.parse::<usize>().ok()? << 10)
}
