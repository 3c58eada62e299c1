//! The ways in. Each checks every output that it gets.

use std::rc::Rc;

use actorpool_client::Encoded;
use futures_util::{FutureExt, StreamExt, future::LocalBoxFuture, stream};

use super::{
    json, programs, raw,
    rig::{Handle, Rig, Served, UNHURRIED},
};
use crate::process::Server;

/// The calls or jobs that are open at once, where they are sent one by one.
pub(super) const IN_FLIGHT: usize = 64;

/// Sends all of a case's inputs, and returns how many items that was.
pub(super) type Pass<'a> = Box<dyn Fn() -> LocalBoxFuture<'a, usize> + 'a>;

#[derive(Clone, Copy)]
pub(super) enum Entrance {
    ForkJoin,
    TypedForkJoin,
    Stream,
    /// Or Ask.
    Dispatch,
    TypedDispatch,
    ClientBatch,
    /// The client's `dispatch` or `ask`, as are the next two.
    Client,
    Tls,
    /// Every call is sampled, of which the server traces 1,000 a second.
    Traced,
    /// ForkJoin or Ask, as are the next two.
    Json,
    Python,
    Ctl,
}

impl Entrance {
    pub(super) const ALL: [Self; 12] = {
        use Entrance::*;
        [
            ForkJoin,
            TypedForkJoin,
            Stream,
            Dispatch,
            TypedDispatch,
            ClientBatch,
            Client,
            Tls,
            Traced,
            Json,
            Python,
            Ctl,
        ]
    };

    pub(super) fn heading(self) -> &'static str {
        match self {
            Self::ForkJoin => "ForkJoin",
            Self::TypedForkJoin | Self::TypedDispatch => "typed",
            Self::Stream => "stream",
            Self::Dispatch => "Dispatch",
            Self::ClientBatch => "cl.batch",
            Self::Client => "client",
            Self::Tls => "TLS",
            Self::Traced => "traced",
            Self::Json => "JSON",
            Self::Python => "Python",
            Self::Ctl => "ctl",
        }
    }

    /// `None` if it does not lead to this case.
    pub(super) async fn open<'a>(
        self,
        rig: &'a Rig,
        served: &'a Served<'a>,
    ) -> Option<(&'a Server, Pass<'a>)> {
        let is_actor = matches!(served.plain, Handle::Actor(_));
        let pass = match self {
            Self::Tls => return Some((&rig.guarded, one_by_one(&served.guarded, served))),
            Self::Traced => return Some((&rig.traced, one_by_one(&served.traced, served))),
            Self::Client => one_by_one(&served.plain, served),
            Self::Dispatch => raw::unary(&rig.raw, served, false),
            Self::TypedDispatch => raw::unary(&rig.raw, served, true),
            Self::Json => json::over_http(&rig.raw, served).await,
            Self::Python => programs::python(rig, served)?,
            _ if is_actor => return None,
            Self::ForkJoin => raw::fork_join(&rig.raw, served, false),
            Self::TypedForkJoin => raw::fork_join(&rig.raw, served, true),
            Self::Stream => raw::stream(&rig.raw, served).await,
            Self::ClientBatch => in_a_batch(served)?,
            Self::Ctl => programs::ctl(rig, served)?,
        };
        Some((&rig.plain, pass))
    }
}

/// A pass whose calls borrow `state`.
pub(super) fn pass<'a, S: 'a>(state: S, run: impl AsyncFn(&S) -> usize + 'a) -> Pass<'a> {
    let shared = Rc::new((state, run));
    Box::new(move || {
        let shared = shared.clone();
        async move { shared.1(&shared.0).await }.boxed_local()
    })
}

/// Makes the call of each input, by its index.
pub(super) async fn each(served: &Served<'_>, call: impl AsyncFn(usize) -> bytes::Bytes) -> usize {
    let check =
        async |index| assert!(call(index).await == served.outputs[index], "{}", served.case.label);
    stream::iter(0..served.outputs.len()).for_each_concurrent(IN_FLIGHT, check).await;
    served.outputs.len()
}

fn one_by_one<'a>(handle: &'a Handle, served: &'a Served) -> Pass<'a> {
    pass((), async move |()| {
        each(served, async |index| handle.call(&served.case.inputs[index]).await.unwrap()).await
    })
}

fn in_a_batch<'a>(served: &'a Served) -> Option<Pass<'a>> {
    let Handle::Worker(worker) = &served.plain else { return None };
    let items = Vec::from_iter(served.case.inputs.iter().cloned().map(Encoded));
    Some(pass(items, async move |items| {
        let results = worker.fork_join(items, UNHURRIED).await.unwrap();
        assert!(results.iter().map(|result| &result.0).eq(&served.outputs));
        results.len()
    }))
}
