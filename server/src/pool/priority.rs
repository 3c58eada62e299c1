//! Thread priorities. Only Linux sets them per thread; elsewhere these calls do nothing.

/// A thread as the kernel knows it.
pub(super) struct ThreadId(#[cfg(target_os = "linux")] rustix::process::Pid);

impl ThreadId {
    pub(super) fn current() -> Self {
        Self(
            #[cfg(target_os = "linux")]
            rustix::thread::gettid(),
        )
    }

    /// `niceness` is up to 19, which is the lowest priority.
    pub(super) fn lower_priority(&self, niceness: i32) {
        // Lowering needs no privilege, and if a sandbox forbids it the pool still works.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::setpriority_process(Some(self.0), niceness);
    }
}
