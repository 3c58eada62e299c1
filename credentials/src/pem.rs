//! Certificates and keys in PEM. The parser's own errors are dropped, since they may quote a key.

use std::sync::Arc;

use rustls::{
    CertificateError, Error, RootCertStore,
    client::verify_server_cert_signed_by_trust_anchor,
    crypto::{CryptoProvider, ring},
    pki_types::{CertificateDer, PrivateKeyDer, UnixTime, pem, pem::PemObject},
    server::ParsedCertificate,
    sign::{CertifiedKey, SingleCertAndKey},
};

use crate::File;

const DAMAGED: &str = "its PEM is damaged or cut short";

/// Named everywhere, so that a program's own choice of a default makes no difference.
#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but is small and links statically"
)]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}

/// The authorities in a file.
pub fn roots(file: &File) -> Result<RootCertStore, String> {
    let mut roots = RootCertStore::empty();
    for certificate in certificates(file)? {
        roots.add(certificate).map_err(|error| unusable(file, &error))?;
    }
    Ok(roots)
}

/// A chain that starts with its holder's certificate, and the key of that.
pub fn identity(chain: &File, key: &File) -> Result<Arc<SingleCertAndKey>, String> {
    match CertifiedKey::from_der(certificates(chain)?, private_key(key)?, &provider()) {
        Ok(identity) => Ok(Arc::new(identity.into())),
        Err(Error::InconsistentKeys(_)) => Err(key.fault(format_args!(
            "the key does not match the first certificate in {}",
            chain.path().display()
        ))),
        Err(error @ Error::InvalidCertificate(_)) => Err(unusable(chain, &error)),
        Err(_) => {
            Err(key.fault("the key is not RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519"))
        }
    }
}

/// Whether the first certificate in `chain` is past its end.
pub fn has_expired(chain: &File) -> bool {
    let Ok(chain) = certificates(chain) else { return false };
    let algorithms = provider().signature_verification_algorithms.all;
    // Dates are checked before issuers, so no authority is needed.
    let verdict = ParsedCertificate::try_from(&chain[0]).and_then(|own| {
        let (roots, now) = (RootCertStore::empty(), UnixTime::now());
        verify_server_cert_signed_by_trust_anchor(&own, &roots, &[], now, algorithms)
    });
    use CertificateError::{Expired, ExpiredContext};
    matches!(verdict, Err(Error::InvalidCertificate(Expired | ExpiredContext { .. })))
}

fn unusable(file: &File, error: &Error) -> String {
    file.fault(format_args!("a certificate is not valid X.509 version 3 ({error})"))
}

fn certificates(file: &File) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_slice_iter(file.text.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(all) if all.is_empty() => {
            Err(file.fault("it holds no certificate in PEM (BEGIN CERTIFICATE)"))
        }
        Ok(all) => Ok(all),
        Err(_) => Err(file.fault(DAMAGED)),
    }
}

fn private_key(file: &File) -> Result<PrivateKeyDer<'static>, String> {
    PrivateKeyDer::from_pem_slice(file.text.as_bytes()).map_err(|error| {
        file.fault(match error {
            _ if file.text.contains("ENCRYPTED") => {
                "the key is encrypted; remove its password with `openssl pkey`"
            }
            pem::Error::NoItemsFound => "it holds no private key in PEM (PKCS #8, PKCS #1 or SEC1)",
            _ => DAMAGED,
        })
    })
}
