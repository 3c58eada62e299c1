//! What a client shows the servers, and how it knows them.

use std::{io, path::PathBuf, sync::Arc};

use actorpool_credentials::{File, Live, Token, pem};
use http::HeaderValue;
use rustls::{ClientConfig, RootCertStore, pki_types::ServerName};
use tokio::net::TcpStream;
use tokio_rustls::{TlsConnector, client::TlsStream};

use crate::{Builder, Error, Result, fleet::Target};

#[derive(Default)]
pub(crate) struct AccessOptions {
    token: Option<String>,
    token_file: Option<PathBuf>,
    tls: Option<TlsOptions>,
}

#[derive(Default)]
struct TlsOptions {
    ca: Option<PathBuf>,
    server_name: Option<String>,
    identity: Option<[PathBuf; 2]>,
}

/// Files are read again when they change. While one is unusable, what it held before is used.
impl Builder {
    /// Sends this bearer token with every call.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.access.token = Some(token.into());
        self
    }

    /// Sends the first token in this file with every call.
    pub fn token_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.access.token_file = Some(path.into());
        self
    }

    /// Speaks TLS, and trusts the system's authorities. Each `tls_` option implies it.
    pub fn tls(mut self) -> Self {
        self.access.tls.get_or_insert_default();
        self
    }

    /// Trusts the authorities in this PEM file instead of the system's.
    pub fn tls_ca(mut self, path: impl Into<PathBuf>) -> Self {
        self.access.tls.get_or_insert_default().ca = Some(path.into());
        self
    }

    /// The name that every replica's certificate must have. By default it is the target's host.
    pub fn tls_server_name(mut self, name: impl Into<String>) -> Self {
        self.access.tls.get_or_insert_default().server_name = Some(name.into());
        self
    }

    /// Shows the servers the certificate in one PEM file, whose key is in the other.
    pub fn tls_identity(mut self, cert: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        self.access.tls.get_or_insert_default().identity = Some([cert.into(), key.into()]);
        self
    }
}

impl AccessOptions {
    /// The value of `authorization`, if there is a token.
    pub(crate) fn authorization(&self) -> Result<Option<Live<HeaderValue>>> {
        let first = |files: &[File]| Ok(bearer(&Token::list_in(&files[0])?[0]));
        let value = match (&self.token, &self.token_file) {
            (None, None) => return Ok(None),
            (Some(token), None) => Token::new(token).map(|token| Live::fixed(bearer(&token))),
            (None, Some(path)) => Live::follow(vec![path.clone()], first, drop),
            (Some(_), Some(_)) => Err("give a token or a token file, but not both".into()),
        };
        value.map(Some).map_err(Error::bad_input)
    }

    pub(crate) fn tls(self, targets: &[Target]) -> Result<Option<Tls>> {
        self.tls.map(|options| Tls::new(options, targets).map_err(Error::bad_input)).transpose()
    }
}

fn bearer(token: &Token) -> HeaderValue {
    let value = HeaderValue::try_from(format!("Bearer {}", token.reveal()));
    let mut value = value.expect("a token is visible ASCII");
    value.set_sensitive(true);
    value
}

pub(crate) struct Tls {
    config: Live<Arc<ClientConfig>>,
    /// Those of the targets, or the one that replaces them.
    names: Vec<ServerName<'static>>,
}

impl Tls {
    fn new(options: TlsOptions, targets: &[Target]) -> Result<Self, String> {
        let TlsOptions { ca, server_name, identity } = options;
        let names = match server_name {
            Some(name) => vec![parse_name(&name)?],
            None => targets.iter().map(|it| parse_name(it.host())).collect::<Result<_, _>>()?,
        };
        let system = ca.is_none().then(system_roots).transpose()?;
        let configure = move |files: &[File]| {
            let (roots, identity) = match &system {
                Some(roots) => (roots.clone(), files),
                None => (pem::roots(&files[0])?, &files[1..]),
            };
            let builder = ClientConfig::builder_with_provider(pem::provider())
                .with_safe_default_protocol_versions()
                .map_err(|error| error.to_string())?
                .with_root_certificates(roots);
            let mut config = match identity {
                [chain, key] => builder.with_client_cert_resolver(pem::identity(chain, key)?),
                _ => builder.with_no_client_auth(),
            };
            config.alpn_protocols = vec![b"h2".into()];
            Ok(Arc::new(config))
        };
        let paths = ca.into_iter().chain(identity.into_iter().flatten()).collect();
        Ok(Self { config: Live::follow(paths, configure, drop)?, names })
    }

    pub(crate) async fn connect(
        &self,
        target: &Target,
        socket: TcpStream,
    ) -> io::Result<TlsStream<TcpStream>> {
        // An actor's address may be any replica's, and that must prove to be of our service.
        let own = parse_name(target.host()).ok().filter(|name| self.names.contains(name));
        let name = own.unwrap_or_else(|| self.names[0].clone());
        TlsConnector::from(self.config.with(Arc::clone)).connect(name, socket).await
    }
}

fn parse_name(host: &str) -> Result<ServerName<'static>, String> {
    ServerName::try_from(host.trim_matches(['[', ']']).to_owned())
        .map_err(|_| format!("{host:?} is not a DNS name or an IP address, which TLS needs"))
}

fn system_roots() -> Result<RootCertStore, String> {
    let mut roots = RootCertStore::empty();
    match roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs) {
        (0, _) => Err("this system has no certificate authorities; name a CA file".into()),
        _ => Ok(roots),
    }
}

/// What to make of a connection that failed with `why`, if TLS refused it. Only the text of the
/// error gets through HTTP/2.
pub(crate) fn tls_refusal(why: &str) -> Option<&'static str> {
    let meanings = [
        ("InvalidContentType", "it does not speak TLS"),
        ("UnknownIssuer", "its certificate is from no authority that we trust; name its CA file"),
        ("not valid for name", "its certificate is for another name; set the TLS server name"),
        (
            "CaUsedAsEndEntity",
            "its certificate is an authority's; make one with basicConstraints=CA:FALSE",
        ),
        ("invalid peer certificate", "we refuse its certificate"),
        ("alert: CertificateExpired", "it refuses our certificate, which has expired"),
        ("alert: UnknownCA", "it refuses our certificate, whose authority it does not trust"),
        ("received fatal alert", "it refuses our handshake or our certificate"),
    ];
    meanings.into_iter().find(|(words, _)| why.contains(words)).map(|(_, meaning)| meaning)
}
