//! What a request's headers must say before its body is read.

use http::{
    HeaderMap, Method, StatusCode,
    header::{CONTENT_ENCODING, CONTENT_TYPE},
    request::Parts,
};
use mime::Mime;
use tonic::Status;

use super::{Refusal, browser};
use crate::{
    Settings,
    clock::{MILLISECOND, Nanos},
    failure::{Failure, quotable},
};

#[derive(Clone, Copy)]
pub(in crate::rpc) enum Format {
    Json,
    Proto,
}

impl Format {
    pub(super) fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Proto => "application/proto",
        }
    }

    fn named(content_type: &[u8]) -> Option<Self> {
        let mime: Mime = str::from_utf8(content_type).ok()?.parse().ok()?;
        let is_utf8 = mime.get_param(mime::CHARSET).is_none_or(|it| it == "utf-8" || it == "utf8");
        [Self::Json, Self::Proto]
            .into_iter()
            .find(|format| is_utf8 && format.content_type() == mime.essence_str())
    }
}

/// The format of the body, if this is a unary Connect call that we serve.
pub(in crate::rpc) fn format(head: &Parts, settings: &Settings) -> Result<Format, Refusal> {
    browser::keep_out(head, settings)?;
    let header = |name: &str| head.headers.get(name).map(|value| value.as_bytes());

    let content_type = header(CONTENT_TYPE.as_str()).unwrap_or_default();
    let Some(format) = Format::named(content_type) else {
        let message = format!(
            "the content-type is \"{}\"; POST application/json in UTF-8 or application/proto to \
             a unary method such as /actorpool.v1.Pool/ListWorkers, or speak gRPC over HTTP/2",
            quotable(content_type)
        );
        return Err(Refusal::unsupported(StatusCode::UNSUPPORTED_MEDIA_TYPE, message));
    };
    if head.method != Method::POST {
        let method = quotable(head.method.as_str().as_bytes());
        let message = format!("the method is {method}, but must be POST");
        return Err(Refusal::unsupported(StatusCode::METHOD_NOT_ALLOWED, message));
    }
    if let Some(version) = header("connect-protocol-version").filter(|&it| it != b"1") {
        let message = format!("connect-protocol-version is \"{}\", not 1", quotable(version));
        return Err(Failure::BadInput(message).into());
    }
    match header(CONTENT_ENCODING.as_str()) {
        Some(coding) if !coding.is_empty() && !coding.eq_ignore_ascii_case(b"identity") => {
            Err(Refusal::from(Status::unimplemented(format!(
                "the content-encoding is \"{}\", but only identity is supported; \
                 send the request uncompressed",
                quotable(coding)
            ))))
        }
        _ => Ok(format),
    }
}

pub(in crate::rpc) fn timeout(headers: &HeaderMap) -> Result<Option<Nanos>, Failure> {
    let Some(value) = headers.get("connect-timeout-ms") else { return Ok(None) };
    let is_number = |text: &&str| text.len() <= 10 && text.bytes().all(|it| it.is_ascii_digit());
    match value.to_str().ok().filter(is_number).and_then(|text| text.parse::<u64>().ok()) {
        Some(millis) => Ok(Some(millis * MILLISECOND)),
        None => Err(Failure::BadInput(format!(
            "connect-timeout-ms is \"{}\", but must be one to ten digits",
            quotable(value.as_bytes())
        ))),
    }
}
