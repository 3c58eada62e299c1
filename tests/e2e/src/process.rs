use std::{
    ffi::OsStr,
    io::{BufRead, BufReader},
    net::SocketAddr,
    ops::Deref,
    process::{Child, Command, ExitStatus, Stdio},
    sync::Arc,
    thread::JoinHandle,
};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};

use crate::{Client, until};

/// A server binary that has not been started.
pub struct Program(Command);

/// A running server binary, and a [`Client`] of it. Dropping it kills it.
pub struct Process {
    client: Client,
    running: Running,
}

/// A running server binary. Dropping it kills it.
pub struct Running {
    child: Child,
    log: Arc<Mutex<String>>,
    reader: JoinHandle<()>,
}

impl Program {
    /// The binary at `path`, with free ports and none of this process's variables.
    pub fn at(path: &str) -> Self {
        let mut command = Command::new(path);
        command.env_clear().stdin(Stdio::null()).stderr(Stdio::piped());
        Self(command).set("LISTEN", "127.0.0.1:0").set("ADMIN_LISTEN", "127.0.0.1:0")
    }

    /// Sets the variable `ACTORPOOL_{name}`.
    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.0.env(format!("ACTORPOOL_{name}"), value.to_string());
        self
    }

    /// Sets any other variable.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.0.env(name, value);
        self
    }

    /// Has the allocator return freed memory at once, so that resident memory is live memory.
    pub fn purging(mut self) -> Self {
        self.0.env("MIMALLOC_PURGE_DELAY", "0");
        self
    }

    /// Names a file of settings.
    pub fn config(mut self, path: impl AsRef<OsStr>) -> Self {
        self.0.arg("--config").arg(path);
        self
    }

    /// Starts it and waits until it is ready.
    pub async fn start(self) -> Process {
        let process = self.start_unready().await;
        process.status_when(|status| status.ready()).await;
        process
    }

    /// Starts it and waits until it listens.
    pub async fn start_unready(self) -> Process {
        let running = self.spawn();
        Process { client: Client::connect(running.address().await).await, running }
    }

    /// Asserts that it exits with status 1, and gives its log.
    pub async fn refusal(self) -> String {
        let mut running = self.spawn();
        let (status, log) = (running.exit().await, running.log.lock().clone());
        assert_eq!(status.code(), Some(1), "{log}");
        log
    }

    /// Starts it, and neither waits nor connects.
    pub fn spawn(mut self) -> Running {
        let mut child = self.0.spawn().unwrap();
        let (lines, log) = (BufReader::new(child.stderr.take().unwrap()).lines(), Arc::default());
        let written: Arc<Mutex<String>> = Arc::clone(&log);
        let reader = std::thread::spawn(move || {
            lines.for_each(|line| written.lock().extend([&line.unwrap(), "\n"]));
        });
        Running { child, log, reader }
    }
}

impl Process {
    /// Waits for a line of the log that contains `words`, and gives what follows them.
    pub async fn logged(&self, words: &str) -> String {
        self.running.logged(words).await
    }

    /// The log so far.
    pub fn log(&self) -> String {
        self.running.log()
    }

    /// Where it serves metrics and probes.
    pub async fn admin_address(&self) -> SocketAddr {
        self.logged("metrics and probes on ").await.parse().unwrap()
    }

    /// Its process id.
    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.running.child)
    }

    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Waits for it to exit.
    pub async fn exit(&mut self) -> ExitStatus {
        self.running.exit().await
    }

    /// The bytes that are resident now.
    pub fn memory(&self) -> usize {
        self.kibibytes("VmRSS:") << 10
    }

    /// The most bytes that were ever resident.
    pub fn peak_memory(&self) -> usize {
        self.kibibytes("VmHWM:") << 10
    }

    /// The CPU time that it has used, in hundredths of a second.
    pub fn cpu_ticks(&self) -> u64 {
        let stat = self.read_proc("stat");
        let after_name = stat.rsplit_once(')').unwrap().1.split_whitespace();
        after_name.skip(11).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    }

    fn kibibytes(&self, field: &str) -> usize {
        let status = self.read_proc("status");
        status.split_once(field).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    }

    fn read_proc(&self, file: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{file}", self.running.child.id())).unwrap()
    }
}

impl Deref for Process {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Running {
    /// Waits until it listens, and gives its gRPC address.
    pub async fn address(&self) -> SocketAddr {
        self.logged("listening on ").await.split(';').next().unwrap().parse().unwrap()
    }

    /// The log so far.
    pub fn log(&self) -> String {
        self.log.lock().clone()
    }

    /// Waits for a line of the log that contains `words`, and gives what follows them.
    pub async fn logged(&self, words: &str) -> String {
        until(async || self.reader.is_finished() || self.log.lock().contains(words)).await;
        let log = self.log.lock();
        let (_, rest) = log.split_once(words).unwrap_or_else(|| panic!("{words:?} was not logged"));
        rest.lines().next().unwrap().into()
    }

    async fn exit(&mut self) -> ExitStatus {
        until(async || self.reader.is_finished()).await;
        self.child.wait().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            eprintln!("the server's log:\n{}", self.log.lock());
        }
    }
}
