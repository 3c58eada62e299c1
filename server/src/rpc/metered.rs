//! A request body that charges for each message before tonic reserves room for it, and that does
//! not wait for ever for the rest of one.

#[cfg(test)]
mod fuzz;

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use http_body::{Body, Frame};
use hyper::body::Incoming;
use tokio::time::Sleep;
use tonic::Status;

use crate::{
    clock::{Moment, nanos},
    failure::{Failure, Limit, Stage},
    memory::Charge,
    replica::Replica,
};

#[derive(Clone, Copy)]
pub(super) enum Expect {
    /// One message, by this deadline.
    One(Moment),
    /// Any number, with any silence between them.
    Many,
}

pub(super) struct Metered {
    body: Incoming,
    framing: Framing,
    messages: u64,
    /// Reported once the messages before it have been read.
    refusal: Option<Failure>,
    /// A message up to this size is never refused for lack of memory.
    pub prepaid_bytes: usize,
    charge: Arc<Charge>,
    max_message_bytes: usize,
    expect: Expect,
    /// Set only once the body has kept us waiting, which most never do.
    timer: Option<Pin<Box<Sleep>>>,
    replica: Arc<Replica>,
}

impl Metered {
    pub(super) fn new(
        body: Incoming,
        charge: Arc<Charge>,
        max_message_bytes: usize,
        expect: Expect,
        replica: Arc<Replica>,
    ) -> Self {
        let framing = Framing::default();
        Self {
            body,
            framing,
            messages: 0,
            refusal: None,
            prepaid_bytes: 0,
            charge,
            max_message_bytes,
            expect,
            timer: None,
            replica,
        }
    }

    /// Passes on the part of `data` before the first message that is refused.
    fn pass(&mut self, data: Bytes) -> Bytes {
        self.timer = None;
        let mut rest = &data[..];
        while let Some(bytes) = self.framing.next_message(&mut rest) {
            if let Err(failure) = self.admit(bytes) {
                self.refusal = Some(failure);
                return data
                    .slice(..(data.len() - rest.len()).saturating_sub(self.framing.prefix.len()));
            }
        }
        data
    }

    fn admit(&mut self, bytes: usize) -> Result<(), Failure> {
        self.messages += 1;
        if self.framing.prefix[0] != 0 {
            return Err(Failure::bad_input("the request is compressed; send it uncompressed"));
        }
        if self.messages > 1 && matches!(self.expect, Expect::One(_)) {
            return Err(Failure::bad_input("the request holds more than one message"));
        }
        if bytes > self.max_message_bytes {
            let limit = Limit::MessageSize(self.max_message_bytes);
            return Err(Failure::TooLarge { what: "the request", limit });
        }
        if bytes <= self.prepaid_bytes {
            self.charge.force(bytes);
        } else {
            self.charge.admit(bytes)?;
        }
        Ok(())
    }

    fn is_whole(&self) -> bool {
        let is_stream = matches!(self.expect, Expect::Many);
        self.framing.between_messages() && (is_stream || self.messages == 1)
    }

    fn poll_timer(&mut self, context: &mut Context) -> Poll<()> {
        let stalled = Moment::now() + nanos(self.replica.settings.receive_timeout);
        let deadline = match self.expect {
            Expect::One(deadline) => deadline.min(stalled),
            Expect::Many if self.framing.between_messages() => return Poll::Pending,
            Expect::Many => stalled,
        };
        let sleep = || Box::pin(tokio::time::sleep_until(deadline.to_instant()));
        self.timer.get_or_insert_with(sleep).as_mut().poll(context)
    }
}

impl Body for Metered {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let failure = match self.refusal.take() {
            Some(failure) => failure,
            None => match Pin::new(&mut self.body).poll_frame(context) {
                Poll::Ready(Some(frame)) => {
                    let frame = frame.map(|frame| frame.map_data(|data| self.pass(data)));
                    return Poll::Ready(Some(
                        frame.map_err(|error| Status::from_error(error.into())),
                    ));
                }
                Poll::Ready(None) if self.is_whole() => return Poll::Ready(None),
                Poll::Ready(None) => Failure::bad_input("the request ends before its message does"),
                Poll::Pending => {
                    ready!(self.poll_timer(context));
                    Failure::DeadlinePassed(Stage::Receiving)
                }
            },
        };
        Poll::Ready(Some(Err(self.replica.count_unrouted(failure).into())))
    }
}

/// Follows gRPC's framing: a flag, four bytes of length, and that many bytes.
#[derive(Default)]
struct Framing {
    prefix: [u8; 5],
    prefix_len: usize,
    message_left: usize,
}

impl Framing {
    /// Consumes `data` up to the end of the next prefix, and returns the length that it declares.
    fn next_message(&mut self, data: &mut &[u8]) -> Option<usize> {
        self.message_left -= data.split_off(..self.message_left.min(data.len()))?.len();
        while self.prefix_len < self.prefix.len() {
            self.prefix[self.prefix_len] = *data.split_off_first()?;
            self.prefix_len += 1;
        }
        let [_compressed, length @ ..] = self.prefix;
        (self.prefix_len, self.message_left) = (0, u32::from_be_bytes(length) as usize);
        Some(self.message_left)
    }

    fn between_messages(&self) -> bool {
        self.prefix_len == 0 && self.message_left == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_are_found_however_the_bytes_are_split() {
        let lengths = [3, 0, 300, 1];
        let message = |len: u32| [&[0][..], &len.to_be_bytes(), &vec![9; len as usize]].concat();
        let bytes = lengths.map(message).concat();
        for size in 1..bytes.len() {
            let (mut framing, mut found) = (Framing::default(), Vec::new());
            for mut data in bytes.chunks(size) {
                found.extend(std::iter::from_fn(|| framing.next_message(&mut data)));
            }
            assert_eq!(found, lengths.map(|len| len as usize));
            assert!(framing.between_messages());
        }
    }
}
