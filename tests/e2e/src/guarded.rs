use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use actorpool::{AccessSettings, Server};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

use crate::{get, registry, settings};

/// The token that a [`Guarded`] server starts with.
pub const TOKEN: &str = "hush-0123456789abcdef";

/// A certificate authority, with a folder for what it issues.
pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    folder: TempDir,
    issued: AtomicUsize,
}

/// The PEM files of a certificate and its key.
#[derive(Clone)]
pub struct Identity {
    /// The certificate.
    pub cert: PathBuf,
    /// Its key.
    pub key: PathBuf,
}

impl Authority {
    /// One that nobody trusts yet.
    pub fn named(name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let authority = Self { issuer, folder: TempDir::new().unwrap(), issued: 0.into() };
        authority.write("ca.pem", authority.issuer.pem());
        authority
    }

    /// Its own certificate.
    pub fn ca(&self) -> PathBuf {
        self.folder.path().join("ca.pem")
    }

    /// A valid certificate for `name`.
    pub fn issue(&self, name: &str) -> Identity {
        self.issue_until(name, 4000)
    }

    /// A certificate for `name` that has expired.
    pub fn expired(&self, name: &str) -> Identity {
        self.issue_until(name, 2001)
    }

    fn issue_until(&self, name: &str, year: i32) -> Identity {
        let mut params = CertificateParams::new([name.into()]).unwrap();
        params.not_after = rcgen::date_time_ymd(year, 1, 1);
        let key = KeyPair::generate().unwrap();
        let cert = params.signed_by(&key, &self.issuer).unwrap();
        // A server that follows an earlier file would reload, and retire its connections.
        let serial = self.issued.fetch_add(1, Relaxed);
        Identity {
            cert: self.write(&format!("{name}-{serial}.crt"), cert.pem()),
            key: self.write(&format!("{name}-{serial}.key"), key.serialize_pem()),
        }
    }

    /// Puts a file in its folder.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        std::fs::write(&path, contents).unwrap();
        path
    }
}

/// Makes `path` a symbolic link to `target` in one step, as Kubernetes updates a Secret.
pub fn swap(path: &Path, target: &Path) {
    let link = path.with_extension("new");
    std::os::unix::fs::symlink(target, &link).unwrap();
    std::fs::rename(link, path).unwrap();
}

/// A server in this process that checks its callers.
pub struct Guarded {
    /// Where it listens.
    pub address: SocketAddr,
    /// Its files.
    pub access: AccessSettings,
    server: Option<Server>,
}

impl Guarded {
    /// It is `localhost`, and needs [`TOKEN`] and a certificate from `authority`.
    pub fn by(authority: &Authority) -> Self {
        Self::with(authority, |_| {})
    }

    /// The same with other settings.
    pub fn with(authority: &Authority, adjust: impl FnOnce(&mut AccessSettings)) -> Self {
        let (mut settings, own) = (settings(1), authority.issue("localhost"));
        let access = &mut settings.access;
        access.tokens_file = Some(authority.write("tokens", TOKEN));
        access.tls_client_ca = Some(authority.write("clients.pem", authority.issuer.pem()));
        (access.tls_cert, access.tls_key) = (Some(own.cert), Some(own.key));
        adjust(access);
        let access = access.clone();
        let server = Server::start(registry(), settings).unwrap();
        Self { address: server.address(), access, server: Some(server) }
    }

    /// It speaks plain text, and needs [`TOKEN`].
    pub fn plain(authority: &Authority) -> Self {
        Self::with(authority, |it| (it.tls_cert, it.tls_key, it.tls_client_ca) = (None, None, None))
    }

    /// How many calls its metrics count as `UNAUTHENTICATED`.
    pub async fn refusals(&self) -> u64 {
        let (_, page) = get(self.server.as_ref().unwrap().admin_address(), "/metrics").await;
        let counts =
            page.lines().filter(|it| it.contains("UNAUTHENTICATED") && it.contains("_total"));
        counts.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
    }

    /// Its address under the name in its certificate.
    pub fn target(&self) -> String {
        format!("localhost:{}", self.address.port())
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // The drain waits for the clients, which run on this thread.
        let server = self.server.take();
        std::thread::spawn(|| drop(server));
    }
}
