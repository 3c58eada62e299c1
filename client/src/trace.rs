use std::sync::Arc;

use crate::Deadline;

/// Today's are 55 bytes long, and later versions may add to that.
const MAX_BYTES: usize = 128;

/// The W3C trace context that a handle's calls carry, if any. The server judges its format.
#[derive(Clone, Default)]
pub(crate) struct Traceparent(Option<Arc<str>>);

impl Traceparent {
    /// What a header cannot carry is dropped, for tracing must never fail a call.
    pub(crate) fn new(text: &str) -> Self {
        let fits = (1..=MAX_BYTES).contains(&text.len());
        Self((fits && text.bytes().all(|byte| byte.is_ascii_graphic())).then(|| text.into()))
    }

    /// As the field of a stream's job.
    pub(crate) fn field(&self) -> String {
        self.0.as_deref().unwrap_or_default().into()
    }

    pub(crate) fn request<M>(&self, message: M, deadline: Deadline) -> tonic::Request<M> {
        let mut request = deadline.request(message);
        if let Some(value) = self.0.as_ref().and_then(|text| text.parse().ok()) {
            request.metadata_mut().insert("traceparent", value);
        }
        request
    }
}
