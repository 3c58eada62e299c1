//! The W3C `traceparent`. The SDK's parser allocates, which a job that is not sampled cannot afford.

use opentelemetry::trace::{SpanId, TraceId};

/// The caller's span.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Parent {
    pub trace: TraceId,
    pub span: SpanId,
    pub sampled: bool,
}

impl Parent {
    pub(super) fn parse(text: &[u8]) -> Option<Self> {
        let mut fields = text.split(|&byte| byte == b'-');
        let mut hex = |digits| {
            let field = fields.next().filter(|field| field.len() == digits)?;
            field.iter().try_fold(0_u128, |number, &digit| match digit {
                b'0'..=b'9' => Some(number << 4 | u128::from(digit - b'0')),
                b'a'..=b'f' => Some(number << 4 | u128::from(digit - b'a' + 10)),
                _ => None,
            })
        };
        let (version, trace, span, flags) = (hex(2)?, hex(32)?, hex(16)?, hex(2)?);
        // Only a later version may have more fields.
        let is_complete = version > 0 || fields.next().is_none();
        (is_complete && version != 0xff && trace != 0 && span != 0).then(|| Self {
            trace: trace.into(),
            span: (span as u64).into(),
            sampled: flags & 1 == 1,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const IDS: &str = "0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331";

    fn parse(text: &str) -> Option<Parent> {
        Parent::parse(text.replace("IDS", IDS).as_bytes())
    }

    #[test]
    fn ids_and_the_sampled_flag_are_read_whatever_the_version() {
        let (trace, span) = (0x0af7651916cd43dd8448eb211c80319c.into(), 0xb7ad6b7169203331.into());
        for (text, sampled) in [("00-IDS-01", true), ("00-IDS-02", false), ("07-IDS-03-x", true)] {
            assert_eq!(parse(text), Some(Parent { trace, span, sampled }), "{text}");
        }
    }

    #[test]
    fn whatever_breaks_the_format_is_no_parent() {
        let upper = format!("00-{}-01", IDS.to_uppercase());
        let [no_trace, no_span] =
            [(0, 1), (1, 0)].map(|(trace, span)| format!("00-{trace:032x}-{span:016x}-01"));
        let short = ["", "00-IDS", "00-IDS-1", "00-IDS-+1", "00-IDS-01-", "ff-IDS-01", "é-IDS-01"];
        for text in short.into_iter().chain([&*upper, &no_trace, &no_span]) {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
