//! The servers under test, each a process of its own.

use std::{
    ffi::OsStr,
    fs,
    io::{BufRead, BufReader},
    net::SocketAddr,
    process::{Child, Command, Stdio},
    time::Duration,
};

use nix::{
    sched::{CpuSet, sched_getaffinity, sched_setaffinity},
    time::clock_getcpuclockid,
    unistd::Pid,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contender {
    Actorpool,
    Rayon,
}

pub(crate) struct Server {
    child: Child,
    pub address: SocketAddr,
}

impl Server {
    /// With its default settings, unless `cores` is given.
    pub(crate) fn start(contender: Contender, cores: Option<usize>) -> Self {
        Self::start_with(contender, cores, &[])
    }

    pub(crate) fn start_with(
        contender: Contender,
        cores: Option<usize>,
        variables: &[(&str, &OsStr)],
    ) -> Self {
        let (program, cores_variable) = match contender {
            Contender::Actorpool => {
                (env!("CARGO_BIN_EXE_bench-actorpool"), "ACTORPOOL_PARALLELISM")
            }
            Contender::Rayon => (env!("CARGO_BIN_EXE_bench-rayon"), "RAYON_NUM_THREADS"),
        };
        let mut child = Command::new(program)
            .env("ACTORPOOL_LISTEN", "127.0.0.1:0")
            .env("ACTORPOOL_ADMIN_LISTEN", "127.0.0.1:0")
            .env("ACTORPOOL_DIAGNOSTICS", "true")
            .env("RUST_LOG", "info")
            .envs(cores.map(|cores| (cores_variable, cores.to_string())))
            .envs(variables.iter().copied())
            .stderr(Stdio::piped())
            .spawn()
            .expect("cargo has built the server");
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address = log
            .find_map(|line| line.split_once("listening on ")?.1.split_once(';')?.0.parse().ok())
            .expect("the server logs its address");
        std::thread::spawn(move || {
            // The workloads count their own refusals.
            let is_news =
                |line: &String| !line.contains(" INFO ") && !line.contains("work has failed");
            log.filter(is_news).for_each(|line| eprintln!("{line}"));
        });
        Self { child, address }
    }

    pub(crate) fn cpu_time(&self) -> Duration {
        let clock = clock_getcpuclockid(Pid::from_raw(self.child.id() as i32)).unwrap();
        clock.now().unwrap().into()
    }

    pub(crate) fn resident_mib(&self) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
    }
}

/// Keeps this thread to half of the cores, and starts servers on the others.
pub(crate) struct Pinning {
    all: Vec<usize>,
}

impl Pinning {
    pub(crate) fn new() -> Self {
        let mask = sched_getaffinity(Pid::from_raw(0)).unwrap();
        let all = Vec::from_iter((0..CpuSet::count()).filter(|&cpu| mask.is_set(cpu).unwrap()));
        assert!(all.len() > 1, "the server and the generator each need a core");
        Self { all }
    }

    pub(crate) fn server_cores(&self) -> usize {
        self.all.len() / 2
    }

    pub(crate) fn start(&self, contender: Contender, variables: &[(&str, &OsStr)]) -> Server {
        let (servers, ours) = self.all.split_at(self.server_cores());
        // A child inherits the mask.
        pin_to(servers);
        let server = Server::start_with(contender, None, variables);
        pin_to(ours);
        server
    }
}

impl Drop for Pinning {
    fn drop(&mut self) {
        pin_to(&self.all);
    }
}

fn pin_to(cpus: &[usize]) {
    let mut mask = CpuSet::new();
    cpus.iter().for_each(|&cpu| mask.set(cpu).unwrap());
    sched_setaffinity(Pid::from_raw(0), &mask).unwrap();
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
