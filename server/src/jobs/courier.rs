//! Carries wake-ups between the pool and one I/O thread, in bursts. Waking a thread costs more
//! than an empty job, so it happens once per burst in each direction.

use std::{
    future::poll_fn,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use parking_lot::Mutex;

use crate::pool::Bell;

#[derive(Default)]
pub(crate) struct Courier {
    bag: Mutex<Bag>,
}

#[derive(Default)]
struct Bag {
    /// Calls whose outcomes have come.
    arrivals: Vec<Waker>,
    /// Jobs have been submitted, and the pool has not been roused for them.
    submitted: bool,
    courier: Option<Waker>,
}

impl Courier {
    /// Delivers outcomes until a burst of jobs has been submitted, for which the caller must then
    /// rouse the pool. Outcomes that come before the next call wait for it, and ring no bell.
    pub(crate) async fn until_submitted(&self) {
        poll_fn(|context| {
            let mut bag = self.bag.lock();
            let arrivals = std::mem::take(&mut bag.arrivals);
            let submitted = std::mem::take(&mut bag.submitted);
            bag.courier = (!submitted).then(|| context.waker().clone());
            drop(bag);
            arrivals.into_iter().for_each(Waker::wake);
            if submitted { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }

    /// Has the pool roused once the calls that arrived together with this one have submitted too.
    pub(crate) fn rouse_after_burst(&self) {
        let mut bag = self.bag.lock();
        if !std::mem::replace(&mut bag.submitted, true)
            && let Some(courier) = &bag.courier
        {
            courier.wake_by_ref();
        }
    }

    fn carry(&self, call: Waker) -> Bell {
        let mut bag = self.bag.lock();
        bag.arrivals.push(call);
        if bag.arrivals.len() == 1 { bag.courier.clone() } else { None }
    }
}

/// State that pool threads change and one task on an I/O thread waits on.
pub(crate) struct Inbox<T> {
    state: Mutex<(T, Option<Waker>)>,
    courier: Arc<Courier>,
}

impl<T> Inbox<T> {
    pub(crate) fn new(content: T, courier: &Arc<Courier>) -> Self {
        Self { state: Mutex::new((content, None)), courier: courier.clone() }
    }

    /// Applies a change that the reader need not hear of.
    pub(crate) fn with<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        change(&mut self.state.lock().0)
    }

    /// Applies `change`, which says whether there is now something to collect.
    pub(crate) fn post(&self, change: impl FnOnce(&mut T) -> bool) -> Bell {
        let mut state = self.state.lock();
        let reader = if change(&mut state.0) { state.1.take() } else { None };
        drop(state);
        self.courier.carry(reader?)
    }

    pub(crate) fn poll<R>(
        &self,
        context: &Context,
        collect: impl FnOnce(&mut T) -> Option<R>,
    ) -> Poll<R> {
        let mut state = self.state.lock();
        collect(&mut state.0).map(Poll::Ready).unwrap_or_else(|| {
            state.1 = Some(context.waker().clone());
            Poll::Pending
        })
    }
}
