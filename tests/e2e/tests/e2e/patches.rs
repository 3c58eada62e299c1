//! A patch to a context gives a new one.

use actorpool::Registry;
use actorpool_e2e::*;

use crate::{contexts::read, registry::Impostor};

const SIZE: usize = 1000;

async fn share(rig: &Rig, value: u64) -> String {
    rig.share("Read", &table(echo(value), SIZE)).await.unwrap()
}

async fn value_of(rig: &Rig, id: &str) -> Result<u64, Failure> {
    read(rig, job("Read", ()).on(id)).await
}

#[tokio::test]
async fn a_patch_gives_a_new_id_and_the_base_stays_valid() {
    let (rig, runs) = (Rig::start(1).await, Gate::counter());
    let base = share(&rig, 10).await;
    let patched = rig.patch("Read", &base, runs.blocking(5)).await.unwrap();
    assert_eq!((value_of(&rig, &base).await, value_of(&rig, &patched).await), (Ok(10), Ok(15)));

    assert_eq!(rig.patch("Reread", &base, runs.blocking(5)).await, Ok(patched));
    assert_eq!(runs.arrivals(), [5]);
}

#[tokio::test]
async fn the_id_follows_from_the_base_and_the_patch_on_every_server() {
    let ids = async |rig: Rig| {
        let mut ids = Vec::new();
        for (base, patch) in [(1, 1), (1, 2), (2, 1)] {
            ids.push(rig.patch("Read", &share(&rig, base).await, echo(patch)).await.unwrap());
        }
        ids
    };
    let (here, there) = (ids(Rig::start(1).await).await, ids(Rig::start(2).await).await);
    assert_eq!(here, there);
    assert_eq!(std::collections::BTreeSet::from_iter(here).len(), 3);
}

#[tokio::test]
async fn a_base_that_is_missing_or_of_another_type_is_refused() {
    let rig = Rig::start(1).await;
    let map = rig.share("FindPath", &grid(&["."])).await.unwrap();
    rig.patch("Read", "gone", echo(1)).await.fails("CONTEXT_NOT_FOUND", "gone");
    rig.patch("Read", &map, echo(1)).await.fails("BAD_INPUT", "type Map");
    rig.patch("Read", "", echo(1)).await.fails("BAD_INPUT", "base_id");
}

#[tokio::test]
async fn a_request_with_both_a_context_and_a_patch_is_refused() {
    let rig = Rig::start(1).await;
    let both = ShareContextRequest {
        worker: "Read".into(),
        context: table(echo(1), SIZE).encode_to_vec().into(),
        base_id: share(&rig, 2).await,
        patch: echo(3).encode_to_vec().into(),
    };
    rig.share_context(both).await.fails("BAD_INPUT", "base_id");
}

#[tokio::test]
async fn a_type_without_patches_says_so() {
    let rig = Rig::serve(Registry::new().worker("Fixed", Impostor), settings(1)).await;
    let base = rig.share("Fixed", &Grid::default()).await.unwrap();
    rig.patch("Fixed", &base, echo(1)).await.fails("BAD_INPUT", "takes no patches");
    assert_eq!(rig.workers().await[0].patch_type, "");
}

#[tokio::test]
async fn a_failed_patch_leaves_only_its_base() {
    let rig = Rig::start(1).await;
    let base = share(&rig, 10).await;
    rig.patch("Read", &base, failing("torn")).await.fails("WORKER_FAILED", "torn");
    rig.patch("Read", &base, panicking("burnt")).await.fails("WORKER_PANICKED", "burnt");
    assert_eq!(value_of(&rig, &base).await, Ok(10));
    assert_eq!(rig.settled().await.contexts.unwrap().count, 1);
}

#[tokio::test]
async fn a_steady_run_of_patches_neither_fills_the_store_nor_evicts_a_whole_context() {
    let rig = Rig::with(2, |settings| settings.context_memory = 20 * SIZE).await;
    let (idle, mut latest) = (share(&rig, 7).await, share(&rig, 0).await);
    for tick in 1..=200 {
        latest = rig.patch("Read", &latest, echo(1)).await.unwrap();
        for _ in 0..3 {
            assert_eq!(value_of(&rig, &latest).await, Ok(tick));
        }
    }
    assert!(rig.status().await.contexts.unwrap().bytes as usize <= 10 * SIZE);
    assert_eq!(value_of(&rig, &idle).await, Ok(7));
}

#[tokio::test]
async fn a_steady_run_of_patches_to_one_base_does_not_fill_the_store_either() {
    let rig = Rig::with(2, |settings| settings.context_memory = 20 * SIZE).await;
    let (idle, base) = (share(&rig, 7).await, share(&rig, 0).await);
    for tick in 1..=200 {
        let latest = rig.patch("Read", &base, echo(tick)).await.unwrap();
        assert_eq!(value_of(&rig, &latest).await, Ok(tick));
    }
    assert_eq!(value_of(&rig, &idle).await, Ok(7));
}
