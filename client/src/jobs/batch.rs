//! Cuts a batch into calls, and puts their results together again.

use std::{
    ops::Range,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use actorpool_proto::v1::{FailedRange, ForkJoinRequest, ForkJoinResponse};
use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, future::BoxFuture};
use tokio::time::Instant;

use super::worker::Binding;
use crate::{Deadline, Error, Payload, Result, fleet::Link};

/// Less work than this is not worth a call of its own.
const MIN_PART_NANOS: u64 = 250_000;

/// Larger calls gain nothing, and hold memory on the server while they arrive.
const MAX_PART_BYTES: usize = 8 << 20;

/// Room for the fields beside the items.
const REQUEST_BYTES: usize = 256;

/// An item's key and length.
const ITEM_BYTES: usize = 6;

/// One runs while the next arrives.
const CALLS_PER_SHARE: usize = 2;

type Results = Vec<Result<Bytes>>;

pub(super) struct Batch {
    binding: Binding,
    /// Every item, one after another.
    bytes: Bytes,
    /// Where each item starts, and last where they end.
    offsets: Vec<usize>,
    partial: bool,
    deadline: Deadline,
    /// The time that a partial batch leaves for its answers to arrive.
    margin: Duration,
}

impl Batch {
    pub(super) fn new(
        binding: Binding,
        items: &[impl Payload],
        partial: bool,
        deadline: Deadline,
    ) -> Self {
        let (mut bytes, mut offsets) = (Vec::new(), vec![0]);
        offsets.extend(items.iter().map(|item| {
            item.append_to(&mut bytes);
            bytes.len()
        }));
        let margin = deadline.left_at(Instant::now()) / 5;
        Self { binding, bytes: bytes.into(), offsets, partial, deadline, margin }
    }

    fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub(super) async fn run(&self) -> Result<Results> {
        let links = self.links().await?;
        let calls = futures_util::stream::iter(self.parts(&links));
        let calls = calls.map(|part| self.run_part(part.clone()).map(|outcome| (part, outcome)));
        // In order, so the first failure seen is the lowest. Returning cancels the rest.
        let mut calls = calls.buffered(CALLS_PER_SHARE * shares(&links));
        let (mut results, mut refusal, mut any_ran) = (Vec::with_capacity(self.len()), None, false);
        while let Some((part, outcome)) = calls.next().await {
            any_ran |= outcome.is_ok();
            match outcome {
                Ok(done) => results.extend(done),
                Err(error) if self.partial => {
                    results.extend(blame(part, &error));
                    refusal.get_or_insert(error);
                }
                Err(error) => return Err(error),
            }
        }
        refusal.filter(|_| !any_ran).map_or(Ok(results), Err)
    }

    /// The links that could take a part now. There is at least one.
    async fn links(&self) -> Result<Vec<Arc<Link>>> {
        let Binding { endpoint, context, .. } = &self.binding;
        let mut links = endpoint.fleet.links();
        links.retain(|link| context.as_ref().is_none_or(|context| context.is_on(link.instance)));
        let best = links.iter().map(|link| link.standing(&endpoint.info.name)).min();
        links.retain(|link| Some(link.standing(&endpoint.info.name)) <= best);
        if links.is_empty() {
            let first = |link| async { Ok(link) };
            links.push(endpoint.fleet.run(self.binding.needs(), self.deadline, first).await?);
        }
        Ok(links)
    }

    fn parts(&self, links: &[Arc<Link>]) -> Vec<Range<usize>> {
        let worthwhile = match self.binding.endpoint.item_nanos.load(Relaxed) {
            0 => usize::MAX,
            each => (each.saturating_mul(self.len() as u64) / MIN_PART_NANOS) as usize,
        };
        let even = self.len().div_ceil(worthwhile.clamp(1, shares(links)));
        let max_items = links.iter().map(|link| link.max_batch_items).fold(even, usize::min);
        let max_bytes =
            links.iter().map(|link| link.max_message_bytes).fold(MAX_PART_BYTES, usize::min);
        cut(&self.offsets, max_items, max_bytes.saturating_sub(REQUEST_BYTES))
    }

    /// How large a reply is cannot be known beforehand, so what does not fit is sent again in halves.
    fn run_part(&self, part: Range<usize>) -> BoxFuture<'_, Result<Results>> {
        Box::pin(async move {
            let attempt = |link| self.call(link, part.clone());
            let fleet = &self.binding.endpoint.fleet;
            match fleet.run(self.binding.needs(), self.deadline, attempt).await {
                Ok((reply, link)) => self.results(part, reply, &link).await,
                Err(error) if outgrew_its_reply(&part, error.reason(), error.message()) => {
                    self.run_halves(part).await
                }
                Err(error) => {
                    let is_its_own = part.len() == 1 && error.is("TOO_LARGE");
                    let item = error.item().or(is_its_own.then_some(0));
                    Err(error.at(item.map(|item| part.start + item)))
                }
            }
        })
    }

    /// The results in a part's reply, once the failed items that may do better have run again.
    async fn results(
        &self,
        part: Range<usize>,
        reply: ForkJoinResponse,
        link: &Link,
    ) -> Result<Results> {
        let (fleet, needs) = (&self.binding.endpoint.fleet, self.binding.needs());
        let mut results: Results = reply.results.into_iter().map(Ok).collect();
        for range in reply.failures {
            let first = range.first as usize;
            let failed = part.start + first..part.start + first + range.count as usize;
            let did_not_fit = outgrew_its_reply(&part, &range.reason, &range.message);
            let errors = explain(failed.clone(), range);
            let may_rerun = |error| fleet.may_rerun(error, link, needs);
            let outcomes = match did_not_fit || errors.first().is_some_and(may_rerun) {
                true => self.run_halves(failed).await?,
                false => errors.into_iter().map(Err).collect(),
            };
            results[first..].iter_mut().zip(outcomes).for_each(|(old, new)| *old = new);
        }
        Ok(results)
    }

    async fn run_halves(&self, part: Range<usize>) -> Result<Results> {
        let (middle, mut results) = (part.start.midpoint(part.end), Vec::new());
        for half in [part.start..middle, middle..part.end].into_iter().filter(|it| !it.is_empty()) {
            match self.run_part(half.clone()).await {
                Err(error) if self.partial => results.extend(blame(half, &error)),
                done => results.extend(done?),
            }
        }
        Ok(results)
    }

    async fn call(
        &self,
        link: Arc<Link>,
        part: Range<usize>,
    ) -> Result<(ForkJoinResponse, Arc<Link>)> {
        let work_percent = self.work_percent()?;
        let (worker, context_id) = self.binding.names();
        let spans = self.offsets[part.start..=part.end].windows(2);
        let items = spans.map(|span| self.bytes.slice(span[0]..span[1])).collect();
        let request = ForkJoinRequest {
            worker,
            context_id,
            items,
            allow_partial: self.partial,
            work_percent,
            ..Default::default()
        };
        let request = self.binding.trace.request(request, self.deadline);
        let reply = link.carry(part.len(), link.pool().fork_join(request)).await?.into_inner();

        let beyond = |range: &FailedRange| range.first as usize + range.count as usize > part.len();
        if reply.results.len() != part.len() || reply.failures.iter().any(beyond) {
            return Err(Error::wrong_type("the reply does not have one result for each item"));
        }
        if reply.failures.is_empty() {
            let each = reply.run_micros.saturating_mul(1000) / part.len() as u64;
            self.binding.endpoint.item_nanos.store(each.max(1), Relaxed);
        }
        Ok((reply, link))
    }

    /// The parts of a partial batch all stop at one time, however late they are sent.
    fn work_percent(&self) -> Result<u32> {
        let left = self.deadline.left_at(Instant::now());
        match 100.0 * left.saturating_sub(self.margin).div_duration_f64(left) {
            _ if !self.partial => Ok(0),
            ..1.0 => Err(Error::late("before the item was sent")),
            percent => Ok(percent as u32),
        }
    }
}

/// The smallest replica has one share of a batch, and one with twice its cores two.
fn shares(links: &[Arc<Link>]) -> usize {
    let least = links.iter().map(|link| link.cores).min().unwrap_or(1);
    links.iter().map(|link| (link.cores + least / 2) / least).sum()
}

/// A range beyond the first hundred has no message to tell by.
fn outgrew_its_reply(part: &Range<usize>, reason: &str, message: &str) -> bool {
    part.len() > 1
        && reason == "TOO_LARGE"
        && (message.is_empty() || message.starts_with("the reply"))
}

/// The server gives the cause only for the first item of each of its first hundred ranges.
fn explain(items: Range<usize>, range: FailedRange) -> Vec<Error> {
    let FailedRange { code, reason, message, .. } = range;
    let (own, shared) = match message.as_str() {
        "" => ["one of many failures; run it alone for the cause"; 2].map(String::from).into(),
        _ => (message.clone(), format!("like item {}, where: {message}", items.start)),
    };
    let [own, shared] = [own, shared].map(|text| Error::from_wire(code, reason.clone(), text, 0));
    let errors = std::iter::once(own).chain(std::iter::repeat(shared));
    errors.zip(items).map(|(error, item)| error.at(Some(item))).collect()
}

fn blame(items: Range<usize>, error: &Error) -> impl Iterator<Item = Result<Bytes>> {
    items.map(|item| Err(error.clone().at(Some(item))))
}

/// An item beyond `max_bytes` gets a part of its own, which the server refuses.
fn cut(offsets: &[usize], max_items: usize, max_bytes: usize) -> Vec<Range<usize>> {
    let (mut parts, mut start, len) = (Vec::new(), 0, offsets.len() - 1);
    for end in 1..=len {
        let is_full = |end: usize| {
            end - start > max_items
                || offsets[end] - offsets[start] + (end - start) * ITEM_BYTES > max_bytes
        };
        if end == len || is_full(end + 1) {
            parts.push(std::mem::replace(&mut start, end)..end);
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_cover_the_batch_and_keep_to_both_limits() {
        assert_eq!(cut(&[0], 5, 100), []);
        assert_eq!(cut(&[0, 0, 0, 0, 0, 0], 2, 100), [0..2, 2..4, 4..5]);
        assert_eq!(cut(&[0, 44, 88, 89, 500, 501], 9, 100), [0..2, 2..3, 3..4, 4..5]);
    }
}
