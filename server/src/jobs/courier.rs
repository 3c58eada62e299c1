//! Carries wake-ups between the pool and one I/O thread, in bursts. Waking a thread costs more
//! than an empty job, so it happens once per burst in each direction.

use std::{
    future::poll_fn,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use parking_lot::Mutex;

use crate::pool::{Bell, Pool};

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
    /// Runs on the I/O thread for as long as that lives.
    pub(crate) async fn run(&self, pool: &Pool) {
        let mut arrivals = Vec::new();
        poll_fn(|context| {
            let mut bag = self.bag.lock();
            bag.courier.get_or_insert_with(|| context.waker().clone());
            std::mem::swap(&mut bag.arrivals, &mut arrivals);
            let submitted = std::mem::take(&mut bag.submitted);
            drop(bag);
            if submitted {
                pool.rouse();
            }
            arrivals.drain(..).for_each(Waker::wake);
            Poll::Pending
        })
        .await
    }

    /// Rouses the pool once the calls that arrived together with this one have submitted too.
    /// Tasks on an I/O thread run in the order in which they were woken.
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
