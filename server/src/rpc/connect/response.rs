//! Replies and errors as Connect gives them.

use std::convert::Infallible;

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use bytes::Bytes;
use http::{
    HeaderValue, Response, StatusCode,
    header::{ALLOW, CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE},
};
use http_body::Frame;
use http_body_util::StreamBody;
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage};
use serde_json::{Value, json};
use tonic::{Code, Status, body::Body};

use super::{buffer::Buffer, head::Format};
use crate::{
    failure::Failure,
    rpc::codec::{Reply, holding},
};

pub(super) fn json(text: Buffer) -> Response<Body> {
    // The text stays paid for until the front, which charges for every frame, takes it.
    response(Format::Json, text.len(), std::iter::once_with(|| text.into_unpaid().into()))
}

pub(super) fn proto(reply: Reply) -> Response<Body> {
    let (len, Reply { pieces, charge }) = (reply.len(), reply);
    response(Format::Proto, len, pieces.into_iter()).map(|body| holding(body, charge))
}

fn response(
    format: Format,
    len: usize,
    pieces: impl Iterator<Item = Bytes> + Send + 'static,
) -> Response<Body> {
    let frames = pieces.map(|piece| Ok::<_, Infallible>(Frame::data(piece)));
    let mut response =
        Response::new(Body::new(StreamBody::new(futures_util::stream::iter(frames))));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(format.content_type()));
    response.headers_mut().insert(CONTENT_LENGTH, len.into());
    response
}

/// Why a request has no reply.
pub(in crate::rpc) struct Refusal {
    status: Status,
    http_status: StatusCode,
}

impl Refusal {
    /// For a request that is not Connect at all, where HTTP has a status of its own.
    pub(super) fn unsupported(http_status: StatusCode, message: String) -> Self {
        Self { status: Status::unimplemented(message), http_status }
    }

    pub(in crate::rpc) fn into_response(self, descriptors: &DescriptorPool) -> Response<Body> {
        let Self { status, http_status } = self;
        let details = tonic_types::pb::Status::decode(status.details()).unwrap_or_default().details;
        let error = json!({
            "code": translate(status.code()).0,
            "message": status.message(),
            "details": Value::from_iter(details.iter().map(|it| detail(it, descriptors))),
        });
        let text = Bytes::from(format!("{error}\n"));
        let mut response = response(Format::Json, text.len(), std::iter::once(text));
        *response.status_mut() = http_status;

        let headers = response.headers_mut();
        headers.extend(status.metadata().clone().into_headers());
        let pushback = headers.get("grpc-retry-pushback-ms");
        if let Some(millis) = pushback.and_then(|it| it.to_str().ok()?.parse::<u32>().ok()) {
            headers.insert(RETRY_AFTER, millis.div_ceil(1000).into());
        }
        if http_status == StatusCode::UNAUTHORIZED {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        if http_status == StatusCode::METHOD_NOT_ALLOWED {
            headers.insert(ALLOW, HeaderValue::from_static("POST"));
        }
        response
    }
}

impl From<Status> for Refusal {
    fn from(status: Status) -> Self {
        let http_status = translate(status.code()).1.try_into().expect("it has three digits");
        Self { status, http_status }
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Status::from(failure).into()
    }
}

/// `debug` repeats the value as JSON, for callers that have no protobuf.
fn detail(detail: &prost_types::Any, descriptors: &DescriptorPool) -> Value {
    let name = detail.type_url.rsplit('/').next().unwrap_or_default();
    let message = descriptors.get_message_by_name(name);
    json!({
        "type": name,
        "value": BASE64_STANDARD_NO_PAD.encode(&detail.value),
        "debug": message.and_then(|message| DynamicMessage::decode(message, &*detail.value).ok()),
    })
}

/// Connect's name for a code, and its HTTP status.
fn translate(code: Code) -> (&'static str, u16) {
    match code {
        Code::Cancelled => ("canceled", 499),
        Code::Unknown | Code::Ok => ("unknown", 500),
        Code::InvalidArgument => ("invalid_argument", 400),
        Code::DeadlineExceeded => ("deadline_exceeded", 504),
        Code::NotFound => ("not_found", 404),
        Code::AlreadyExists => ("already_exists", 409),
        Code::PermissionDenied => ("permission_denied", 403),
        Code::ResourceExhausted => ("resource_exhausted", 429),
        Code::FailedPrecondition => ("failed_precondition", 400),
        Code::Aborted => ("aborted", 409),
        Code::OutOfRange => ("out_of_range", 400),
        Code::Unimplemented => ("unimplemented", 501),
        Code::Internal => ("internal", 500),
        Code::Unavailable => ("unavailable", 503),
        Code::DataLoss => ("data_loss", 500),
        Code::Unauthenticated => ("unauthenticated", 401),
    }
}
