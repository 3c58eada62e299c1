//! The context store is a cache with a memory budget.

use actorpool_e2e::*;
use futures_util::future::join_all;

use crate::contexts::read;

const SIZE: usize = 1000;

async fn room_for(contexts: usize) -> Rig {
    Rig::with(4, |settings| settings.context_memory = contexts * SIZE).await
}

async fn share(rig: &Rig, value: u64) -> Result<String, Failure> {
    rig.share("Read", &table(echo(value), SIZE)).await
}

#[tokio::test]
async fn a_context_over_the_whole_budget_is_refused_and_evicts_nothing() {
    let rig = room_for(2).await;
    let id = share(&rig, 1).await.unwrap();
    let huge = rig.share("Read", &table(echo(2), 2 * SIZE + 1));
    huge.await.fails("TOO_LARGE", "ACTORPOOL_CONTEXT_MEMORY");
    assert_eq!(read(&rig, job("Read", ()).on(&id)).await, Ok(1));
}

#[tokio::test]
async fn the_least_recently_used_context_gives_way() {
    let rig = room_for(2).await;
    let (first, second) = (share(&rig, 1).await.unwrap(), share(&rig, 2).await.unwrap());
    read(&rig, job("Read", ()).on(&first)).await.unwrap();
    rig.settled().await;
    share(&rig, 3).await.unwrap();

    read(&rig, job("Read", ()).on(&second)).await.fails("CONTEXT_NOT_FOUND", &second);
    assert_eq!(read(&rig, job("Read", ()).on(&first)).await, Ok(1));
    let contexts = rig.status().await.contexts.unwrap();
    assert_eq!((contexts.count, contexts.bytes, contexts.evictions), (2, 2 * SIZE as u64, 1));
}

#[tokio::test]
async fn a_steady_run_of_new_contexts_never_fills_the_store() {
    let rig = room_for(8).await;
    for value in 0..200 {
        let id = share(&rig, value).await.unwrap();
        assert_eq!(read(&rig, job("Read", ()).on(&id)).await, Ok(value));
    }
    assert_eq!(rig.status().await.contexts.unwrap().count, 8);
}

#[tokio::test]
async fn when_every_context_is_in_use_the_newcomer_is_refused() {
    let (rig, gate) = (room_for(2).await, Gate::shut());
    let reader = |value| job("Read", gate.blocking(value)).inline(&table(echo(value), SIZE));
    let [first, second] = [1, 2].map(|value| rig.output::<Echo>(reader(value)));
    gate.reached_by(2).await;

    let refusal = share(&rig, 3).await.fails("OVERLOADED", "ACTORPOOL_CONTEXT_MEMORY");
    assert!(refusal.retry_after_millis > 0);
    gate.open();
    assert_eq!((first.await.unwrap().table, second.await.unwrap().table), (1, 2));
    rig.settled().await;
    share(&rig, 3).await.unwrap();
}

#[tokio::test]
async fn a_preparation_under_way_counts_against_the_budget() {
    let (rig, gate) = (room_for(1).await, Gate::shut());
    let reserving = Step { reserve_bytes: SIZE as u64, ..gate.blocking(1) };
    let preparing = rig.share("Read", &table(reserving, SIZE));
    gate.reached_by(1).await;

    assert_eq!(rig.status().await.contexts.unwrap().bytes, SIZE as u64);
    share(&rig, 2).await.fails("OVERLOADED", "ACTORPOOL_CONTEXT_MEMORY");
    gate.open();
    preparing.await.unwrap();
}

#[tokio::test]
async fn two_callers_of_one_context_get_right_results_while_others_force_evictions() {
    let (rig, preparations, slow) = (room_for(4).await, Gate::counter(), Gate::shut());
    let shared = table(preparations.blocking(7), SIZE);
    let id = rig.share("Read", &shared).await.unwrap();
    let evict = async |values: std::ops::Range<u64>| {
        for value in values {
            let request = job("Read", ()).inline(&table(echo(value), SIZE));
            match read(&rig, request).await {
                Ok(read) => assert_eq!(read, value),
                refused => _ = refused.fails("OVERLOADED", "ACTORPOOL_CONTEXT_MEMORY"),
            }
        }
    };
    evict(100..110).await;
    read(&rig, job("Read", ()).on(&id)).await.fails("CONTEXT_NOT_FOUND", "");

    let callers = [rig.another().await, rig.another().await];
    let recover =
        |caller: &Client| caller.output::<Echo>(job("Read", slow.blocking(0)).inline(&shared));
    let running = callers.each_ref().map(recover);
    slow.reached_by(2).await;
    let keep_reading = callers.iter().map(async |caller| {
        for _ in 0..100 {
            assert_eq!(read(caller, job("Reread", ()).on(&id)).await, Ok(7));
        }
    });
    tokio::join!(join_all(keep_reading), evict(200..300), evict(300..400));

    slow.open();
    assert!(join_all(running).await.into_iter().all(|echo| echo.unwrap().table == 7));
    assert_eq!(preparations.arrivals().len(), 2, "once at first, and once after its eviction");
    assert!(rig.status().await.contexts.unwrap().evictions > 50);
}
