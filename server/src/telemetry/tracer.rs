//! Begins the traces of sampled calls, and queues their spans for export.

use std::{sync::Arc, time::Duration};

use opentelemetry::InstrumentationScope;
use opentelemetry_sdk::{
    Resource,
    trace::{BatchConfigBuilder, BatchSpanProcessor, SpanExporter, SpanProcessor},
};
use parking_lot::Mutex;

use super::{Trace, sampling::Sampling, traceparent::Parent, variable};
use crate::{
    clock::{Moment, SECOND},
    throttle::Throttle,
};

/// Callers decide what is sampled, but not how much of the I/O threads' time that takes.
const MAX_TRACES_PER_SECOND: u32 = 1000;

/// Holds the spans of a second's traces, even if they all come at once.
const QUEUED_SPANS: usize = 4096;

/// By default it traces nothing.
#[derive(Clone, Default)]
pub(crate) struct Tracer(Option<Arc<Pipeline>>);

pub(super) struct Pipeline {
    pub processor: BatchSpanProcessor,
    pub scope: InstrumentationScope,
    sampling: Sampling,
    allowance: Mutex<Allowance>,
    warnings: Throttle,
}

#[derive(Default)]
struct Allowance {
    until: Moment,
    left: u32,
    refused: u64,
}

impl Tracer {
    pub(super) fn new(
        exporter: impl SpanExporter + 'static,
        sampling: Sampling,
        resource: &Resource,
    ) -> Self {
        let mut config = BatchConfigBuilder::default();
        if variable("OTEL_BSP_MAX_QUEUE_SIZE").is_none() {
            config = config.with_max_queue_size(QUEUED_SPANS);
        }
        let mut processor = BatchSpanProcessor::new(exporter, config.build());
        processor.set_resource(resource);
        let scope = InstrumentationScope::builder("actorpool");
        Self(Some(Arc::new(Pipeline {
            processor,
            scope: scope.with_version(env!("CARGO_PKG_VERSION")).build(),
            sampling,
            allowance: Mutex::default(),
            warnings: Throttle::every(Duration::from_mins(1)),
        })))
    }

    /// The trace of a call. `traceparent` is asked only if there is a collector.
    #[inline]
    pub(crate) fn begin<'a>(
        &self,
        name: &str,
        arrived: Moment,
        traceparent: impl FnOnce() -> &'a [u8],
    ) -> Trace {
        let Some(pipeline) = &self.0 else { return Trace::default() };
        pipeline.begin(name, arrived, traceparent()).unwrap_or_default()
    }

    pub(super) fn shut_down(&self, patience: Duration) {
        // The caller reports a timeout, so this one must come later.
        let _ = self.0.as_ref().map(|it| it.processor.shutdown_with_timeout(2 * patience));
    }
}

impl Pipeline {
    fn begin(self: &Arc<Self>, name: &str, arrived: Moment, traceparent: &[u8]) -> Option<Trace> {
        let parent = Parent::parse(traceparent);
        let id = self.sampling.choose(parent).filter(|_| self.has_room(arrived))?;
        Some(Trace::new(self.clone(), name, id, parent.map(|parent| parent.span), arrived))
    }

    fn has_room(&self, now: Moment) -> bool {
        let mut allowance = self.allowance.lock();
        if now >= allowance.until {
            (allowance.until, allowance.left) = (now + SECOND, MAX_TRACES_PER_SECOND);
        }
        if allowance.left > 0 {
            allowance.left -= 1;
            return true;
        }
        allowance.refused += 1;
        let refused = allowance.refused;
        drop(allowance);
        // The throttle reads the clock, which is too slow to do for every job.
        if refused % 256 == 1 && self.warnings.pass().is_some() {
            tracing::warn!(
                untraced_so_far = refused,
                "more than {MAX_TRACES_PER_SECOND} calls a second are sampled, and the rest get \
                 no spans; sample fewer"
            );
        }
        false
    }
}
