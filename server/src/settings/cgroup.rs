//! What Linux control groups, version 1 or 2, say about this process.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

pub(crate) struct Cgroup {
    root: PathBuf,
    /// The lines of `/proc/self/cgroup`. There are none on other systems.
    memberships: String,
}

impl Cgroup {
    pub(crate) fn own() -> Self {
        let memberships = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        Self { root: "/sys/fs/cgroup".into(), memberships }
    }

    /// The lowest limit on this process or a group above it.
    pub(crate) fn memory_limit(&self) -> Option<usize> {
        // Version 1 has no word for "none", and gives a huge number instead.
        const UNLIMITED: usize = usize::MAX / 4;
        (self.read("", "memory.max").chain(self.read("memory", "memory.limit_in_bytes")))
            .filter_map(|text| text.trim().parse().ok())
            .filter(|&limit| limit < UNLIMITED)
            .min()
    }

    pub(crate) fn throttled(&self) -> Option<Duration> {
        let stats = self.read("cpu", "cpu.stat").chain(self.read("", "cpu.stat"));
        let throttled = |stat: String| {
            stat.lines().find_map(|line| match line.split_once(' ')? {
                ("throttled_usec", micros) => micros.parse().ok().map(Duration::from_micros),
                ("throttled_time", nanos) => nanos.parse().ok().map(Duration::from_nanos),
                _ => None,
            })
        };
        stats.filter_map(throttled).max()
    }

    /// `file` in our group of `controller` (empty for version 2) and in each group above it. In a
    /// container only the topmost may exist, for its own group is mounted as the root.
    fn read(&self, controller: &str, file: &str) -> impl Iterator<Item = String> {
        let group = self.memberships.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(":/")?;
            controllers.split(',').any(|name| name == controller).then_some(Path::new(path))
        });
        let mount = self.root.join(controller);
        let groups = group.into_iter().flat_map(Path::ancestors);
        groups.filter_map(move |group| fs::read_to_string(mount.join(group).join(file)).ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(memberships: &str, files: &[(&str, &str)]) -> (Option<usize>, Option<Duration>) {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let cgroup = Cgroup { root: root.path().into(), memberships: memberships.into() };
        (cgroup.memory_limit(), cgroup.throttled())
    }

    #[test]
    fn version_2_takes_the_lowest_limit_above_the_process() {
        let files = [
            ("pod/app/memory.max", "max\n"),
            ("pod/memory.max", "268435456\n"),
            ("pod/app/cpu.stat", "usage_usec 9\nthrottled_usec 1500\n"),
        ];
        let expected = (Some(256 << 20), Some(Duration::from_micros(1500)));
        assert_eq!(read("0::/pod/app\n", &files), expected);
    }

    #[test]
    fn version_1_is_read_where_a_container_mounts_its_group_as_the_root() {
        let files =
            [("memory/memory.limit_in_bytes", "1024\n"), ("cpu/cpu.stat", "throttled_time 7\n")];
        let memberships = "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n";
        assert_eq!(read(memberships, &files), (Some(1024), Some(Duration::from_nanos(7))));
    }

    #[test]
    fn version_1_without_a_limit_has_none() {
        let files = [("memory/memory.limit_in_bytes", "9223372036854771712\n")];
        assert_eq!(read("4:memory:/\n", &files), (None, None));
    }
}
