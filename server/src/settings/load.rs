//! Reads settings from a file and from variables.

use std::{
    collections::BTreeMap,
    net::{SocketAddr, ToSocketAddrs},
    path::Path,
    time::Duration,
};

use bytesize::ByteSize;
use config::{Config, Environment, File, FileFormat, Source, Value, ValueKind};

use super::{Cpus, Settings};
use crate::{StartError, Token, failure::printable, telemetry::logs};

/// In a cluster, calls keep arriving until every proxy has heard that the pod is going.
const CLUSTER_DRAIN_DELAY: Duration = Duration::from_secs(5);

/// What stands for a TOML array, which no setting takes.
const LIST: &str = "[…]";

enum Problem {
    UnknownKey,
    /// What was expected instead.
    BadValue(&'static str),
    /// What is wrong with a value that must not be shown.
    BadSecret(String),
}

impl Settings {
    /// The defaults, overridden by the TOML `file`, overridden by the `ACTORPOOL_*` entries of
    /// `variables`. An unknown key in the file is an error. An unknown variable is only logged,
    /// because Kubernetes injects some for a Service named actorpool.
    pub fn load(
        file: Option<&Path>,
        variables: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self, StartError> {
        let variables: config::Map<_, _> = variables.into_iter().collect();
        let mut settings = Self::default();
        if variables.contains_key("KUBERNETES_SERVICE_HOST") {
            settings.drain_delay = CLUSTER_DRAIN_DELAY;
        }

        if let Some(path) = file {
            let text = std::fs::read_to_string(path).map_err(|error| unreadable(path, error))?;
            let source = File::from_str(&text, FileFormat::Toml);
            for (key, value) in entries(source).map_err(|it| unreadable(path, unquoted(&it)))? {
                let name = format!("`{}` in {}", printable(&key, 100), path.display());
                if !settings.apply(&key, &value, &name)? {
                    return Err(StartError::Setting(format!("{name} is not a setting")));
                }
            }
        }

        let source = Environment::with_prefix("ACTORPOOL").prefix_separator("_").separator("__");
        let source = source.ignore_empty(true).source(Some(variables));
        let from_variables = entries(source).map_err(|error| {
            StartError::Setting(format!("cannot read the ACTORPOOL_ variables: {error}"))
        })?;
        for (key, value) in from_variables {
            let name =
                printable(format!("ACTORPOOL_{}", key.replace('.', "__").to_uppercase()), 100);
            if !settings.apply(&key, &value, &name)? && name != logs::FORMAT_VARIABLE {
                tracing::warn!("{name} is not a setting, and is ignored");
            }
        }
        Ok(settings)
    }

    /// Returns whether `key` is a setting. `name` is what the operator calls it.
    fn apply(&mut self, key: &str, text: &str, name: &str) -> Result<bool, StartError> {
        match self.set(key, text.trim(), name) {
            Ok(()) => Ok(true),
            Err(Problem::UnknownKey) => Ok(false),
            Err(Problem::BadSecret(why)) => Err(StartError::Setting(format!("{name}: {why}"))),
            Err(Problem::BadValue(expected)) => {
                Err(StartError::Setting(format!("{name} is {text:?}, but must be {expected}")))
            }
        }
    }

    fn set(&mut self, key: &str, text: &str, name: &str) -> Result<(), Problem> {
        match *key.split('.').collect::<Vec<_>>() {
            ["listen"] => self.listen = address(text)?,
            ["admin_listen"] => self.admin_listen = address(text)?,
            ["allow_anonymous"] => self.allow_anonymous = flag(text)?,
            ["tokens"] => self.access.tokens = tokens(text)?,
            ["tokens_file"] => self.access.tokens_file = Some(text.into()),
            ["tls_cert"] => self.access.tls_cert = Some(text.into()),
            ["tls_key"] => self.access.tls_key = Some(text.into()),
            ["tls_client_ca"] => self.access.tls_client_ca = Some(text.into()),
            ["parallelism"] => match Cpus::detect().requested_parallelism(name, text) {
                Some(parallelism) => self.parallelism = parallelism,
                None => tracing::warn!("{name} is {text:?}, not an integer, and is ignored"),
            },
            ["io_threads"] => self.io_threads = Some(count(text)?),
            ["diagnostics"] => self.diagnostics = flag(text)?,
            ["default_deadline"] => self.default_deadline = duration(text)?,
            ["max_deadline"] => self.max_deadline = duration(text)?,
            ["receive_timeout"] => self.receive_timeout = duration(text)?,
            ["max_message_size"] => self.max_message_size = size(text)?,
            ["max_batch_items"] => self.max_batch_items = count(text)?,
            ["max_queued"] => self.max_queued = count(text)?,
            ["call_memory"] => self.call_memory = size(text)?,
            ["context_memory"] => self.context_memory = size(text)?,
            ["max_connections"] => self.max_connections = count(text)?,
            ["max_connection_age"] => self.max_connection_age = duration(text)?,
            ["stack_size"] => self.stack_size = size(text)?,
            ["start_timeout"] => self.start_timeout = duration(text)?,
            ["prepare_timeout"] => self.prepare_timeout = duration(text)?,
            ["stuck_grace"] => self.stuck_grace = duration(text)?,
            ["max_stuck_threads"] => self.max_stuck_threads = Some(count(text)?),
            ["stuck_liveness"] => self.stuck_liveness = duration(text)?,
            ["drain_delay"] => self.drain_delay = duration(text)?,
            ["drain_timeout"] => self.drain_timeout = duration(text)?,
            ["actors"] => self.actors = flag(text)?,
            ["advertise"] => self.advertise = Some(host_and_port(text)?),
            ["max_actors"] => self.max_actors = count(text)?,
            ["actor_memory"] => self.actor_memory = size(text)?,
            ["max_mailbox_size"] => self.max_mailbox_size = size(text)?,
            ["turn_timeout"] => self.turn_timeout = duration(text)?,
            ["actor_idle_timeout"] => self.actor_idle_timeout = Some(duration(text)?),
            ["actor_drain_time"] => self.actor_drain_time = duration(text)?,
            ["preload", user] => _ = self.preload.insert(user.to_ascii_lowercase(), paths(text)?),
            ["workers", worker, key @ ("default_deadline" | "max_cores")] => {
                let own = self.workers.entry(worker.to_ascii_lowercase()).or_default();
                match key {
                    "max_cores" => own.max_cores = Some(count(text)?),
                    _ => own.default_deadline = Some(duration(text)?),
                }
            }
            _ => return Err(Problem::UnknownKey),
        }
        Ok(())
    }
}

fn unreadable(path: &Path, error: impl std::fmt::Display) -> StartError {
    StartError::Setting(format!("cannot read the settings in {}: {error}", path.display()))
}

/// A syntax error without its excerpt of the file, which may hold tokens.
fn unquoted(error: &config::ConfigError) -> String {
    let error = error.to_string();
    let lines = error.lines().filter(|line| !line.is_empty() && !line.contains(" |"));
    lines.collect::<Vec<_>>().join(": ")
}

/// A source's values as text, by their dotted keys.
fn entries(
    source: impl Source + Send + Sync + 'static,
) -> Result<BTreeMap<String, String>, config::ConfigError> {
    let mut pending: Vec<_> =
        Config::builder().add_source(source).build()?.collect()?.into_iter().collect();
    let mut entries = BTreeMap::new();
    while let Some((key, value)) = pending.pop() {
        match value.kind {
            ValueKind::Table(table) => {
                pending.extend(
                    table.into_iter().map(|(inner, value)| (format!("{key}.{inner}"), value)),
                );
            }
            ValueKind::Array(_) => _ = entries.insert(key, LIST.into()),
            other => _ = entries.insert(key, other.to_string()),
        }
    }
    Ok(entries)
}

fn address(text: &str) -> Result<SocketAddr, Problem> {
    // Where a name has both kinds of address, more clients can reach the IPv4 one.
    (text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6)))
        .ok_or(Problem::BadValue("an address and a port, such as 127.0.0.1:50051"))
}

/// Not resolved, since a pod's own name may not resolve before it is ready.
fn host_and_port(text: &str) -> Result<String, Problem> {
    let authority = text.parse::<http::uri::Authority>().ok();
    (authority.filter(|it| it.port_u16().is_some() && !it.host().is_empty()).map(|_| text.into()))
        .ok_or(Problem::BadValue("a host and a port, such as actors-0.actors:50051"))
}

fn tokens(text: &str) -> Result<Vec<Token>, Problem> {
    Token::list(text).map_err(|why| {
        Problem::BadSecret(format!("{why}; give one text with commas between tokens"))
    })
}

fn flag(text: &str) -> Result<bool, Problem> {
    Value::from(text).into_bool().map_err(|_| Problem::BadValue("true or false"))
}

fn count(text: &str) -> Result<usize, Problem> {
    text.parse().map_err(|_| Problem::BadValue("a whole number"))
}

fn paths(text: &str) -> Result<Vec<std::path::PathBuf>, Problem> {
    if text == LIST {
        return Err(Problem::BadValue("one string of paths with commas between"));
    }
    Ok(text.split(',').map(str::trim).filter(|path| !path.is_empty()).map(Into::into).collect())
}

fn duration(text: &str) -> Result<Duration, Problem> {
    humantime::parse_duration(text)
        .map_err(|_| Problem::BadValue("a time with its unit, such as 250ms or 10s"))
}

fn size(text: &str) -> Result<usize, Problem> {
    (text.parse::<ByteSize>().ok().and_then(|size| size.as_u64().try_into().ok()))
        .ok_or(Problem::BadValue("a size, such as 64MiB"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(file: &str, variables: &[(&str, &str)]) -> Result<Settings, String> {
        let path = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&path, file).unwrap();
        let variables = variables.iter().map(|&(key, value)| (key.into(), value.into()));
        let settings = Settings::load(Some(path.path()), variables);
        settings.and_then(|it| it.check().map(|()| it)).map_err(|error| error.to_string())
    }

    #[test]
    fn variables_override_the_file_which_overrides_the_defaults() {
        let file = "max_queued = 7\ndefault_deadline = '2s'\n\
                    [workers.FindPath]\nmax_cores = 3\ndefault_deadline = '20ms'";
        let variables = [
            ("ACTORPOOL_MAX_QUEUED", "9"),
            ("ACTORPOOL_CALL_MEMORY", "256Mi"),
            ("ACTORPOOL_WORKERS__FINDPATH__MAX_CORES", "1"),
        ];
        let settings = load(file, &variables).unwrap();
        assert_eq!((settings.max_queued, settings.call_memory), (9, 256 << 20));
        assert_eq!(settings.default_deadline, Duration::from_secs(2));
        assert_eq!(settings.max_batch_items, 1_000_000);
        let own = settings.for_worker("FindPath");
        assert_eq!(
            (own.max_cores, own.default_deadline),
            (Some(1), Some(Duration::from_millis(20)))
        );
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let clean = "max_queued = 7\ndiagnostics = true\n";
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        assert_eq!(load(&windows, &[]).unwrap(), load(clean, &[]).unwrap());
    }

    #[test]
    fn what_kubernetes_injects_only_lengthens_the_drain() {
        let variables = [
            ("ACTORPOOL_PORT", "tcp://10.0.0.1:50051"),
            ("ACTORPOOL_PORT_50051_TCP_ADDR", "10.0.0.1"),
            ("ACTORPOOL_PARALLELISM", "1500m"),
            ("ACTORPOOL_LISTEN", ""),
            ("KUBERNETES_SERVICE_HOST", "10.0.0.2"),
        ];
        let expected = Settings { drain_delay: CLUSTER_DRAIN_DELAY, ..Settings::default() };
        assert_eq!(load("", &variables), Ok(expected));
    }

    #[test]
    fn tokens_open_the_network_and_are_never_shown() {
        let variables = [("ACTORPOOL_LISTEN", "0.0.0.0:1"), ("ACTORPOOL_TOKENS", "hush1, hush2")];
        let settings = load("", &variables).unwrap();
        assert_eq!(settings.access.tokens, ["hush1", "hush2"].map(|it| Token::new(it).unwrap()));
        assert!(!format!("{settings:?}").contains("hush"));
        for file in ["tokens = hush", "tokens = 'hush hush'", "tokens = ['hush']", "tokens = ','"] {
            let error = load(file, &[]).unwrap_err();
            assert!(!error.contains("hush"), "{error}");
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (file, variable, expected) in [
            ("max_queud = 7", ("", ""), "`max_queud` in "),
            ("[workers.FindPath]\ncores = 1", ("", ""), "`workers.FindPath.cores` in "),
            ("max_queued = ", ("", ""), "line 1"),
            ("default_deadline = 10", ("", ""), "must be a time with its unit"),
            (
                "",
                ("ACTORPOOL_LISTEN", "50051"),
                "ACTORPOOL_LISTEN is \"50051\", but must be an addr",
            ),
            ("", ("ACTORPOOL_LISTEN", "0.0.0.0:50051"), "ACTORPOOL_ALLOW_ANONYMOUS=true"),
            ("tls_cert = 'a'\ntls_key = 'b'", ("ACTORPOOL_LISTEN", "0.0.0.0:1"), "not a loopback"),
            ("", ("ACTORPOOL_TLS_CLIENT_CA", "ca.pem"), "needs ACTORPOOL_TLS_CERT and"),
            ("", ("ACTORPOOL_TLS_CERT", "cert.pem"), "needs ACTORPOOL_TLS_KEY"),
            ("", ("ACTORPOOL_STACK_SIZE", "1KiB"), "(ACTORPOOL_STACK_SIZE) is 1024, but must"),
            ("", ("ACTORPOOL_DIAGNOSTICS", "maybe"), "must be true or false"),
        ] {
            let error = load(file, &[variable]).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }
}
