//! A reader's machine: an empty folder, a terminal, and at most one server.

use std::{
    env, fs,
    io::{self, BufRead, BufReader},
    net::SocketAddr,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use actorpool_e2e::{Collector, get, until};
use tempfile::TempDir;

use super::page::root;
use crate::run;

const DOCUMENTED_ADDRESS: &str = "localhost:50051";
const FREE_ADDRESS: &str = "127.0.0.1:0";
/// A developer's own settings, and those of this test's package, on which build scripts would rerun.
const NOT_INHERITED: [&str; 6] =
    ["ACTORPOOL", "OTEL_", "RUST_LOG", "CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"];

pub(super) struct Reader {
    home: TempDir,
    collector: Collector,
    server: Option<Child>,
    port: u16,
}

impl Reader {
    pub(super) async fn new() -> Self {
        let home = TempDir::new().unwrap();
        fs::write(home.path().join("state"), "").unwrap();
        Self { home, collector: Collector::start().await, server: None, port: 0 }
    }

    pub(super) async fn beside_the_checkout() -> Self {
        let reader = Self::new().await;
        symlink(root(), reader.home.path().join("actorpool")).unwrap();
        reader
    }

    /// Runs commands, and keeps their variables and their folder for the next.
    pub(super) fn paste(&self, script: &str) -> Result<String, String> {
        assert!(
            script.matches("curl ").count() <= script.matches(DOCUMENTED_ADDRESS).count(),
            "each call must go to {DOCUMENTED_ADDRESS}, to be redirected: {script}"
        );
        let keep = r#"{ export -p; printf 'cd %q\n' "$PWD"; } > "$state""#;
        run(&mut self.shell(&format!("{script}\n{keep}")))
    }

    pub(super) fn save(&self, name: &str, text: &str) {
        let path = Path::new(self.paste("pwd").unwrap().trim()).join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, self.redirect(text)).unwrap();
    }

    /// Stops the server, and runs commands whose last line starts another.
    pub(super) async fn serve(&mut self, script: &str) -> Result<(), String> {
        self.stop();
        let (before, last) = script.trim_end().rsplit_once('\n').unwrap_or(("", script));
        let mut shell = self.shell(&format!("{before}\nexec env {last}"));
        let server = self.server.insert(shell.stderr(Stdio::piped()).spawn().unwrap());
        let (mut errors, mut log) = (BufReader::new(server.stderr.take().unwrap()), String::new());
        while !log.contains("listening on ") {
            if errors.read_line(&mut log).unwrap() == 0 {
                return Err(log);
            }
        }
        std::thread::spawn(move || io::copy(&mut errors, &mut io::sink()));
        // Of an unknown variable, or of the compiler.
        if log.contains("WARN") || log.contains("warning") {
            return Err(log);
        }

        let address = |words| -> SocketAddr {
            let (_, rest) = log.split_once(words).unwrap();
            rest.split([';', '\n']).next().unwrap().parse().unwrap()
        };
        self.port = address("listening on ").port();
        until(async || get(address("probes on "), "/readyz").await.0 == 200).await;
        Ok(())
    }

    fn stop(&mut self) {
        if let Some(mut server) = self.server.take() {
            let _ = server.kill().and_then(|()| server.wait());
        }
    }

    fn shell(&self, script: &str) -> Command {
        let script = self.redirect(script);
        assert!(!script.contains(":50051"), "an address cannot be redirected: {script}");
        let (state, port) = (self.home.path().join("state"), self.port);
        let start = format!(
            "state='{}'; set -a; source \"$state\"; export ACTORPOOLCTL_SERVER=127.0.0.1:{port}",
            state.display()
        );
        let mut shell = Command::new("bash");
        shell.args(["-euo", "pipefail", "-c", &format!("{start}\n{script}")]);
        let is_foreign = |name: &str| NOT_INHERITED.iter().any(|start| name.starts_with(start));
        shell.env_clear().envs(env::vars().filter(|(name, _)| !is_foreign(name)));
        shell.current_dir(&self.home).stdin(Stdio::null()).env("PATH", path_with_binaries());
        shell.env("ACTORPOOL_LISTEN", FREE_ADDRESS).env("ACTORPOOL_ADMIN_LISTEN", FREE_ADDRESS);
        // As in .ci/install, so that the two share their builds of the dependencies.
        shell.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("outsider"));
        shell.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0");
        shell
    }

    /// Puts this test's own servers in the place of those that the manual names.
    fn redirect(&self, text: &str) -> String {
        text.replace(DOCUMENTED_ADDRESS, &format!("localhost:{}", self.port))
            .replace("0.0.0.0:50051", FREE_ADDRESS)
            .replace("http://collector:4318", self.collector.endpoint())
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Cargo builds only this package's binaries for a test, but puts the others beside them.
fn path_with_binaries() -> std::ffi::OsString {
    let folder = Path::new(env!("CARGO_BIN_EXE_e2e-server")).parent().unwrap();
    for binary in ["actorpool", "actorpoolctl"] {
        assert!(folder.join(binary).exists(), "{binary} is missing: run `cargo build --workspace`");
    }
    let inherited = env::var_os("PATH").unwrap();
    env::join_paths([PathBuf::from(folder)].into_iter().chain(env::split_paths(&inherited)))
        .unwrap()
}
