//! The settings: defaults, then a TOML file, then `ACTORPOOL_*` variables.

mod access;
mod cgroup;
mod load;
mod parallelism;

use std::{collections::BTreeMap, net::SocketAddr, time::Duration};

pub(crate) use self::cgroup::Cgroup;
use self::parallelism::Cpus;
pub use self::{access::AccessSettings, parallelism::Parallelism};
use crate::StartError;

/// Everything that an operator can set. `name` is the key in the file, and `ACTORPOOL_NAME` the
/// variable. The manual lists the defaults.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// Where gRPC and plain HTTP calls are served.
    pub listen: SocketAddr,
    /// Where `/metrics`, `/livez` and `/readyz` are served.
    pub admin_listen: SocketAddr,
    /// Lets `listen` be other than loopback without tokens or client certificates.
    pub allow_anonymous: bool,
    /// Tokens and TLS. Their keys have no prefix.
    pub access: AccessSettings,
    /// The cores that jobs may use.
    pub parallelism: Parallelism,
    /// The threads that serve connections. `None` means one for every eight cores.
    pub io_threads: Option<usize>,
    /// Registers the worker `Probe` and the actor `Counter`.
    pub diagnostics: bool,
    /// Exports traces and metrics as the process's `OTEL_*` variables say. This is no key or
    /// variable: [`run`](crate::run) turns it on, and a program with its own `Server` may.
    pub otlp: bool,
    /// The deadline of a job that has none.
    pub default_deadline: Duration,
    /// Longer deadlines are cut to this.
    pub max_deadline: Duration,
    /// How long a request may stall in the middle of a message.
    pub receive_timeout: Duration,
    /// The largest request or reply, in bytes.
    pub max_message_size: usize,
    /// The most items in a batch.
    pub max_batch_items: usize,
    /// The most jobs and batches that wait for a core.
    pub max_queued: usize,
    /// The bytes that calls in flight may hold.
    pub call_memory: usize,
    /// The bytes that contexts may hold.
    pub context_memory: usize,
    /// Further connections are closed at once.
    pub max_connections: usize,
    /// At about this age a connection's caller is asked to reconnect.
    pub max_connection_age: Duration,
    /// The stack of each pool thread, in bytes.
    pub stack_size: usize,
    /// The time limit of a worker's start hook.
    pub start_timeout: Duration,
    /// The time limit of a context's preparation.
    pub prepare_timeout: Duration,
    /// How long a job may run on after it was told to stop, before its thread is written off. After
    /// fifty times as long it counts as stuck.
    pub stuck_grace: Duration,
    /// The stuck threads at which a worker is refused. `None` means twice the parallelism,
    /// and at least four.
    pub max_stuck_threads: Option<usize>,
    /// Liveness fails once a thread has been stuck for about this long.
    pub stuck_liveness: Duration,
    /// How long the server goes on serving after it has turned not ready.
    pub drain_delay: Duration,
    /// How long accepted calls then get to finish.
    pub drain_timeout: Duration,
    /// Whether actors are served.
    pub actors: bool,
    /// The `address` that Spawn returns. `None` means the one at which the caller reached us.
    pub advertise: Option<String>,
    /// The most actors, children included.
    pub max_actors: usize,
    /// The bytes that actors and their mailboxes may hold.
    pub actor_memory: usize,
    /// The bytes that one mailbox may hold.
    pub max_mailbox_size: usize,
    /// An actor whose turn holds a core for longer is stopped.
    pub turn_timeout: Duration,
    /// Stops an actor that has had no message for this long, unless its Spawn gave a time.
    pub actor_idle_timeout: Option<Duration>,
    /// How long actors are still served once the server has turned not ready.
    pub actor_drain_time: Duration,
    /// Files and folders of contexts to prepare before the server is ready, by the name of a worker
    /// or a kind of actor that takes their type.
    pub preload: BTreeMap<String, Vec<std::path::PathBuf>>,
    /// Settings of single workers and kinds of actor, by name in any case.
    pub workers: BTreeMap<String, WorkerSettings>,
}

/// The settings of one worker.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorkerSettings {
    /// Replaces [`Settings::default_deadline`].
    pub default_deadline: Option<Duration>,
    /// The most cores that its jobs may hold.
    pub max_cores: Option<usize>,
}

impl Default for Settings {
    fn default() -> Self {
        // The rest of a container's memory is for threads, scratches and the allocator's slack.
        let budget = Cgroup::own().memory_limit().map_or(1 << 30, |limit| limit / 3);
        Self {
            listen: ([127, 0, 0, 1], 50051).into(),
            admin_listen: ([127, 0, 0, 1], 9464).into(),
            allow_anonymous: false,
            access: AccessSettings::default(),
            parallelism: Cpus::detect().default_parallelism(),
            io_threads: None,
            diagnostics: false,
            otlp: false,
            default_deadline: Duration::from_secs(10),
            max_deadline: Duration::from_mins(5),
            receive_timeout: Duration::from_secs(10),
            max_message_size: 64 << 20,
            max_batch_items: 1_000_000,
            max_queued: 65_536,
            call_memory: budget,
            context_memory: budget,
            max_connections: 4096,
            max_connection_age: Duration::from_mins(5),
            stack_size: 8 << 20,
            start_timeout: Duration::from_secs(30),
            prepare_timeout: Duration::from_secs(30),
            stuck_grace: Duration::from_millis(100),
            max_stuck_threads: None,
            stuck_liveness: Duration::from_mins(5),
            drain_delay: Duration::ZERO,
            drain_timeout: Duration::from_secs(15),
            actors: true,
            advertise: None,
            max_actors: 200_000,
            actor_memory: budget / 4,
            max_mailbox_size: 4 << 20,
            turn_timeout: Duration::from_secs(10),
            actor_idle_timeout: None,
            actor_drain_time: Duration::from_secs(5),
            preload: BTreeMap::new(),
            workers: BTreeMap::new(),
        }
    }
}

impl Settings {
    pub(crate) fn for_worker(&self, name: &str) -> WorkerSettings {
        let own = self.workers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        own.map(|(_, settings)| *settings).unwrap_or_default()
    }

    pub(crate) fn check(&self) -> Result<(), StartError> {
        self.access.check()?;
        let is_exposed = !self.listen.ip().to_canonical().is_loopback();
        if is_exposed && !self.access.authenticates() && !self.allow_anonymous {
            return Err(StartError::Setting(format!(
                "ACTORPOOL_LISTEN is {}, which is not a loopback address: anyone who can reach it \
                 could run jobs. Set ACTORPOOL_TOKENS, ACTORPOOL_TOKENS_FILE or \
                 ACTORPOOL_TLS_CLIENT_CA, or ACTORPOOL_ALLOW_ANONYMOUS=true if that is what you want",
                self.listen
            )));
        }

        const MANY: usize = 1 << 30;
        const MIB: usize = 1 << 20;
        within("IO_THREADS", self.io_threads.unwrap_or(1), 1, 256)?;
        within("MAX_MESSAGE_SIZE", self.max_message_size, 1024, 2047 * MIB)?;
        within("MAX_BATCH_ITEMS", self.max_batch_items, 1, MANY)?;
        within("MAX_QUEUED", self.max_queued, 0, MANY)?;
        within("CALL_MEMORY", self.call_memory, MIB, usize::MAX / 4)?;
        within("CONTEXT_MEMORY", self.context_memory, 1, usize::MAX / 4)?;
        within("MAX_ACTORS", self.max_actors, 1, MANY)?;
        within("ACTOR_MEMORY", self.actor_memory, 4096, usize::MAX / 4)?;
        within("MAX_MAILBOX_SIZE", self.max_mailbox_size, 256, 2047 * MIB)?;
        within("MAX_CONNECTIONS", self.max_connections, 1, MANY)?;
        within("STACK_SIZE", self.stack_size, MIB / 4, 1024 * MIB)?;
        within("MAX_STUCK_THREADS", self.max_stuck_threads.unwrap_or(1), 1, 4096)?;

        let (least, most) = (Duration::from_millis(1), Duration::from_hours(24 * 365));
        within("MAX_DEADLINE", self.max_deadline, least, most)?;
        within("DEFAULT_DEADLINE", self.default_deadline, least, most)?;
        within("MAX_CONNECTION_AGE", self.max_connection_age, least, most)?;
        within("RECEIVE_TIMEOUT", self.receive_timeout, least, most)?;
        within("START_TIMEOUT", self.start_timeout, least, most)?;
        within("PREPARE_TIMEOUT", self.prepare_timeout, least, most)?;
        within("STUCK_GRACE", self.stuck_grace, least, most)?;
        within("STUCK_LIVENESS", self.stuck_liveness, least, most)?;
        within("TURN_TIMEOUT", self.turn_timeout, 10 * least, most)?;
        within("ACTOR_IDLE_TIMEOUT", self.actor_idle_timeout.unwrap_or(least), least, most)?;
        within("ACTOR_DRAIN_TIME", self.actor_drain_time, Duration::ZERO, most)?;
        within("DRAIN_DELAY", self.drain_delay, Duration::ZERO, most)?;
        within("DRAIN_TIMEOUT", self.drain_timeout, Duration::ZERO, most)?;
        for (name, own) in &self.workers {
            let variable = |key| format!("WORKERS__{}__{key}", name.to_uppercase());
            within(&variable("MAX_CORES"), own.max_cores.unwrap_or(1), 1, MANY)?;
            within(
                &variable("DEFAULT_DEADLINE"),
                own.default_deadline.unwrap_or(least),
                least,
                most,
            )?;
        }
        Ok(())
    }
}

fn within<T>(variable: &str, value: T, least: T, most: T) -> Result<(), StartError>
where
    T: PartialOrd + std::fmt::Debug,
{
    let bound = match () {
        () if value < least => format!("at least {least:?}"),
        () if value > most => format!("at most {most:?}"),
        () => return Ok(()),
    };
    Err(StartError::Setting(format!(
        "`{}` (ACTORPOOL_{variable}) is {value:?}, but must be {bound}",
        variable.replace("__", ".").to_lowercase()
    )))
}
