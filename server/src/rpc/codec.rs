//! Messages cross tonic as bytes. Requests are read in place by [`super::envelope`], and replies
//! arrive encoded from the pool's threads.

use std::{convert::Infallible, sync::Arc};

use bytes::{Buf, BufMut, Bytes};
use http::{HeaderMap, HeaderValue};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use tonic::{
    Response, Status,
    body::Body,
    codec::{BufferSettings, Codec, DecodeBuf, Decoder, EncodeBuf, Encoder},
};

use crate::memory::Charge;

/// tonic copies a reply into one buffer. For a larger one that would stall the I/O thread.
const MAX_COPIED_BYTES: usize = 128 << 10;

/// An encoded message, in pieces.
#[derive(Clone, Default)]
pub(crate) struct Reply {
    /// Each holds whole fields.
    pub(super) pieces: Vec<Bytes>,
    /// Covers the pieces until they have been handed to HTTP/2.
    pub(super) charge: Option<Arc<Charge>>,
}

impl Reply {
    /// The encoded fields in `pieces`, followed by those of `rest`.
    pub(super) fn new(
        pieces: impl IntoIterator<Item = Vec<u8>>,
        rest: &impl prost::Message,
        charge: Option<Arc<Charge>>,
    ) -> Self {
        let mut pieces: Vec<_> = pieces.into_iter().collect();
        match pieces.last_mut() {
            Some(last) if last.len() < MAX_COPIED_BYTES => rest.encode_raw(last),
            _ => pieces.push(rest.encode_to_vec()),
        }
        Self { pieces: pieces.into_iter().map(Bytes::from).collect(), charge }
    }

    pub(super) fn of(message: &impl prost::Message) -> Self {
        Self::new([], message, None)
    }

    pub(super) fn len(&self) -> usize {
        self.pieces.iter().map(Bytes::len).sum()
    }

    /// A large reply travels beside an empty one, and [`Self::take_over`] puts it in its place.
    pub(super) fn into_unary_response(self) -> Response<Self> {
        if self.len() <= MAX_COPIED_BYTES {
            return Response::new(self);
        }
        let mut response = Response::new(Self::default());
        response.extensions_mut().insert(self);
        response
    }

    /// Undoes [`Self::into_unary_response`].
    pub(super) fn of_response(mut response: Response<Self>) -> Self {
        response.extensions_mut().remove().unwrap_or_else(|| response.into_inner())
    }

    pub(super) fn take_over(response: &mut http::Response<Body>) {
        let Some(reply) = response.extensions_mut().remove::<Self>() else { return };
        let mut prefix = vec![0];
        prefix.put_u32(reply.len() as u32);
        let ok = HeaderMap::from_iter([(Status::GRPC_STATUS, HeaderValue::from_static("0"))]);
        let Self { pieces, charge } = reply;
        let frames = ([prefix.into()].into_iter().chain(pieces).map(Frame::data))
            .chain([Frame::trailers(ok)])
            .map(Ok::<_, Infallible>);
        *response.body_mut() =
            holding(Body::new(StreamBody::new(futures_util::stream::iter(frames))), charge);
    }
}

/// The same body, which keeps `guard` alive for as long as it lives.
pub(super) fn holding(body: Body, guard: impl Send + 'static) -> Body {
    Body::new(body.map_frame(move |frame| {
        let _owned_by_the_closure = &guard;
        frame
    }))
}

#[derive(Default)]
pub(crate) struct EncodedCodec {}

/// tonic's 8 KiB each way is most of a small call's memory. The buffers grow when they must.
fn small_buffers() -> BufferSettings {
    BufferSettings::new(128, 32 << 10)
}

impl Codec for EncodedCodec {
    type Encode = Reply;
    type Decode = Bytes;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self {}
    }

    fn decoder(&mut self) -> Self {
        Self {}
    }
}

impl Encoder for EncodedCodec {
    type Item = Reply;
    type Error = Status;

    fn encode(&mut self, reply: Reply, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.reserve(reply.len());
        reply.pieces.iter().for_each(|piece| buffer.put_slice(piece));
        Ok(())
    }

    fn buffer_settings(&self) -> BufferSettings {
        small_buffers()
    }
}

impl Decoder for EncodedCodec {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining())))
    }

    fn buffer_settings(&self) -> BufferSettings {
        small_buffers()
    }
}
