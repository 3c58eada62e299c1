//! Which spans a call gets.

use super::*;

const RAN: &[&str] = &["queue", "run"];
const DISPATCH: &str = "v1.Pool/Dispatch";
const STREAM_JOB: &str = "v1.Pool/DispatchStream job";
const FOR_EVER: u64 = 60_000_000;

#[tokio::test]
async fn a_job_and_a_batch_get_three_spans_that_agree_with_their_replies() {
    let collector = Collector::start().await;
    let server = exporting_to(&collector).start().await;
    let traced = |trace| server.named("match-7").traced(&parent(trace));
    let reply = traced(1).dispatch(job("Probe", spin(3000))).await.unwrap();
    let items = (0..500).map(|item| if item < 2 { failing("no") } else { echo(item) });
    let request = ForkJoinRequest { allow_partial: true, ..batch("Step", items) };
    traced(2).fork_join(request).await.unwrap();
    stop(server).await;

    let spans = collector.spans();
    assert_eq!(spans.len(), 6);
    let [call, queue, run] = &assert_trace(&spans, 1, (DISPATCH, "OK"), RAN)[..] else { panic!() };
    assert_eq!(call.attributes["actorpool.worker"], "Probe");
    assert_eq!(call.attributes["actorpool.caller"], "match-7");
    assert_eq!((queue.end - queue.start) / 1000, reply.queue_micros);
    assert_eq!(run.attributes["actorpool.run_micros"], reply.run_micros.to_string());
    assert!((run.end - run.start) / 1000 >= reply.run_micros.max(3000));
    let call = &assert_trace(&spans, 2, ("v1.Pool/ForkJoin", "OK"), RAN)[0];
    assert_eq!(call.attributes["actorpool.items"], "500");
    assert_eq!(call.attributes["actorpool.failed_items"], "2");
}

#[tokio::test]
async fn a_failed_call_shows_its_reason_and_how_far_it_got_but_none_of_its_text() {
    let collector = Collector::start().await;
    let server = exporting_to(&collector).start().await;
    let traced = |trace| server.traced(&parent(trace));
    traced(1).step(failing("secret")).await.fails("WORKER_FAILED", "secret");
    traced(2).step(panicking("secret")).await.fails("WORKER_PANICKED", "secret");
    traced(3).dispatch(job("secret", ())).await.fails("UNKNOWN_WORKER", "secret");
    let late = traced(4).within(DEADLINE).dispatch(job("Probe", spin(FOR_EVER)));
    late.await.fails("DEADLINE_PASSED", "running");
    stop(server).await;

    let spans = collector.spans();
    assert_trace(&spans, 1, (DISPATCH, "WORKER_FAILED"), RAN);
    assert_trace(&spans, 2, (DISPATCH, "WORKER_PANICKED"), RAN);
    assert_trace(&spans, 3, (DISPATCH, "UNKNOWN_WORKER"), &[]);
    let late = assert_trace(&spans, 4, (DISPATCH, "DEADLINE_PASSED"), RAN);
    assert!(u128::from(late[2].end - late[0].start) >= DEADLINE.as_nanos());
    for export in collector.exports("") {
        assert!(!String::from_utf8_lossy(&export.message).contains("secret"));
    }
}

#[tokio::test]
async fn a_call_that_is_cancelled_in_the_queue_has_no_run() {
    let collector = Collector::start().await;
    let program = exporting_to(&collector).set("PARALLELISM", 1);
    let server = program.env("OTEL_BSP_SCHEDULE_DELAY", "10").start().await;
    // It has no checkpoints, so it lends its core to nobody.
    let _holder = server.step(Step { sleep_micros: FOR_EVER, ..echo(0) });
    server.status_when(|status| status.running == 1).await;
    let queued = server.traced(&parent(1)).within(PATIENCE).dispatch(job("Other", ()));
    server.queued(1).await;
    drop(queued);

    collector.until_spans(2).await;
    drop(server);
    assert_trace(&collector.spans(), 1, (DISPATCH, "CANCELLED"), &["queue"]);
}

#[tokio::test]
async fn each_job_of_a_stream_has_a_trace_of_its_own_or_none() {
    let collector = Collector::start().await;
    let server = exporting_to(&collector).start().await;
    let mut stream = server.traced(&parent(9)).stream().await;
    let traced =
        |id, worker, step| StreamJob { traceparent: parent(id), ..stream_job(id, worker, step) };
    stream.start([
        traced(1, "Step", echo(1)),
        traced(2, "Step", failing("no")),
        traced(3, "Nobody", echo(3)),
        traced(4, "Read", echo(4)),
        stream_job(5, "Step", echo(5)),
        StreamJob { traceparent: "00-nonsense".into(), ..stream_job(6, "Step", echo(6)) },
    ]);
    assert!(stream.replies(6).await[&6].is_ok());
    stream.finish().await;
    stop(server).await;

    let spans = collector.spans();
    assert_trace(&spans, 1, (STREAM_JOB, "OK"), RAN);
    assert_trace(&spans, 2, (STREAM_JOB, "WORKER_FAILED"), RAN);
    assert_trace(&spans, 3, (STREAM_JOB, "UNKNOWN_WORKER"), &[]);
    assert_trace(&spans, 4, (STREAM_JOB, "BAD_INPUT"), &[]);
    assert_trace(&spans, 9, ("v1.Pool/DispatchStream", "OK"), &[]);
    assert_eq!(spans.len(), 9);
}

#[tokio::test]
async fn the_rust_client_passes_a_trace_on_jobs_batches_and_the_calls_of_actors() {
    let collector = Collector::start().await;
    let server = exporting_to(&collector).start().await;
    let client = actorpool_client::Client::connect(server.address().to_string()).await.unwrap();
    let steps = client.worker::<Step, Echo>("Step").await.unwrap();
    steps.traced(&parent(1)).dispatch(&echo(1), PATIENCE).await.unwrap();
    steps.traced(&parent(2)).dispatch(&heavy(1, 100 * KIB), PATIENCE).await.unwrap();
    steps.traced(&parent(3)).fork_join(&[echo(1)], PATIENCE).await.unwrap();
    for malformed in ["", "two\nlines", &"0".repeat(MIB)] {
        steps.traced(malformed).dispatch(&echo(1), PATIENCE).await.unwrap();
        steps.traced(malformed).fork_join(&[echo(1)], PATIENCE).await.unwrap();
    }

    let kind = client.actor_kind::<CounterProps, CounterMessage, CounterReply>("Counter").await;
    let kind = kind.unwrap().traced(&parent(4));
    let counter = kind.spawn("c", &CounterProps::default(), PATIENCE).await.unwrap();
    let (add, fail) =
        (CounterMessage::default(), CounterMessage { fail: true, ..Default::default() });
    counter.ask(&add, PATIENCE).await.unwrap();
    counter.traced(&parent(5)).ask(&add, PATIENCE).await.unwrap();
    counter.traced(&parent(6)).ask(&fail, PATIENCE).await.unwrap_err();
    counter.traced(&parent(7)).tell(&add, PATIENCE).await.unwrap();
    counter.traced(&parent(8)).stop(PATIENCE).await.unwrap();
    stop(server).await;

    let spans = collector.spans();
    assert_trace(&spans, 1, (STREAM_JOB, "OK"), RAN);
    assert_trace(&spans, 2, (DISPATCH, "OK"), RAN);
    assert_trace(&spans, 3, ("v1.Pool/ForkJoin", "OK"), RAN);
    assert_trace(&spans, 4, ("v1.Actors/Spawn", "OK"), RAN);
    let ask = &assert_trace(&spans, 5, ("v1.Actors/Ask", "OK"), RAN)[0];
    assert_eq!(ask.attributes["actorpool.kind"], "Counter");
    assert_eq!(ask.attributes["actorpool.actor_id"], counter.id());
    assert_trace(&spans, 6, ("v1.Actors/Ask", "WORKER_FAILED"), RAN);
    assert_trace(&spans, 7, ("v1.Actors/Tell", "OK"), &[]);
    assert_trace(&spans, 8, ("v1.Actors/Stop", "OK"), &[]);
    assert_eq!(spans.len(), 20);
}
