//! The reply of a partial batch. Its results may cost more to write than they did to compute, so
//! writing too stops in time and keeps what it has.

use actorpool_codec::{
    json::{self, Defaults, Error, Host, MessageId, Schema, Writer},
    wire::{Fields, Record, Value, records},
};
use actorpool_proto::v1::{FailedRange, ForkJoinResponse};
use prost::Message;

use crate::failure::{Failure, Stage};

const ALLOW_PARTIAL: u32 = 6;
const RESULTS: u32 = 1;

pub(super) fn is_allowed_by(request: &[u8]) -> bool {
    let fields = Fields::new(request, 0..request.len()).flatten();
    let last = fields.filter(|(number, _)| *number == ALLOW_PARTIAL).last();
    matches!(last, Some((_, Value::Varint(1..))))
}

/// As [`json::write`], but the results that are left when `is_late` become a range of failures.
pub(super) fn write(
    schema: &Schema,
    pieces: &[&[u8]],
    host: &mut dyn Host,
    is_late: impl Fn() -> bool,
) -> Result<Vec<u8>, Error> {
    const OUR_OWN: &str = "the server has encoded this reply";
    let Some(result) = schema.message_in(RESULTS) else {
        // Plain bytes cost next to nothing to write.
        return json::write(schema, pieces, Defaults::LeftOut, host);
    };
    let mut writer = Writer::new(schema, Defaults::LeftOut, host);
    let (mut rest, mut written, mut unwritten) = (ForkJoinResponse::default(), 0, 0);
    writer.text(b"{")?;
    for record in pieces.iter().flat_map(|piece| records(piece)) {
        let Record { number, whole, content } = record.expect(OUR_OWN);
        if number != RESULTS {
            rest.merge(whole).expect(OUR_OWN);
            continue;
        }
        if written + unwritten == 0 {
            writer.text(b"\"results\":[")?;
        }
        if unwritten > 0 || (!content.is_empty() && is_late()) {
            unwritten += 1;
            writer.text(b"{},")?;
        } else {
            written += 1;
            writer.message(result, &[content])?;
            writer.text(b",")?;
        }
    }
    if written + unwritten > 0 {
        writer.close(b"],")?;
    }

    if unwritten > 0 {
        rest.failures.retain(|range| range.first < written);
        let failure = Failure::DeadlinePassed(Stage::WritingJson);
        let (code, reason) = (failure.reason().code.into(), failure.reason().name.into());
        let (first, count, message) = (written, unwritten, failure.message());
        rest.failures.push(FailedRange { first, count, code, reason, message });
    }
    writer.members(MessageId::ROOT, &[&rest.encode_to_vec()])?;
    writer.close(b"}\n")?;
    Ok(writer.finish())
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use actorpool_codec::json::Unlimited;
    use serde_json::{Value, json};

    use super::*;

    const PROTO: &str = r#"
        syntax = "proto3";
        message Said { string words = 1; }
        message Range { uint32 first = 1; uint32 count = 2; int32 code = 3; string reason = 4; }
        message Reply { repeated Said results = 1; repeated Range failures = 2; uint64 queue_micros = 3; }
    "#;

    #[test]
    fn a_partial_batch_keeps_the_results_that_were_written_in_time() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("reply.proto"), PROTO).unwrap();
        let mut compiler = protox::Compiler::new([folder.path()]).unwrap();
        let types = compiler.open_file("reply.proto").unwrap().descriptor_pool();
        let schema = Schema::new(&types.get_message_by_name("Reply").unwrap());

        let failed = |first| json!({"first": first, "count": 1, "reason": "BAD_INPUT"});
        let whole = json!({
            "results": [{"words": "a"}, {}, {"words": "b"}, {}, {"words": "c"}],
            "failures": [failed(1), failed(3)],
            "queueMicros": "7",
        });
        let wire = json::read(&schema, whole.to_string().as_bytes(), 5, &mut Unlimited).unwrap();
        let written = |late| {
            let looks = Cell::new(0);
            let is_late = || looks.replace(looks.get() + 1) >= late;
            let text = write(&schema, &[&wire], &mut Unlimited, is_late);
            serde_json::from_slice::<Value>(&text.unwrap()).unwrap()
        };
        assert_eq!(written(3), whole);

        let cut = written(1);
        assert_eq!(cut["results"], json!([{"words": "a"}, {}, {}, {}, {}]));
        let [kept, late] = &cut["failures"].as_array().unwrap()[..] else { panic!("{cut}") };
        assert_eq!(kept, &failed(1));
        assert_eq!(
            json!([late["first"], late["count"], late["reason"]]),
            json!([2, 3, "DEADLINE_PASSED"])
        );
    }
}
