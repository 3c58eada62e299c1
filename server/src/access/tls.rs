//! TLS and client certificates.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use actorpool_credentials::{File, Live, pem};
use rustls::{
    ServerConfig,
    server::{NoServerSessionStorage, WebPkiClientVerifier},
};
use tokio::{net::TcpStream, runtime::Handle};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::AbortOnDropHandle,
};

use super::{Era, Transport};
use crate::{AccessSettings, StartError, throttle::Throttle};

/// The first byte of every TLS connection, and of no HTTP one.
const HANDSHAKE_RECORD: u8 = 0x16;

pub(crate) struct Tls {
    config: Live<Arc<ServerConfig>>,
    pub(super) needs_certificate: bool,
    /// A thread of their own. On an I/O thread, a fleet that reconnects would make calls late.
    handshakes: Handle,
    _until_dropped: DropGuard,
    warnings: Throttle,
}

impl Tls {
    pub(super) fn new(
        settings: &AccessSettings,
        era: &Arc<Era>,
    ) -> Result<Option<Self>, StartError> {
        let (Some(chain), Some(key)) = (&settings.tls_cert, &settings.tls_key) else {
            return Ok(None);
        };
        let paths = [chain, key].into_iter().chain(&settings.tls_client_ca).cloned().collect();
        let has_one = AtomicBool::new(false);
        let configure = move |files: &[File]| {
            let config = configure(files)?;
            // At the start there is no better one, and a renewed one is picked up without a restart.
            match (has_one.swap(true, Relaxed), pem::has_expired(&files[0])) {
                (true, true) => return Err("the new certificate has expired".into()),
                (false, true) => {
                    tracing::error!("the certificate in ACTORPOOL_TLS_CERT has expired")
                }
                (_, false) => {}
            }
            Ok(config)
        };
        let config = Live::follow(paths, configure, era.on_reload("TLS files"))
            .map_err(|why| StartError::Setting(format!("cannot set up TLS: {why}")))?;

        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        let (handshakes, stop) = (runtime.handle().clone(), CancellationToken::new());
        let _until_dropped = stop.clone().drop_guard();
        let thread = std::thread::Builder::new().name("tls".into());
        thread.spawn(move || runtime.block_on(stop.cancelled()))?;
        let needs_certificate = settings.tls_client_ca.is_some();
        let warnings = Throttle::default();
        Ok(Some(Self { config, needs_certificate, handshakes, _until_dropped, warnings }))
    }

    /// Whether the caller has begun a handshake.
    pub(crate) async fn is_spoken_on(socket: &TcpStream) -> io::Result<bool> {
        let mut first = [0];
        socket.peek(&mut first).await?;
        Ok(first == [HANDSHAKE_RECORD])
    }

    /// The caller sets the time limit.
    pub(crate) async fn accept(
        &self,
        socket: TcpStream,
    ) -> io::Result<(TlsStream<TcpStream>, Transport)> {
        let peer = socket.peer_addr()?;
        let handshake = TlsAcceptor::from(self.config.with(Arc::clone)).accept(socket);
        match AbortOnDropHandle::new(self.handshakes.spawn(handshake.into_fallible())).await? {
            Ok(stream) => match stream.get_ref().1.peer_certificates() {
                Some([_, ..]) => Ok((stream, Transport::Certified)),
                _ => Ok((stream, Transport::Encrypted)),
            },
            Err((error, mut socket)) => {
                if error.kind() == io::ErrorKind::InvalidData
                    && let Some(left_out) = self.warnings.pass()
                {
                    tracing::warn!(%peer, %error, left_out, "a TLS handshake failed");
                }
                // Closing over unread bytes resets the connection, and the caller loses the alert.
                tokio::io::AsyncWriteExt::shutdown(&mut socket).await?;
                tokio::io::copy(&mut socket, &mut tokio::io::sink()).await?;
                Err(error)
            }
        }
    }
}

/// `files` are the chain, the key, and perhaps the clients' authorities.
fn configure(files: &[File]) -> Result<Arc<ServerConfig>, String> {
    let verifier = match files.get(2) {
        None => WebPkiClientVerifier::no_client_auth(),
        // A caller without a certificate gets as far as the health service.
        Some(file) => {
            WebPkiClientVerifier::builder_with_provider(pem::roots(file)?.into(), pem::provider())
                .allow_unauthenticated()
                .build()
                .map_err(|error| error.to_string())?
        }
    };
    let mut config = ServerConfig::builder_with_provider(pem::provider())
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?
        .with_client_cert_verifier(verifier)
        .with_cert_resolver(pem::identity(&files[0], &files[1])?);
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    // A resumed session would outlive its certificate.
    (config.session_storage, config.send_tls13_tickets) = (Arc::new(NoServerSessionStorage {}), 0);
    Ok(Arc::new(config))
}
