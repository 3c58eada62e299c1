//! Keeps web pages out. A browser sends a page's requests to any address, loopback included.
//!
//! To another origin it posts JSON only after a CORS preflight, which is never granted. A page gets
//! round that by pointing its own DNS name at us, but then shows in `Origin` and in `Host`.

use std::net::IpAddr;

use http::{
    header::{HOST, ORIGIN},
    request::Parts,
    uri::Authority,
};
use tonic::Status;

use crate::{Settings, failure::quotable};

/// No public DNS serves these, so no page comes from them. Containers know their host as
/// `host.docker.internal`.
const RESERVED_DOMAINS: [&str; 2] = ["localhost", "internal"];

pub(super) fn keep_out(head: &Parts, settings: &Settings) -> Result<(), Status> {
    if head.headers.contains_key(ORIGIN) {
        return Err(Status::permission_denied(
            "the request has an Origin header, and web pages may not call this server",
        ));
    }
    // A server that is open to the network goes by names that it cannot know.
    if settings.allow_anonymous || !settings.listen.ip().to_canonical().is_loopback() {
        return Ok(());
    }
    // A page has no token, and our certificate is not for its name.
    if settings.access.needs_token() || settings.access.tls_cert.is_some() {
        return Ok(());
    }
    let authority = head.uri.authority().map(|authority| authority.as_str().as_bytes());
    match authority.or_else(|| Some(head.headers.get(HOST)?.as_bytes())) {
        Some(host) if !is_ours(host, settings) => Err(Status::permission_denied(format!(
            "the Host is \"{}\", but this server is for loopback only; call it as localhost or by \
             its address, or set ACTORPOOL_ALLOW_ANONYMOUS=true behind a proxy",
            quotable(host)
        ))),
        _ => Ok(()),
    }
}

fn is_ours(authority: &[u8], settings: &Settings) -> bool {
    let Ok(authority) = Authority::try_from(authority) else { return false };
    let host = authority.host().trim_end_matches('.');
    let domain = host.rsplit_once('.').map_or(host, |(_, domain)| domain);
    let advertised = settings.advertise.as_ref().and_then(|it| it.rsplit_once(':'));
    host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || RESERVED_DOMAINS.iter().any(|reserved| reserved.eq_ignore_ascii_case(domain))
        || advertised.is_some_and(|(advertised, _)| advertised.eq_ignore_ascii_case(host))
}
