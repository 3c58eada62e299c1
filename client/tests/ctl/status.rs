use actorpool_e2e::Rig;

use crate::run::*;

/// The cells of the line that starts with `first`.
fn row<'a>(text: &'a str, first: &str) -> Vec<&'a str> {
    let mut rows = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.find(|row| row.first() == Some(&first)).unwrap_or_else(|| panic!("no {first}: {text}"))
}

#[tokio::test]
async fn workers_lists_workers_and_kinds_of_actor() {
    let rig = Rig::start(1).await;
    let text = ctl(&rig, &["workers"]).run().await.ok();
    assert_eq!(
        row(&text, "Read"),
        ["Read", "ready", "Step", "Echo", "Table", "Reads", "a", "table."]
    );
    assert_eq!(row(&text, "Puppet")[1..5], ["Role", "Step", "Echo", "-"]);
    let list = &json_lines(&ctl(&rig, &["workers", "--json"]).run().await.ok())[0];
    let read = list["workers"].as_array().unwrap().iter().find(|it| it["name"] == "Read");
    assert_eq!(read.unwrap()["contextType"], "e2e.v1.Table");
    assert!(list["actorKinds"].as_array().unwrap().iter().any(|it| it["name"] == "Puppet"));
}

#[tokio::test]
async fn status_shows_outcomes_callers_and_running_jobs() {
    let rig = Rig::start(2).await;
    let call = ctl(&rig, &["call", "Step", r#"{"fail": "no"}"#]);
    call.run().await.fails(1, "WORKER_FAILED");
    let _gate = rig.occupy(1).await;
    rig.status_when(|status| status.running == 1).await;
    let text = ctl(&rig, &["status"]).run().await.ok();
    assert!(text.starts_with(&format!("{}: ready", rig.address())), "{text}");
    assert_eq!(row(&text, "cores")[1..4], ["1", "of", "2"]);
    let step = row(&text, "Step");
    assert_eq!((&step[1..3], &step[6..]), (&["1", "0"][..], &["WORKER_FAILED", "1"][..]));
    assert_eq!(row(text.split_once("OLDEST JOB").unwrap().1, "Other")[1], "holder");
}

#[tokio::test]
async fn status_has_a_line_for_each_replica_and_fails_if_one_is_gone() {
    let rig = Rig::start(3).await;
    let (up, (gone, _port)) = (rig.address().to_string(), absent_server());
    let ended = Ctl::program(BINARY, &format!("{up},{gone}"), &["status", "--json"]).run().await;
    let lines = json_lines(&ended.out);
    let of = |address: &str| lines.iter().find(|line| line["address"] == address).unwrap();
    assert_eq!((ended.code, lines.len()), (3, 2));
    assert_eq!(of(&up)["status"]["parallelism"], 3);
    assert_eq!(of(&up)["status"]["callBudgetBytes"], 1 << 30);
    assert!(of(&gone)["error"]["message"].is_string());
}

#[tokio::test]
async fn watch_follows_changes_until_its_reader_leaves() {
    let rig = Rig::start(2).await;
    let mut child = ctl(&rig, &["status", "--json", "--watch", "10ms"]).spawn();
    let mut lines = Live::of(&mut child);
    assert_eq!(lines.next().await["status"]["running"], 0);
    let _gate = rig.occupy(2).await;
    actorpool_e2e::until(async || lines.next().await["status"]["running"] == 2).await;
    drop(lines);
    ended(child).await.ok();
}

#[tokio::test]
async fn watch_waits_for_the_first_replica_but_not_for_a_mistake_to_mend() {
    let (address, _port) = absent_server();
    let watch = |server| Ctl::program(BINARY, server, &["status", "--json", "--watch", "10ms"]);
    watch("no-port").run().await.fails(2, "not a host and a port");

    let mut child = watch(&address).spawn();
    let mut lines = Live::of(&mut child);
    for _ in 0..2 {
        let line = lines.next().await;
        assert_eq!(line["address"], address);
        assert_eq!(line["error"]["reason"], "UNREACHABLE");
    }
    let _rig = Rig::with(3, |settings| settings.listen = address.parse().unwrap()).await;
    actorpool_e2e::until(async || lines.next().await["status"]["parallelism"] == 3).await;
}
