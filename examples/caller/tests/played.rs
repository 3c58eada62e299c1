//! Runs the real binary against three replicas.

use std::process::Command;

use actorpool_e2e::{Rig, table, until};

#[tokio::test]
async fn the_guards_take_the_door_once_it_is_open_whichever_replica_plans() {
    let small_store = async || Rig::with(1, |settings| settings.context_memory = 1 << 20).await;
    let rigs = [small_store().await, small_store().await, small_store().await];
    let targets = rigs.each_ref().map(|rig| rig.address().to_string()).join(",");
    let mut command = Command::new(env!("CARGO_BIN_EXE_example-caller"));
    command.args([&targets, "1200"]);
    let game = tokio::task::spawn_blocking(move || command.output().unwrap());

    // Another caller's context pushes the map out of each replica, between two ticks.
    for rig in &rigs {
        rig.status_when(|status| status.contexts.is_some_and(|it| it.count > 0)).await;
        until(async || rig.share("Read", &table(Default::default(), 1 << 20)).await.is_ok()).await;
    }

    let output = game.await.unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    let lengths: Vec<_> =
        text.lines().map(|line| line.split_once("walks ").expect(line).1).collect();
    assert_eq!(lengths, [["6.8"; 4], ["4.0"; 4]].concat());
    for rig in &rigs {
        assert!(rig.status().await.contexts.unwrap().evictions > 1, "the map has come back");
    }
}
