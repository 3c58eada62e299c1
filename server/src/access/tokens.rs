//! Bearer tokens.

use std::sync::Arc;

use actorpool_credentials::{File, Live, Token};
use blake3::Hash;
use http::{HeaderMap, header::AUTHORIZATION};

use super::Era;
use crate::{AccessSettings, StartError, failure::Denial};

/// Nothing limits the rate of guesses, so a token must be too long for them.
const SAFE_LENGTH: usize = 16;

/// Hashes are all of one length, and are compared in constant time.
pub(super) struct Tokens(Live<Vec<Hash>>);

impl Tokens {
    pub(super) fn new(
        settings: &AccessSettings,
        era: &Arc<Era>,
    ) -> Result<Option<Self>, StartError> {
        if !settings.needs_token() {
            return Ok(None);
        }
        let fixed = settings.tokens.clone();
        let hash_all = move |files: &[File]| {
            let mut tokens = fixed.clone();
            for file in files {
                tokens.extend(Token::list_in(file)?);
            }
            if tokens.iter().any(|token| token.reveal().len() < SAFE_LENGTH) {
                tracing::warn!("a token of under {SAFE_LENGTH} characters may be guessed");
            }
            Ok(tokens.iter().map(|token| blake3::hash(token.reveal().as_bytes())).collect())
        };
        let paths = Vec::from_iter(settings.tokens_file.clone());
        let hashes = Live::follow(paths, hash_all, era.on_reload("tokens"))
            .map_err(|why| StartError::Setting(format!("ACTORPOOL_TOKENS_FILE: {why}")))?;
        Ok(Some(Self(hashes)))
    }

    pub(super) fn check(&self, headers: &HeaderMap) -> Result<(), Denial> {
        let given = blake3::hash(bearer(headers).ok_or(Denial::NoToken)?);
        // No early exit, which would tell which of them it is.
        let known = self.0.with(|all| all.iter().fold(false, |known, it| known | (*it == given)));
        known.then_some(()).ok_or(Denial::WrongToken)
    }
}

fn bearer(headers: &HeaderMap) -> Option<&[u8]> {
    const SCHEME: &[u8] = b"bearer ";
    let (scheme, token) = headers.get(AUTHORIZATION)?.as_bytes().split_at_checked(SCHEME.len())?;
    scheme.eq_ignore_ascii_case(SCHEME).then(|| token.trim_ascii())
}
