//! Sends what a connection has to say in as few system calls as it can.
//!
//! HTTP/2 writes and flushes every frame of 256 bytes or more by itself, and most clients accept
//! frames of only 16 KiB. Here they are gathered until the connection has nothing more to do.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf},
    time::timeout,
};
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::life::{LINGER, Life};

/// The most that is gathered, and so what a caller that does not read holds outside the budget.
const MAX_BYTES: usize = 64 << 10;

/// How long the last bytes of a connection wait for room in its socket.
const LAST_SEND_TIME: Duration = Duration::from_secs(60);

/// Flushing it does nothing: whoever polls its connection calls [`Self::poll_send`] afterwards.
pub(super) struct Corked<S>(Arc<Mutex<State<S>>>);

struct State<S> {
    socket: S,
    gathered: Vec<u8>,
    /// Taken until the socket has been flushed, so that a drain waits for the end of a reply.
    unsent: Option<TaskTrackerToken>,
    /// Since [`Life::note_sent`] was last called.
    written: usize,
    life: Arc<Life>,
}

impl<S: AsyncWrite + Unpin> Corked<S> {
    /// One for the connection, and one to send with.
    pub(super) fn pair(socket: S, life: Arc<Life>) -> (Self, Self) {
        let state = Arc::new(Mutex::new(State {
            socket,
            gathered: Vec::new(),
            unsent: None,
            written: 0,
            life,
        }));
        (Self(state.clone()), Self(state))
    }

    pub(super) fn poll_send(&self, context: &mut Context) -> Poll<io::Result<()>> {
        let state = &mut *self.0.lock();
        if state.unsent.is_some() {
            ready!(state.poll_write_through(context, &[]))?;
            ready!(Pin::new(&mut state.socket).poll_flush(context))?;
            (state.gathered, state.unsent) = (Vec::new(), None);
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> Corked<S> {
    /// Sends the rest, and waits for the caller to hang up. A socket that is closed answers the
    /// caller's next frame with a reset, which destroys whatever that has not read yet.
    pub(super) async fn close(mut self) -> io::Result<()> {
        timeout(LAST_SEND_TIME, self.shutdown()).await??;
        timeout(LINGER, tokio::io::copy(&mut self, &mut tokio::io::sink())).await?.map(drop)
    }
}

impl<S: AsyncWrite + Unpin> State<S> {
    /// Writes all that is gathered and, unless `more` is empty, some of that. Returns how much.
    fn poll_write_through(
        &mut self,
        context: &mut Context,
        more: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        // HTTP/2 gives a frame's head and its payload.
        let [head, payload] = [0, 1].map(|index| more.get(index).map_or(&[][..], |it| it));
        while self.gathered.len() + head.len() + payload.len() > 0 {
            let slices = [&self.gathered, head, payload].map(IoSlice::new);
            match ready!(Pin::new(&mut self.socket).poll_write_vectored(context, &slices))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written if written <= self.gathered.len() => _ = self.gathered.drain(..written),
                written => {
                    let beyond = written - self.gathered.len();
                    self.gathered.clear();
                    return Poll::Ready(Ok(beyond));
                }
            }
        }
        Poll::Ready(Ok(0))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Corked<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let (state, len) = (&mut *self.0.lock(), slices.iter().map(|it| it.len()).sum::<usize>());
        state.unsent.get_or_insert_with(|| state.life.calls.token());
        state.written += len;
        if state.written > MAX_BYTES {
            state.life.note_sent(std::mem::take(&mut state.written));
        }
        if state.gathered.len() + len > MAX_BYTES {
            let first = slices.iter().position(|slice| !slice.is_empty()).unwrap_or(0);
            return state.poll_write_through(context, &slices[first..]);
        }
        state.gathered.reserve(len);
        slices.iter().for_each(|slice| state.gathered.extend_from_slice(slice));
        Poll::Ready(Ok(len))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        ready!(self.poll_send(context))?;
        Pin::new(&mut self.0.lock().socket).poll_shutdown(context)
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Corked<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0.lock().socket).poll_read(context, buffer)
    }
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;

    use futures_util::FutureExt;
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn every_byte_arrives_in_order_through_a_narrow_socket() {
        let (near, mut far) = tokio::io::duplex(1000);
        let ((mut corked, _), random) =
            (Corked::pair(near, Arc::default()), &mut fastrand::Rng::with_seed(1));
        let sent = Vec::from_iter((0..1 << 20).map(|_| random.u8(..)));
        let send = async {
            let mut rest = &sent[..];
            while !rest.is_empty() {
                let mut take = |most| random.usize(..=rest.len().min(most));
                let (head, payload) = rest[..take(100_000)].split_at(0);
                let (middle, payload) = payload.split_at(payload.len().min(9));
                let slices = [head, middle, payload].map(IoSlice::new);
                rest = &rest[corked.write_vectored(&slices).await.unwrap()..];
            }
            corked.shutdown().await.unwrap();
        };
        let mut received = Vec::new();
        tokio::join!(send, far.read_to_end(&mut received)).1.unwrap();
        assert!(received == sent);
    }

    #[tokio::test]
    async fn closing_sends_the_rest_and_listens_until_the_caller_hangs_up() {
        let (near, mut far) = tokio::io::duplex(4);
        let (mut corked, sender) = Corked::pair(near, Arc::default());
        corked.write_all(b"a reply").await.unwrap();
        drop(corked);
        let closing = tokio::spawn(sender.close());

        let mut received = Vec::new();
        far.read_to_end(&mut received).await.unwrap();
        assert_eq!(received, b"a reply");
        far.write_all(b"a window update").await.unwrap();
        assert!(!closing.is_finished());
        drop(far);
        closing.await.unwrap().unwrap();
    }

    #[tokio::test]
    async fn small_writes_wait_for_the_send_and_count_as_an_open_call_until_they_have_left() {
        let ((near, mut far), life) = (tokio::io::duplex(4), Arc::<Life>::default());
        let calls = &life.calls;
        let (mut corked, sender) = Corked::pair(near, life.clone());
        corked.write_all(b"a reply").await.unwrap();
        corked.flush().await.unwrap();
        assert!(far.read_u8().now_or_never().is_none());

        let send = || poll_fn(|context| sender.poll_send(context)).now_or_never();
        assert_eq!((send().is_some(), calls.len()), (false, 1));
        assert_eq!(far.read_u32().await.unwrap().to_be_bytes(), *b"a re");
        assert_eq!((send().is_some(), calls.len()), (true, 0));
    }
}
