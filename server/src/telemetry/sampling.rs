//! Which calls are traced. The SDK's reading of `OTEL_TRACES_SAMPLER` is not used, because by
//! default, and after any mistake, it traces every one of a million jobs a second.

use opentelemetry::trace::{SpanKind, TraceId};
use opentelemetry_sdk::trace::{Sampler, SamplingDecision, ShouldSample};

use super::{bad_variable, traceparent::Parent, variable};
use crate::StartError;

const SAMPLER: &str = "OTEL_TRACES_SAMPLER";
const RATIO: &str = "OTEL_TRACES_SAMPLER_ARG";

pub(super) struct Sampling {
    follows_parent: bool,
    /// The part of the other calls that is traced.
    ratio: f64,
}

impl Sampling {
    pub(super) fn from_variables() -> Result<Self, StartError> {
        let name =
            variable(SAMPLER).map_or("parentbased_always_off".into(), |it| it.to_lowercase());
        let own = name.strip_prefix("parentbased_");
        let ratio = match (own.unwrap_or(&name), variable(RATIO)) {
            ("always_off", _) => 0.0,
            ("always_on", _) | ("traceidratio", None) => 1.0,
            ("traceidratio", Some(text)) => (text.parse().ok())
                .filter(|ratio| (0.0..=1.0).contains(ratio))
                .ok_or_else(|| bad_variable(RATIO, &text, "a number from 0 to 1"))?,
            _ => {
                let known = "always_on, always_off or traceidratio, with or without parentbased_";
                return Err(bad_variable(SAMPLER, &name, known));
            }
        };
        Ok(Self { follows_parent: own.is_some(), ratio })
    }

    /// The trace that a call belongs to, if it is sampled.
    pub(super) fn choose(&self, parent: Option<Parent>) -> Option<TraceId> {
        let trace = match parent {
            Some(parent) if self.follows_parent => return parent.sampled.then_some(parent.trace),
            _ if self.ratio == 0.0 => return None,
            Some(parent) => parent.trace,
            None => fastrand::u128(1..).into(),
        };
        let sampler = Sampler::TraceIdRatioBased(self.ratio);
        let verdict = sampler.should_sample(None, trace, "", &SpanKind::Server, &[], &[]);
        (verdict.decision == SamplingDecision::RecordAndSample).then_some(trace)
    }
}
