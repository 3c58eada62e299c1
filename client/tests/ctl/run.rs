//! Starts the binary, and reads what it prints.

use std::process::{Output, Stdio};

use actorpool_e2e::{Rig, patiently};
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    net::TcpSocket,
    process::{Child, ChildStdout, Command},
};

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_actorpoolctl");

pub(crate) struct Ctl(pub Command);

#[derive(Debug, PartialEq)]
pub(crate) struct Ended {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub(crate) fn ctl(rig: &Rig, arguments: &[&str]) -> Ctl {
    Ctl::program(BINARY, &rig.address().to_string(), arguments)
}

/// An address that refuses connections. While the socket lives, only a server that is told to
/// listen there gets the port.
pub(crate) fn absent_server() -> (String, TcpSocket) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    (socket.local_addr().unwrap().to_string(), socket)
}

impl Ctl {
    pub(crate) fn program(path: &str, server: &str, arguments: &[&str]) -> Self {
        let mut command = Command::new(path);
        command.env_clear().env("ACTORPOOLCTL_SERVER", server).args(arguments).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self(command)
    }

    pub(crate) async fn run(self) -> Ended {
        self.feed("").await
    }

    pub(crate) async fn feed(self, input: impl AsRef<[u8]>) -> Ended {
        let mut child = self.spawn();
        let mut stdin = child.stdin.take().unwrap();
        // It need not read all of it.
        let write = async move { _ = stdin.write_all(input.as_ref()).await };
        tokio::join!(write, ended(child)).1
    }

    pub(crate) fn spawn(mut self) -> Child {
        self.0.spawn().unwrap()
    }
}

pub(crate) async fn ended(child: Child) -> Ended {
    let Output { status, stdout, stderr } = patiently(child.wait_with_output()).await.unwrap();
    let [out, err] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ended { code: status.code().unwrap(), out, err }
}

impl Ended {
    /// Asserts success, and gives standard output.
    #[track_caller]
    pub(crate) fn ok(self) -> String {
        assert_eq!((self.code, &*self.err), (0, ""), "{}", self.out);
        self.out
    }

    /// Asserts the exit code, and that standard error has these words.
    #[track_caller]
    pub(crate) fn fails(self, code: i32, words: &str) -> Self {
        assert!(self.code == code && self.err.contains(words), "wanted {words:?}: {self:?}");
        self
    }
}

pub(crate) fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
}

/// What each line's step echoed, or `None` for `null`.
pub(crate) fn echoes(text: &str) -> Vec<Option<u64>> {
    json_lines(text).iter().map(|it| Some(it["value"].as_str()?.parse().unwrap())).collect()
}

/// The output of a command that is still running.
pub(crate) struct Live(Lines<BufReader<ChildStdout>>);

impl Live {
    pub(crate) fn of(child: &mut Child) -> Self {
        Self(BufReader::new(child.stdout.take().unwrap()).lines())
    }

    pub(crate) async fn next(&mut self) -> Value {
        serde_json::from_str(&patiently(self.0.next_line()).await.unwrap().unwrap()).unwrap()
    }
}
