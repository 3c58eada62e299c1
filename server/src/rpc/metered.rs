//! A request body that charges for each message before tonic reserves room for it, and that does
//! not wait for ever for the rest of one.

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
    clock::{Moment, Nanos},
    failure::{Failure, Limit, Stage},
    memory::Charge,
    replica::Replica,
};

/// How long a body may take.
#[derive(Clone, Copy)]
pub(super) enum Patience {
    /// It holds one message, and must have ended by then.
    Until(Moment),
    /// A stream may be silent between messages.
    PerMessage(Nanos),
}

pub(super) struct Metered {
    body: Incoming,
    framing: Framing,
    messages: u64,
    charge: Arc<Charge>,
    max_message_bytes: usize,
    patience: Patience,
    /// Set only once the body has kept us waiting, which most never do.
    timer: Option<Pin<Box<Sleep>>>,
    replica: Arc<Replica>,
}

impl Metered {
    pub(super) fn new(
        body: Incoming,
        charge: Arc<Charge>,
        max_message_bytes: usize,
        patience: Patience,
        replica: Arc<Replica>,
    ) -> Self {
        let framing = Framing::default();
        Self {
            body,
            framing,
            messages: 0,
            charge,
            max_message_bytes,
            patience,
            timer: None,
            replica,
        }
    }

    fn admit(&mut self, mut data: &[u8]) -> Result<(), Failure> {
        while let Some(bytes) = self.framing.next_message(&mut data) {
            self.messages += 1;
            if self.framing.prefix[0] != 0 {
                return Err(Failure::bad_input("the request is compressed; send it uncompressed"));
            }
            if self.messages > 1 && matches!(self.patience, Patience::Until(_)) {
                return Err(Failure::bad_input("the request holds more than one message"));
            }
            if bytes > self.max_message_bytes {
                let limit = Limit::MessageSize(self.max_message_bytes);
                return Err(Failure::TooLarge { what: "the request", limit });
            }
            self.charge.grow(bytes)?;
            self.timer = None;
        }
        Ok(())
    }

    fn is_whole(&self) -> bool {
        let is_stream = matches!(self.patience, Patience::PerMessage(_));
        self.framing.between_messages() && (is_stream || self.messages == 1)
    }

    fn poll_timer(&mut self, context: &mut Context) -> Poll<()> {
        let deadline = match self.patience {
            Patience::Until(deadline) => deadline,
            Patience::PerMessage(_) if self.framing.between_messages() => {
                self.timer = None;
                return Poll::Pending;
            }
            Patience::PerMessage(time) => Moment::now() + time,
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
        let frame = match Pin::new(&mut self.body).poll_frame(context) {
            Poll::Ready(None) if self.is_whole() => return Poll::Ready(None),
            Poll::Ready(None) => {
                Err(Failure::bad_input("the request ends before its message does"))
            }
            Poll::Ready(Some(Err(error))) => {
                return Poll::Ready(Some(Err(Status::from_error(error.into()))));
            }
            Poll::Ready(Some(Ok(frame))) => {
                frame.data_ref().map_or(Ok(()), |data| self.admit(data)).map(|()| frame)
            }
            Poll::Pending => {
                ready!(self.poll_timer(context));
                Err(Failure::DeadlinePassed(Stage::Receiving))
            }
        };
        Poll::Ready(Some(frame.map_err(|failure| self.replica.count_unrouted(failure).into())))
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
