//! One address, and the task that keeps a link to it open.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use super::{Common, Link, Target};
use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const SHORTEST_BACKOFF: Duration = Duration::from_millis(20);
const LONGEST_BACKOFF: Duration = Duration::from_secs(1);

/// Credentials do not mend by trying again. For this long, calls get the same refusal unsent.
const REFUSAL_LIFE: Duration = Duration::from_secs(1);

pub(crate) struct Replica {
    pub address: SocketAddr,
    state: watch::Receiver<State>,
    hurry: Arc<Notify>,
    _keeper: AbortOnDropHandle<()>,
}

enum State {
    Connecting,
    Up(Arc<Link>),
    /// `error` answers those who ask no later than `as_of`.
    Down {
        error: Error,
        as_of: Instant,
    },
}

impl Replica {
    pub(super) fn start(target: Target, address: SocketAddr, common: Arc<Common>) -> Arc<Self> {
        let ((sender, state), hurry) = (watch::channel(State::Connecting), Arc::new(Notify::new()));
        let keeper = tokio::spawn(keep(target, address, sender, hurry.clone(), common));
        Arc::new(Self { address, state, hurry, _keeper: AbortOnDropHandle::new(keeper) })
    }

    /// Looks at its link, if that takes calls.
    pub(super) fn with_link<T>(&self, look: impl FnOnce(&Arc<Link>) -> T) -> Option<T> {
        match &*self.state.borrow() {
            State::Up(link) if link.is_open() => Some(look(link)),
            _ => None,
        }
    }

    /// Why it is down, if an attempt to connect has failed after `time`. Otherwise it makes one soon.
    pub(super) fn failure_after(&self, time: Instant) -> Option<Error> {
        match &*self.state.borrow() {
            State::Down { error, as_of } if *as_of >= time => return Some(error.clone()),
            State::Down { .. } => self.hurry.notify_one(),
            State::Connecting | State::Up(_) => {}
        }
        None
    }

    /// Its link, or why a fresh attempt to connect has failed.
    pub(crate) async fn link(&self) -> Result<Arc<Link>> {
        let (asked, mut state) = (Instant::now(), self.state.clone());
        loop {
            state.mark_unchanged();
            if let Some(link) = self.with_link(Arc::clone) {
                return Ok(link);
            } else if let Some(error) = self.failure_after(asked) {
                return Err(error);
            }
            state
                .changed()
                .await
                .map_err(|_| Error::unreachable("the client's runtime has shut down"))?;
        }
    }
}

async fn keep(
    target: Target,
    address: SocketAddr,
    state: watch::Sender<State>,
    hurry: Arc<Notify>,
    common: Arc<Common>,
) {
    let enter = |next| {
        state.send_replace(next);
        common.changed.send_replace(());
    };
    let mut backoff = SHORTEST_BACKOFF;
    loop {
        let began = Instant::now();
        let opened = timeout(CONNECT_TIMEOUT, Link::open(&common.dialer, &target, address)).await;
        match opened
            .unwrap_or_else(|_| Err(Error::unreachable(format_args!("{address} does not answer"))))
        {
            Ok(link) => {
                enter(State::Up(link.clone()));
                link.tend().await;
                enter(State::Connecting);
                backoff = SHORTEST_BACKOFF;
            }
            Err(error) if error.is("UNAUTHENTICATED") => {
                enter(State::Down { error, as_of: Instant::now() + REFUSAL_LIFE });
                sleep(REFUSAL_LIFE).await;
            }
            Err(error) => {
                enter(State::Down { error, as_of: Instant::now() });
                if backoff < LONGEST_BACKOFF {
                    common.resolve.notify_one();
                }
                let _ = timeout(backoff.mul_f64(0.5 + fastrand::f64()), hurry.notified()).await;
                backoff = (2 * backoff).min(LONGEST_BACKOFF);
            }
        }
        sleep(SHORTEST_BACKOFF.saturating_sub(began.elapsed())).await;
    }
}
