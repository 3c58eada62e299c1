//! Who may call. [`tls`] judges a connection once, and [`tokens`] each call on it.

mod tls;
mod tokens;

use std::sync::Arc;

use http::HeaderMap;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

pub(crate) use self::tls::Tls;
use self::tokens::Tokens;
use crate::{AccessSettings, StartError, failure::Denial};

pub(crate) struct Access {
    tokens: Option<Tokens>,
    pub tls: Option<Tls>,
    era: Arc<Era>,
}

/// What a connection has shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Transport {
    Plain,
    Encrypted,
    /// Encrypted, with a client certificate that the handshake has verified.
    Certified,
}

impl Access {
    pub(crate) fn new(
        settings: &AccessSettings,
        draining: &CancellationToken,
    ) -> Result<Self, StartError> {
        let current = Mutex::new(draining.child_token());
        let era = Arc::new(Era { draining: draining.clone(), current });
        Ok(Self { tokens: Tokens::new(settings, &era)?, tls: Tls::new(settings, &era)?, era })
    }

    /// For a new connection. It fires at the drain, and when the credentials change.
    pub(crate) fn era(&self) -> CancellationToken {
        self.era.current.lock().clone()
    }

    #[inline]
    pub(crate) fn check(&self, transport: Transport, headers: &HeaderMap) -> Result<(), Denial> {
        match (&self.tls, transport) {
            (Some(_), Transport::Plain) => Err(Denial::PlainText),
            (Some(tls), Transport::Encrypted) if tls.needs_certificate => {
                Err(Denial::NoCertificate)
            }
            _ => self.tokens.as_ref().map_or(Ok(()), |tokens| tokens.check(headers)),
        }
    }
}

/// The time between two changes of the credentials. Its connections retire when it ends, which is
/// what takes a stream of jobs from a caller whose token or authority has been removed.
struct Era {
    draining: CancellationToken,
    current: Mutex<CancellationToken>,
}

impl Era {
    /// What to do when the files behind `what` have changed.
    fn on_reload(self: &Arc<Self>, what: &'static str) -> impl Fn(Result<(), String>) + use<> {
        let era = self.clone();
        move |outcome| match outcome {
            Ok(()) => {
                std::mem::replace(&mut *era.current.lock(), era.draining.child_token()).cancel();
                tracing::info!("reloaded the {what}");
            }
            Err(why) => tracing::warn!("keeping the earlier {what}: {why}"),
        }
    }
}
