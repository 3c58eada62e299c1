//! What the soak's callers do with counters.

use std::time::Duration;

use actorpool_e2e::*;
use futures_util::future::join_all;

use super::{Caller, UNDER_LOAD};

impl Caller {
    /// One counter's life. Each message adds a bit of its own, so the total shows which were
    /// handled, and one that was handled twice carries into another's bit.
    pub(super) async fn count(&mut self) {
        let name = format!("match-{:016x}-", self.random.u64(..));
        let mut letters = self.client.dead_letters(&name).await.unwrap();
        let counter = match self.client.spawn(actor("Counter", &name, ())).await {
            Ok(counter) => counter,
            Err(failure) => return assert_under_load(&failure),
        };
        let watch = counter.watch().await.unwrap();

        let (tells, asks) = (self.changes(0..40), self.changes(40..50));
        let told = join_all(tells.iter().map(|&change| counter.tell(change)));
        let asked = join_all(asks.iter().map(|&change| counter.via(self.hurried()).ask(change)));
        let (told, asked): (_, Vec<Result<CounterReply, _>>) = tokio::join!(told, asked);
        counter.waiting(0).await;
        let total = counter.ask::<CounterReply>(()).await.unwrap().total;
        for (change, outcome) in asks.iter().zip(asked) {
            match outcome {
                Ok(reply) => assert!(reply.total & total & change.add != 0 && !change.fail),
                // It may have been taken.
                Err(failure) if failure.reason == "DEADLINE_PASSED" => {}
                Err(failure) => {
                    assert_eq!(total & change.add, 0, "{failure:?}");
                    if !(change.fail && failure.reason == "WORKER_FAILED") {
                        assert_under_load(&failure);
                    }
                }
            }
        }
        for (change, outcome) in tells.iter().zip(told) {
            assert_eq!(total & change.add != 0, outcome.is_ok() && !change.fail, "{outcome:?}");
        }

        let mut dead = Vec::from_iter(tells.iter().map(|it| it.add).filter(|bit| total & bit == 0));
        let expected = if self.random.bool() {
            counter.stop().await.unwrap();
            TerminationReason::Stopped
        } else {
            let fatal = CounterMessage { panic: true, spin_micros: 500, ..Default::default() };
            counter.tell(fatal).await.unwrap();
            // Whether they reach the mailbox or not, they die.
            let late = self.changes(50..60);
            join_all(late.iter().map(|&change| counter.tell(change))).await;
            dead.extend(late.iter().chain([&fatal]).map(|it| it.add));
            TerminationReason::Panicked
        };
        assert_eq!(watch.await.unwrap().reason(), expected);
        let letters = letters.so_far().await.into_iter();
        let mut reported =
            Vec::from_iter(letters.map(|it| decode::<CounterMessage>(it.message.unwrap()).add));
        reported.sort_unstable();
        dead.sort_unstable();
        assert_eq!(reported, dead);
    }

    /// Fights over a few names, and goes away in the middle of things, as a crashed game would.
    pub(super) async fn abandon(&mut self) {
        let name = format!("lobby-{}", self.random.u8(..2));
        let request = SpawnRequest { idle_timeout_millis: 20, ..actor("Counter", &name, ()) };
        if let Err(failure) = self.hurried().spawn(request).await
            && failure.reason != "ACTOR_EXISTS"
        {
            assert_under_load(&failure);
        }
        let counter = self.client.remote(&name, "");
        let changes = self.changes(0..10).into_iter();
        let _asks = Vec::from_iter(changes.map(|change| counter.ask_reply(change)));
        let _watch = counter.watch().await;
        let _stop = (self.random.u8(..4) == 0).then(|| counter.stop());
        tokio::time::sleep(Duration::from_micros(self.random.u64(..2000))).await;
        self.client.hang_up();
        self.client = self.client.another().await;
    }

    fn changes(&mut self, bits: std::ops::Range<usize>) -> Vec<CounterMessage> {
        let random = &mut self.random;
        let changes = bits.clone().take(random.usize(..=bits.len())).map(|bit| CounterMessage {
            add: 1 << bit,
            spin_micros: if random.u8(..20) == 0 { random.u64(..2000) } else { 0 },
            fail: random.u8(..10) == 0,
            panic: false,
        });
        changes.collect()
    }
}

#[track_caller]
fn assert_under_load(failure: &Failure) {
    assert!(UNDER_LOAD.contains(&&*failure.reason), "{failure:?}");
}
