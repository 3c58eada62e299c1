use actorpool_e2e::{Gate, Rig};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::run::*;

fn load(rig: &Rig, input: &str, options: &str) -> Ctl {
    let arguments = ["load", "Step", input, "--json"].into_iter().chain(options.split(' '));
    ctl(rig, &arguments.collect::<Vec<_>>())
}

#[tokio::test]
async fn every_job_is_sent_once_and_counted_by_its_outcome() {
    let (rig, gate) = (Rig::start(2).await, Gate::counter());
    let id = gate.polite(0).gate;
    let input = json!([{"gate": id, "sleep_micros": 2000}, {"gate": id, "fail": "no"}]).to_string();
    let ended = load(&rig, &input, "--rate 200 --duration 500ms --deadline 20s").run().await;
    let report = &json_lines(&ended.out)[0];
    let number = |pointer| report.pointer(pointer).map_or(0, |it| it.as_u64().unwrap());
    // A busy machine may hold up the generator itself.
    let sent = number("/jobs") - number("/failures/NOT_SENT_BEHIND/count");
    assert!((70..130).contains(&number("/jobs")), "{report}");
    assert_eq!((ended.code, gate.arrivals().len() as u64), (1, sent));
    assert_eq!(number("/ok"), sent.div_ceil(2));
    assert_eq!(report["failures"]["WORKER_FAILED"], json!({"count": sent / 2, "message": "no"}));
    assert!(number("/latencyMicros/p50") >= 2000);
    let counts = report["histogram"].as_array().unwrap().iter().map(|it| it["count"].as_u64());
    assert_eq!(counts.sum::<Option<u64>>(), Some(number("/ok")));
}

#[tokio::test]
async fn a_server_that_never_answers_gets_no_more_than_the_open_jobs() {
    let (rig, gate) = (Rig::start(4).await, Gate::shut());
    let input = json!({"gate": gate.polite(0).gate, "checkpoints": true}).to_string();
    let options = "--rate 200 --duration 300ms --deadline 2s --max-open 3";
    let ended = load(&rig, &input, options).run().await;
    let report = &json_lines(&ended.out)[0];
    assert_eq!((ended.code, &report["latencyMicros"]), (1, &json!(null)));
    assert_eq!(report["failures"]["DEADLINE_PASSED"]["count"], 3, "{report}");
    assert!(report["failures"]["NOT_SENT_MAX_OPEN"]["count"].as_u64() > Some(0));
}

#[tokio::test]
async fn ctrl_c_ends_it_with_a_report() {
    let (rig, gate) = (Rig::start(1).await, Gate::counter());
    let input = json!({"gate": gate.polite(0).gate}).to_string();
    let child = load(&rig, &input, "--rate 100 --duration 60s --deadline 20s").spawn();
    gate.reached_by(10).await;
    kill_process(Pid::from_raw(child.id().unwrap() as i32).unwrap(), Signal::INT).unwrap();
    let report = &json_lines(&ended(child).await.out)[0];
    assert!(report["seconds"].as_f64().unwrap() < 60.0, "{report}");
}

#[tokio::test]
async fn a_load_that_cannot_be_sent_is_refused() {
    let rig = Rig::start(1).await;
    load(&rig, "[]", "--rate 1 --deadline 1s").run().await.fails(2, "is empty");
    load(&rig, "{}", "--rate 0 --deadline 1s").run().await.fails(2, "--rate");
    load(&rig, "{}", "--rate 1 --deadline 1s --duration 2d").run().await.fails(2, "to 24h");
}
