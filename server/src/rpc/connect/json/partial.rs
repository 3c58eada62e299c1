//! The reply of a partial batch. Its results may cost more to write than they did to compute, so
//! writing too stops in time and keeps what it has.

use actorpool_proto::v1::{FailedRange, ForkJoinResponse};
use bytes::Bytes;
use prost::Message;

use super::{
    Buffer, Checkpoint, Output,
    schema::{Field, Form, Schema},
    write::{Record, records, unwritable, write},
};
use crate::failure::{Failure, Stage};

const RESULTS: u32 = 1;

/// As [`write()`], but the results that are left when `is_late` become a range of failures.
pub(in crate::rpc::connect) fn write_partial(
    schema: &Schema,
    pieces: &[Bytes],
    text: Buffer,
    checkpoint: Checkpoint,
    is_late: impl Fn() -> bool,
) -> Result<Buffer, Failure> {
    let &[Field { number: RESULTS, form: Form::Message(result), .. }, ..] = schema.root() else {
        // Plain bytes cost next to nothing to write.
        return write(schema, pieces, text, checkpoint);
    };
    let (mut output, mut rest) = (Output::new(text, checkpoint), ForkJoinResponse::default());
    let (mut written, mut unwritten) = (0, 0);
    output.put(b"{")?;
    for record in pieces.iter().flat_map(|piece| records(piece)) {
        let (number, Record { whole, content }) = record?;
        if number != RESULTS {
            rest.merge(whole).map_err(unwritable)?;
            continue;
        }
        if written + unwritten == 0 {
            output.put(b"\"results\":[")?;
        }
        if unwritten > 0 || (!content.is_empty() && is_late()) {
            unwritten += 1;
            output.put(b"{},")?;
        } else {
            written += 1;
            output.message(schema, schema.fields(result), &[content], 1)?;
            output.put(b",")?;
        }
    }
    if written + unwritten > 0 {
        output.close(b"]")?;
        output.put(b",")?;
    }

    if unwritten > 0 {
        rest.failures.retain(|range| range.first < written);
        let failure = Failure::DeadlinePassed(Stage::WritingJson);
        let (code, reason) = (failure.reason().code.into(), failure.reason().name.into());
        let (first, count, message) = (written, unwritten, failure.message());
        rest.failures.push(FailedRange { first, count, code, reason, message });
    }
    let rest = rest.encode_to_vec();
    for field in schema.root() {
        output.field(schema, field, &[&rest], 0)?;
    }
    output.close(b"}\n")?;
    output.buffer.shrink_to_fit();
    Ok(output.buffer)
}
