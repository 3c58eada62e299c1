//! Actors that read shared contexts.

use actorpool::Scope;
use actorpool_e2e::*;

use super::CORES;
use crate::contexts::read;

const SIZE: usize = 1000;

async fn share(rig: &Rig, value: u64) -> Result<String, Failure> {
    rig.share("Read", &table(echo(value), SIZE)).await
}

async fn reader(rig: &Rig, context_id: &str) -> Remote {
    rig.spawn(actor("Reader", "a", ()).on(context_id)).await.unwrap()
}

/// The value and the id of its table.
async fn sees(reader: &Remote) -> (u64, String) {
    reader.run_as(|scope: &Scope<Reader>| (scope.context().value, scope.context().id())).await
}

#[tokio::test]
async fn an_actor_and_its_children_read_a_context_that_was_shared_or_sent_inline() {
    for cores in CORES {
        let rig = Rig::start(cores).await;
        let id = share(&rig, 7).await.unwrap();
        let parent = reader(&rig, &id).await;
        let child = parent.run_as(|it: &Scope<Reader>| it.spawn("Reader", "b", &Role::default()));
        let child = child.await.unwrap();
        assert_eq!(sees(&parent).await, (7, id.clone()));
        assert_eq!(sees(&rig.remote(child.name(), &child.id())).await, (7, id.clone()));

        let inline = actor("Reader", "c", ()).on(&id).inline(&table(echo(8), SIZE));
        let spawned = rig.spawn_reply(inline).await.unwrap();
        assert_eq!(read(&rig, job("Read", ()).on(&spawned.context_id)).await, Ok(8));
        assert_eq!(sees(&rig.remote("c", &spawned.actor_id)).await, (8, spawned.context_id));
    }
}

#[tokio::test]
async fn a_spawn_with_a_missing_wrong_or_failing_context_leaves_no_actor() {
    let rig = Rig::start(1).await;
    let map = rig.share("FindPath", &grid(&["."])).await.unwrap();
    let spawn = || actor("Reader", "a", ());
    rig.spawn(spawn()).await.fails("BAD_INPUT", "context");
    rig.spawn(spawn().on("gone")).await.fails("CONTEXT_NOT_FOUND", "gone");
    rig.spawn(spawn().on(&map)).await.fails("BAD_INPUT", "Table");
    rig.spawn(spawn().inline(&table(failing("torn"), 1))).await.fails("WORKER_FAILED", "torn");
    rig.deserted().await;
}

#[tokio::test]
async fn a_patch_from_inside_gives_the_context_and_the_id_that_share_context_would() {
    for cores in CORES {
        let (rig, elsewhere) = (Rig::start(cores).await, Rig::start(1).await);
        let reader = reader(&rig, &share(&rig, 7).await.unwrap()).await;
        let patch = |step| reader.run_as(move |scope: &Scope<Reader>| scope.patch_context(&step));
        patch(echo(3)).await.unwrap();
        assert!(patch(failing("torn")).await.unwrap_err().to_string().contains("torn"));

        let base = share(&elsewhere, 7).await.unwrap();
        let id = elsewhere.patch("Read", &base, echo(3)).await.unwrap();
        assert_eq!(sees(&reader).await, (10, id.clone()));
        assert_eq!(read(&rig, job("Read", ()).on(&id)).await, Ok(10));
        assert_eq!(read(&rig, job("Read", ()).on(&base)).await, Ok(7));
    }
}

#[tokio::test]
async fn an_actor_switches_only_to_a_context_of_its_type_that_is_here() {
    let rig = Rig::start(1).await;
    let reader = reader(&rig, &share(&rig, 1).await.unwrap()).await;
    let switch = |id: String| reader.run_as(move |it: &Scope<Reader>| it.switch_context(&id));
    let next = share(&rig, 2).await.unwrap();
    switch(next.clone()).await.unwrap();
    switch(rig.share("FindPath", &grid(&["."])).await.unwrap()).await.unwrap_err();
    switch("gone".into()).await.unwrap_err();
    assert_eq!(sees(&reader).await, (2, next));
}

#[tokio::test]
async fn a_context_is_kept_from_eviction_until_its_actor_moves_on_or_ends() {
    let rig = Rig::with(1, |settings| settings.context_memory = 2 * SIZE).await;
    let evict_all = async || {
        for value in 100..110 {
            until(async || share(&rig, value).await.is_ok()).await;
        }
    };
    let holds = async |id: &str| read(&rig, job("Read", ()).on(id)).await.is_ok();
    let first = share(&rig, 1).await.unwrap();
    let reader = reader(&rig, &first).await;
    evict_all().await;
    assert!(holds(&first).await);

    let second = share(&rig, 2).await.unwrap();
    let id = second.clone();
    reader.run_as(move |scope: &Scope<Reader>| scope.switch_context(&id)).await.unwrap();
    evict_all().await;
    assert_eq!((holds(&first).await, holds(&second).await), (false, true));

    reader.stop().await.unwrap();
    until(async || rig.share("Read", &table(echo(3), 2 * SIZE)).await.is_ok()).await;
}
