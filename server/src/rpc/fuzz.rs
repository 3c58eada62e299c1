//! Fuzzes what reads a request. prost is the oracle for messages.

use actorpool_fuzz::{Choices, check};
use actorpool_proto::v1::{
    DispatchRequest, DispatchStreamRequest, ForkJoinRequest, ShareContextRequest, StreamJob,
};
use bytes::Bytes;
use futures_util::FutureExt;
use http::{HeaderMap, HeaderValue};
use prost::{DecodeError, Message, encoding::encode_varint};

use super::{
    envelope::Envelope,
    stream::commands::{Command, Commands},
    timeout,
};
use crate::failure::Failure;

/// Fields in any order and number. Those in `varints` mostly are that, and the rest mostly bytes.
fn fields(choices: &mut Choices, varints: &[u32], content: fn(&mut Choices) -> Vec<u8>) -> Vec<u8> {
    let fields = choices.list(8, |choices| {
        let number = choices.number(8).saturating_add(1);
        let usual = if varints.contains(&number) { 0 } else { 2 };
        let wire_type = if choices.one_in(24) { choices.below(8) } else { usual };
        let mut field = Vec::new();
        encode_varint((number << 3 | wire_type).into(), &mut field);
        match wire_type {
            0 => encode_varint(choices.extreme(), &mut field),
            1 => field.extend([1; 8]),
            2 => {
                let content = content(choices);
                encode_varint(content.len() as u64, &mut field);
                field.extend(content);
            }
            5 => field.extend([5; 4]),
            _ => {}
        }
        field
    });
    choices.damage(fields.concat(), 5)
}

fn text(choices: &mut Choices) -> Vec<u8> {
    vec![choices.byte() % 130; choices.pick(&[0, 1, 2, 5, 127, 128])]
}

/// Where both read the request they agree. prost alone minds UTF-8, and we have a few more rules.
fn agree<M: Message + PartialEq + std::fmt::Debug>(
    ours: Result<M, Failure>,
    prosts: Result<M, DecodeError>,
) -> bool {
    const OUR_RULES: [&str; 3] = ["holds a group", "more than 256 fields", "give `context`, or"];
    match (&ours, prosts) {
        (Ok(ours), Ok(prosts)) => assert_eq!(*ours, prosts),
        (Ok(_), Err(error)) => assert!(error.to_string().contains("UTF-8"), "{error}"),
        (Err(failure), Ok(_)) => {
            assert!(OUR_RULES.iter().any(|rule| failure.message().contains(rule)), "{failure}");
        }
        (Err(failure), Err(_)) => assert_eq!(failure.reason().name, "BAD_INPUT"),
    }
    ours.is_ok()
}

fn string(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

fn dispatch(choices: &mut Choices) -> bool {
    let bytes = Bytes::from(fields(choices, &[], text));
    let ours = Envelope::dispatch(bytes.clone()).map(|it| DispatchRequest {
        worker: string(it.worker()),
        input: bytes.slice(it.input.clone()),
        context_id: string(it.context_id()),
        context: it.inline_context(),
    });
    agree(ours, DispatchRequest::decode(bytes))
}

fn share_context(choices: &mut Choices) -> bool {
    let bytes = Bytes::from(fields(choices, &[], text));
    let ours = Envelope::share_context(bytes.clone()).map(|it| ShareContextRequest {
        worker: string(it.worker()),
        context: it.inline_context().unwrap_or_default(),
        base_id: string(it.context_id()),
        patch: bytes.slice(it.input),
    });
    agree(ours, ShareContextRequest::decode(bytes))
}

fn fork_join(choices: &mut Choices) -> bool {
    let [before, after] = [(); 2].map(|()| fields(choices, &[5, 6, 7], text));
    // Enough to cross a step of the scan, once in a while.
    let run = if choices.one_in(250) { 32_760 + choices.below(16) } else { choices.below(4) };
    let bytes = Bytes::from([before, [2 << 3 | 2, 0].repeat(run as usize), after].concat());
    let max_items = choices.pick(&[1_000_000, 32_768, 40_000, 3]);

    let mut scan = Box::pin(Envelope::fork_join(bytes.clone(), max_items));
    let ours = std::iter::repeat_with(|| scan.as_mut().now_or_never()).flatten().next().unwrap();
    let prosts = ForkJoinRequest::decode(bytes.clone());
    if let (Ok(ours), Ok(prosts)) = (&ours, &prosts) {
        assert_eq!(ours.check_item_count().is_ok(), prosts.items.len() <= max_items);
    }
    if let Some(ours) = ours.as_ref().ok().filter(|ours| ours.check_item_count().is_err()) {
        assert_eq!(ours.items.len(), max_items + 1);
        return false;
    }
    let ours = ours.map(|it| ForkJoinRequest {
        worker: string(it.worker()),
        items: it.items.iter().map(|it| bytes.slice(it.start as usize..it.end as usize)).collect(),
        context_id: string(it.context_id()),
        context: it.inline_context(),
        chunk_size: it.chunk_size,
        allow_partial: it.allow_partial,
        work_percent: it.work_percent,
    });
    agree(ours, prosts)
}

#[test]
fn fuzz_envelopes() {
    check(5000, |choices| choices.pick(&[fork_join, dispatch, share_context])(choices));
}

#[test]
fn fuzz_stream() {
    check(5000, |choices| {
        let job_or_ids = |choices: &mut Choices| fields(choices, &[1, 5, 6], text);
        let varints = choices.pick(&[&[2][..], &[]]);
        let bytes = Bytes::from(fields(choices, varints, job_or_ids));
        agree(commands(&bytes), DispatchStreamRequest::decode(bytes))
    });
}

fn commands(bytes: &Bytes) -> Result<DispatchStreamRequest, Failure> {
    let (mut commands, mut request) =
        (Commands::new(bytes.clone()), DispatchStreamRequest::default());
    // Each of two passes takes at least a byte with each command.
    for _ in 0..2 * bytes.len() + 2 {
        match commands.next()? {
            None => return Ok(request),
            Some(Command::Nothing) => {}
            Some(Command::Cancel(id)) => request.cancel.push(id),
            Some(Command::Start(job)) => {
                assert!(request.cancel.is_empty(), "a job comes after a cancellation");
                request.jobs.push(StreamJob {
                    id: job.id,
                    worker: string(&bytes[job.worker]),
                    input: bytes.slice(job.input),
                    context_id: string(&bytes[job.context_id]),
                    timeout_micros: job.timeout_micros,
                    key: job.key,
                    traceparent: string(&bytes[job.traceparent]),
                });
            }
        }
    }
    panic!("the commands do not end");
}

#[test]
fn fuzz_timeout() {
    const UNITS: [(char, u64); 6] = [
        ('n', 1),
        ('u', 1_000),
        ('m', 1_000_000),
        ('S', 1_000_000_000),
        ('M', 60_000_000_000),
        ('H', 3_600_000_000_000),
    ];
    check(5000, |choices| {
        let (count, width) =
            (choices.word() >> (32 + choices.below(32)), choices.below(10) as usize);
        let text = format!("{count:0width$}{}", choices.pick(&UNITS).0);
        let Ok(value) = HeaderValue::from_bytes(&choices.damage(text, 3)) else { return false };

        let text = string(value.as_bytes());
        let expected = UNITS.iter().find_map(|&(unit, nanos)| {
            let digits = text.strip_suffix(unit).filter(|it| it.len() <= 8 && !it.contains('+'))?;
            Some(digits.parse::<u64>().ok()?.saturating_mul(nanos))
        });
        let headers = HeaderMap::from_iter([("grpc-timeout".parse().unwrap(), value)]);
        assert_eq!(timeout::of(&headers).ok().flatten(), expected, "{text}");
        expected.is_some()
    });
}
