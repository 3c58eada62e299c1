//! How many cores jobs may use, and why.

use std::num::{IntErrorKind, NonZero};

/// The number of cores that jobs may use.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parallelism {
    cores: NonZero<usize>,
    reason: String,
}

impl Parallelism {
    /// Exactly `cores`, whatever the machine has.
    pub fn exactly(cores: NonZero<usize>) -> Self {
        Self { cores, reason: "set by the program".into() }
    }

    /// The number of cores.
    pub fn cores(&self) -> usize {
        self.cores.get()
    }

    /// Where the number comes from.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

/// What the system offers this process.
#[derive(Debug, Clone, Copy)]
pub(super) struct Cpus {
    in_affinity_mask: NonZero<usize>,
    /// No more than the cgroup's quota, rounded down.
    within_quota: NonZero<usize>,
}

impl Cpus {
    pub(super) fn detect() -> Self {
        let within_quota = std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
        #[cfg(target_os = "linux")]
        let mask = rustix::thread::sched_getaffinity(None).ok().map(|set| set.count() as usize);
        #[cfg(not(target_os = "linux"))]
        let mask = None;
        Self { in_affinity_mask: mask.and_then(NonZero::new).unwrap_or(within_quota), within_quota }
    }

    pub(super) fn default_parallelism(self) -> Parallelism {
        let Self { in_affinity_mask: mask, within_quota: cores } = self;
        let reason = if cores < mask {
            format!("the cgroup's CPU quota in whole cores; the affinity mask has {mask}")
        } else {
            "the CPUs in the affinity mask".into()
        };
        Parallelism { cores, reason }
    }

    /// What the setting `name` gives when it is `text`, or `None` if that is not an integer.
    pub(super) fn requested_parallelism(self, name: &str, text: &str) -> Option<Parallelism> {
        let requested = match text.parse::<i64>() {
            Ok(number) => number,
            Err(error) if *error.kind() == IntErrorKind::PosOverflow => i64::MAX,
            Err(error) if *error.kind() == IntErrorKind::NegOverflow => 0,
            Err(_) => return None,
        };
        let (cores, note) = match usize::try_from(requested).ok().and_then(NonZero::new) {
            None => (NonZero::<usize>::MIN, ", raised to the minimum"),
            Some(cores) if cores > self.in_affinity_mask => {
                (self.in_affinity_mask, ", lowered to the CPUs in the affinity mask")
            }
            Some(cores) => (cores, ""),
        };
        Some(Parallelism { cores, reason: format!("{name} is {text}{note}") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUOTA_OF_2_ON_8: Cpus =
        Cpus { in_affinity_mask: NonZero::new(8).unwrap(), within_quota: NonZero::new(2).unwrap() };

    #[test]
    fn the_default_follows_the_quota() {
        let parallelism = QUOTA_OF_2_ON_8.default_parallelism();
        assert_eq!(parallelism.cores(), 2);
        assert!(parallelism.reason().contains("quota"));
    }

    #[test]
    fn a_request_may_pass_the_quota_but_not_the_affinity_mask() {
        let cores = |text| QUOTA_OF_2_ON_8.requested_parallelism("P", text).map(|it| it.cores());
        let texts = ["4", "9", "99999999999999999999", "0", "-3", "1.5", "two"];
        assert_eq!(texts.map(cores), [Some(4), Some(8), Some(8), Some(1), Some(1), None, None]);
    }
}
