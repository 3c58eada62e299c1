//! The settings that say who may call.

use std::path::PathBuf;

use crate::{StartError, Token};

/// Tokens and TLS. A caller must satisfy all that is set. Files are read again when they change.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AccessSettings {
    /// A call needs one of these, or one of those in `tokens_file`.
    pub tokens: Vec<Token>,
    /// More tokens, one to a line.
    pub tokens_file: Option<PathBuf>,
    /// The server's certificate and then its chain, in PEM.
    pub tls_cert: Option<PathBuf>,
    /// The key of that certificate, in PEM.
    pub tls_key: Option<PathBuf>,
    /// A caller needs a certificate from one of these authorities, in PEM.
    pub tls_client_ca: Option<PathBuf>,
}

impl AccessSettings {
    pub(crate) fn needs_token(&self) -> bool {
        !self.tokens.is_empty() || self.tokens_file.is_some()
    }

    pub(crate) fn authenticates(&self) -> bool {
        self.needs_token() || self.tls_client_ca.is_some()
    }

    /// The options and the origin with which curl calls the server at `address`. What only the
    /// caller knows is left to the shell's variables.
    pub(crate) fn curl_target(&self, address: std::net::SocketAddr) -> String {
        let only_if = |needed: bool, options| if needed { options } else { "" };
        let token = only_if(self.needs_token(), r#"-H "authorization: Bearer $TOKEN" "#);
        let identity = only_if(self.tls_client_ca.is_some(), r#"--cert "$CERT" --key "$KEY" "#);
        match self.tls_cert {
            None => format!("{token}http://{address}"),
            Some(_) => {
                format!(r#"{token}{identity}--cacert "$CA" --connect-to ::{address} https://$NAME"#)
            }
        }
    }

    pub(super) fn check(&self) -> Result<(), StartError> {
        let (set, missing) = match (&self.tls_cert, &self.tls_key, &self.tls_client_ca) {
            (Some(_), None, _) => ("CERT", "KEY"),
            (None, Some(_), _) => ("KEY", "CERT"),
            (None, None, Some(_)) => ("CLIENT_CA", "CERT and ACTORPOOL_TLS_KEY"),
            _ => return Ok(()),
        };
        Err(StartError::Setting(format!("ACTORPOOL_TLS_{set} needs ACTORPOOL_TLS_{missing} too")))
    }
}
