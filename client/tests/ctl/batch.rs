use std::{fs::File, io::Read};

use actorpool_e2e::{Gate, MIB, Rig, patiently};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use serde_json::json;
use tokio::io::AsyncWriteExt;

use crate::run::*;

fn steps(count: u64) -> String {
    (0..count).map(|value| format!("{{\"value\": {value}}}\n")).collect()
}

#[tokio::test]
async fn many_rounds_over_two_replicas_keep_their_order_and_context() {
    let rigs = [Rig::start(1).await, Rig::start(1).await];
    let both = format!("{},{}", rigs[0].address(), rigs[1].address());
    let arguments = ["batch", "Read", "--context", r#"{"step": {"value": 7}}"#];
    let out = Ctl::program(BINARY, &both, &arguments).feed(steps(20_000)).await.ok();
    assert!(echoes(&out).into_iter().eq((0..20_000).map(Some)));
    assert!(json_lines(&out).iter().all(|line| line["table"] == "7"));
}

#[tokio::test]
async fn no_items_give_no_lines() {
    let rig = Rig::start(1).await;
    for input in ["", "\n", "[]"] {
        assert_eq!(ctl(&rig, &["batch", "Step"]).feed(input).await.ok(), "");
    }
}

#[tokio::test]
async fn the_first_failure_ends_it_after_the_results_before_it() {
    let rig = Rig::start(2).await;
    for (bad, code, words) in [
        (r#"{"fail": "no"}"#, 1, "<stdin>:301:1: WORKER_FAILED: no"),
        (r#"{"valu": 1}"#, 2, "<stdin>:301:"),
        ("nonsense", 2, "<stdin>:301:"),
    ] {
        let input = format!("{}{bad}\n{}", steps(300), steps(5));
        let ended = ctl(&rig, &["batch", "Step"]).feed(input).await.fails(code, words);
        assert!(echoes(&ended.out).into_iter().eq((0..300).map(Some)));
    }
}

#[tokio::test]
async fn keeping_going_gives_each_failure_its_own_line_and_message() {
    let rig = Rig::start(2).await;
    // Neighbours share a message in the server's reply, and only a hundred groups have one.
    let fails = |value: &u64| !value.is_multiple_of(3);
    let step = |value| match fails(&value) {
        true => format!("{{\"fail\": \"no {value}\"}}\n"),
        false => format!("{{\"value\": {value}}}\n"),
    };
    let input: String = (0..1200).map(step).collect();
    let ended = ctl(&rig, &["batch", "Step", "--keep-going"]).feed(input).await.fails(1, "");
    assert!(echoes(&ended.out).into_iter().eq((0..1200).map(|it| (!fails(&it)).then_some(it))));
    let error = |value| format!("error: <stdin>:{}:1: WORKER_FAILED: no {value}\n", value + 1);
    assert_eq!(ended.err, (0..1200).filter(fails).map(error).collect::<String>());
}

#[tokio::test]
async fn keeping_going_passes_a_wrong_field_but_not_broken_json() {
    let rig = Rig::start(1).await;
    let input = "{\"valu\": 1}\n{\"value\": 2}\n{\"value\" 3}\n{\"value\": 4}\n";
    let ended = ctl(&rig, &["batch", "Step", "-k"]).feed(input).await.fails(2, "<stdin>:3:10: ");
    assert_eq!(echoes(&ended.out), [None, Some(2)]);
}

#[tokio::test]
async fn an_item_that_misses_the_deadline_takes_no_others_with_it() {
    let (rig, gate) = (Rig::start(1).await, Gate::shut());
    let endless = json!({"gate": gate.polite(0).gate, "checkpoints": true});
    let batch = ctl(&rig, &["batch", "Step", "-k", "--deadline", "1s"]);
    let ended =
        batch.feed(format!("{endless}\n{}", steps(9))).await.fails(1, ":1:1: DEADLINE_PASSED");
    assert!(echoes(&ended.out).into_iter().eq([None].into_iter().chain((0..9).map(Some))));
}

#[tokio::test]
async fn results_that_do_not_fit_one_reply_all_arrive() {
    let rig = Rig::with(1, |settings| settings.max_message_size = MIB).await;
    let input = "{\"value\": 1, \"reply_bytes\": 200000}\n".repeat(12);
    assert_eq!(echoes(&ctl(&rig, &["batch", "Step"]).feed(input).await.ok()), [Some(1); 12]);
}

#[tokio::test]
async fn a_pipe_gets_each_result_before_it_sends_the_next_item() {
    let rig = Rig::start(1).await;
    let mut child = ctl(&rig, &["batch", "Step"]).spawn();
    let (mut stdin, mut results) = (child.stdin.take().unwrap(), Live::of(&mut child));
    for value in ["1", "2"] {
        stdin.write_all(format!("{{\"value\": {value}}}\n").as_bytes()).await.unwrap();
        assert_eq!(results.next().await["value"], value);
    }
    // The reader has seen enough, while standard input stays open.
    drop(results);
    stdin.write_all(b"{}\n").await.unwrap();
    ended(child).await.ok();
}

#[tokio::test]
async fn a_terminal_shows_progress_while_items_run() {
    let (rig, gate) = (Rig::start(1).await, Gate::shut());
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("{}\n{}", json!({"gate": gate.polite(0).gate}), steps(2)))
        .unwrap();
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let mut screen = File::from(openpt(flags).unwrap());
    unlockpt(&screen).unwrap();
    let mut batch = ctl(&rig, &["batch", "Step", file.path().to_str().unwrap()]);
    batch.0.env("TERM", "xterm").stderr(ioctl_tiocgptpeer(&screen, flags).unwrap());
    let child = batch.spawn();

    let watch = tokio::task::spawn_blocking(move || {
        let (mut shown, mut buffer) = (String::new(), [0; 4096]);
        while !shown.contains("0 of 3 items") {
            let count = screen.read(&mut buffer).unwrap();
            shown += &String::from_utf8_lossy(&buffer[..count]);
        }
        screen
    });
    let _screen = patiently(watch).await.unwrap();
    gate.open();
    assert_eq!(echoes(&ended(child).await.ok()), [Some(0), Some(0), Some(1)]);
}
