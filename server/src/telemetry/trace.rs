//! The trace of one call. Its spans are made when the call has ended, on the I/O thread, from
//! times that are kept for every call. So a traced job costs the pool nothing.

use std::{
    borrow::Cow,
    sync::Arc,
    time::{Duration, SystemTime},
};

use opentelemetry::{
    KeyValue, Value,
    trace::{SpanContext, SpanId, SpanKind, Status, TraceFlags, TraceId, TraceState},
};
use opentelemetry_sdk::trace::{SpanData, SpanProcessor};
use parking_lot::Mutex;
use tonic_types::StatusExt;

use super::tracer::Pipeline;
use crate::{
    clock::{MICROSECOND, Moment, Nanos},
    failure::Failure,
    jobs::Times,
};

const OK: &str = "OK";

/// One word, whose methods do nothing unless the call is sampled. A trace that is dropped without
/// an outcome is that of a cancelled call.
#[derive(Clone, Default)]
pub(crate) struct Trace(Option<Arc<Unfinished>>);

struct Unfinished(Mutex<Option<Record>>);

struct Record {
    pipeline: Arc<Pipeline>,
    name: String,
    id: TraceId,
    parent: Option<SpanId>,
    arrived: Moment,
    attributes: Vec<KeyValue>,
    /// For a call that has work: how long that waited, if it has started.
    waited: Option<Box<dyn Fn() -> Option<Nanos> + Send>>,
    /// For work that has succeeded.
    times: Option<Times>,
}

impl Trace {
    pub(super) fn new(
        pipeline: Arc<Pipeline>,
        name: &str,
        id: TraceId,
        parent: Option<SpanId>,
        arrived: Moment,
    ) -> Self {
        let (name, attributes) = (name.into(), Vec::with_capacity(8));
        let record =
            Record { pipeline, name, id, parent, arrived, attributes, waited: None, times: None };
        Self(Some(Arc::new(Unfinished(Mutex::new(Some(record))))))
    }

    #[inline]
    fn change(&self, change: impl FnOnce(&mut Record)) {
        if let Some(unfinished) = &self.0 {
            unfinished.0.lock().as_mut().map(change);
        }
    }

    /// Adds an attribute to the call's span. It must be no part of a payload.
    #[inline]
    pub(crate) fn note<V: Into<Value>>(&self, key: &'static str, value: impl FnOnce() -> V) {
        self.change(|record| record.attributes.push(KeyValue::new(key, value())));
    }

    /// The call has `work`, of which `waited` tells when it started, however the call ends.
    #[inline]
    pub(crate) fn follow<W: Send + Sync + 'static>(
        &self,
        work: &Arc<W>,
        waited: fn(&W) -> Option<Nanos>,
    ) {
        self.change(|record| {
            let work = work.clone();
            record.waited = Some(Box::new(move || waited(&work)));
        });
    }

    /// The call's work has succeeded.
    #[inline]
    pub(crate) fn ran(&self, times: Option<Times>) {
        self.change(|record| record.times = times);
    }

    #[inline]
    pub(crate) fn end(&self, failure: Option<&Failure>) {
        if let Some(unfinished) = &self.0 {
            unfinished.end(failure.map_or(OK, |failure| failure.reason().name));
        }
    }

    /// The status's message may quote an input, so only its reason is kept.
    #[inline]
    pub(crate) fn end_with_status<'a>(&self, status: impl FnOnce() -> Option<&'a tonic::Status>) {
        let Some(unfinished) = &self.0 else { return };
        let reason = status().map(|status| match status.get_details_error_info() {
            Some(info) => info.reason,
            None => format!("{:?}", status.code()).to_uppercase(),
        });
        unfinished.end(reason.as_deref().unwrap_or(OK));
    }
}

impl Unfinished {
    #[cold]
    fn end(&self, outcome: &str) {
        if let Some(record) = self.0.lock().take() {
            record.export(outcome);
        }
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        self.end(Failure::Cancelled.reason().name);
    }
}

impl Record {
    fn export(self, outcome: &str) {
        let Self { pipeline, name, id, parent, arrived, mut attributes, waited, times } = self;
        let (now, wall_clock) = (Moment::now(), SystemTime::now());
        let span = |name: Cow<'static, str>, start: Moment, end: Moment, parent_span_id| SpanData {
            span_context: SpanContext::new(
                id,
                fastrand::u64(1..).into(),
                TraceFlags::SAMPLED,
                false,
                TraceState::NONE,
            ),
            parent_span_id,
            parent_span_is_remote: false,
            span_kind: SpanKind::Internal,
            name,
            start_time: wall_clock - Duration::from_nanos(now - start),
            end_time: wall_clock - Duration::from_nanos(now - end.max(start)),
            attributes: Vec::new(),
            dropped_attributes_count: 0,
            events: Default::default(),
            links: Default::default(),
            status: Status::Unset,
            instrumentation_scope: pipeline.scope.clone(),
        };

        attributes.push(KeyValue::new("actorpool.outcome", outcome.to_owned()));
        let is_fault = crate::failure::is_fault(outcome);
        let call = SpanData {
            parent_span_is_remote: parent.is_some(),
            span_kind: SpanKind::Server,
            attributes,
            status: if is_fault { Status::error(outcome.to_owned()) } else { Status::Unset },
            ..span(name.into(), arrived, now, parent.unwrap_or(SpanId::INVALID))
        };
        let call_id = call.span_context.span_id();
        pipeline.processor.on_end(call);

        let Some(waited) = waited else { return };
        // A partial batch succeeds even if it never starts.
        let began = waited().map(|waited| arrived + times.map_or(waited, |times| times.queued));
        pipeline.processor.on_end(span("queue".into(), arrived, began.unwrap_or(now), call_id));
        if let Some(began) = began {
            let mut run = span("run".into(), began, times.map_or(now, |it| it.ended), call_id);
            let micros = times.map(|times| (times.ran / MICROSECOND) as i64);
            run.attributes.extend(micros.map(|it| KeyValue::new("actorpool.run_micros", it)));
            pipeline.processor.on_end(run);
        }
    }
}
