//! Runs outside programs.

use std::{
    fs,
    io::{Seek, Write},
    net::{SocketAddr, TcpListener},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::Value;
use tempfile::NamedTempFile;

pub(crate) const DEPLOY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy");

/// What a program has printed.
#[derive(Debug)]
pub(crate) struct Printed {
    pub out: String,
    pub err: String,
}

impl Printed {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// A command from words that hold no spaces.
pub(crate) fn command(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

pub(crate) trait Run {
    /// Runs it to its end. It is an error if it fails.
    fn attempt(&mut self) -> Result<Printed, Printed>;
    /// Runs it, and asserts that it succeeds.
    fn run(&mut self) -> Printed;
    /// Gives it `text` as its standard input.
    fn reading(&mut self, text: impl ToString) -> &mut Self;
}

impl Run for Command {
    fn attempt(&mut self) -> Result<Printed, Printed> {
        let output = self.output().unwrap_or_else(|error| panic!("{self:?}: {error}"));
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        if output.status.success() { Ok(Printed { out, err }) } else { Err(Printed { out, err }) }
    }

    #[track_caller]
    fn run(&mut self) -> Printed {
        match self.attempt() {
            Ok(printed) => printed,
            Err(Printed { out, err }) => panic!("{self:?} failed:\n{out}{err}"),
        }
    }

    fn reading(&mut self, text: impl ToString) -> &mut Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(text.to_string().as_bytes()).and_then(|()| file.rewind()).unwrap();
        self.stdin(file)
    }
}

/// A server, which ends when it is dropped.
pub(crate) struct Daemon {
    child: Child,
    log: NamedTempFile,
}

impl Daemon {
    pub(crate) fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let child = command.stdout(Stdio::null()).stderr(log.reopen().unwrap()).spawn();
        Self { child: child.unwrap_or_else(|error| panic!("{command:?}: {error}")), log }
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            let log = fs::read_to_string(&self.log).unwrap_or_default();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("a log ends:\n{}", lines[lines.len().saturating_sub(5)..].join("\n"));
        }
    }
}

/// Free loopback addresses, for programs that cannot report which port they chose.
pub(crate) fn free_addresses<const N: usize>() -> [SocketAddr; N] {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.map(|listener| listener.local_addr().unwrap())
}

/// Waits until `condition` holds. Asking starts a process, so it asks at leisure.
#[track_caller]
pub(crate) fn eventually(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < 4 * actorpool_e2e::PATIENCE, "gave up waiting");
        std::thread::sleep(Duration::from_millis(500));
    }
}

/// The elements of an array that may be missing.
pub(crate) fn each(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

#[track_caller]
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}
