//! ListWorkers, GetStatus and the admin port.

use std::collections::HashMap;

use actorpool_e2e::*;

/// The value of the one sample of `name` that has all of `labels`.
pub(crate) async fn metric(rig: &Rig, name: &str, labels: &[&str]) -> f64 {
    let (_, page) = rig.admin("/metrics").await;
    let samples = page.lines().filter(|line| {
        line.split(['{', ' ']).next() == Some(name) && labels.iter().all(|it| line.contains(it))
    });
    let [sample] = samples.collect::<Vec<_>>()[..] else { panic!("{name} {labels:?} in {page}") };
    sample.rsplit(' ').next().unwrap().parse().unwrap()
}

fn counts<const N: usize>(counts: [(&str, u64); N]) -> HashMap<String, u64> {
    counts.map(|(outcome, count)| (outcome.into(), count)).into()
}

/// Three calls with five items, of which one call and two items fail.
async fn mixed_traffic(client: &Client) {
    client.step(echo(1)).await.unwrap();
    client.step(failing("no")).await.unwrap_err();
    let items = batch("Step", [echo(1), failing("no"), echo(3)]);
    client.fork_join(ForkJoinRequest { allow_partial: true, ..items }).await.unwrap();
}

#[tokio::test]
async fn workers_are_listed_by_name_with_their_descriptions_and_types() {
    let workers = Rig::start(1).await.workers().await;
    let names = Vec::from_iter(workers.iter().map(|worker| &*worker.name));
    let registry = registry();
    let mut expected: Vec<_> = registry.names().chain(["Probe"]).collect();
    expected.sort_by_key(|name| name.to_lowercase());
    assert_eq!(names, expected);

    let read = WorkerInfo {
        name: "Read".into(),
        description: "Reads a table.".into(),
        input_type: "e2e.v1.Step".into(),
        output_type: "e2e.v1.Echo".into(),
        context_type: "e2e.v1.Table".into(),
        patch_type: "e2e.v1.Step".into(),
        state: WorkerState::Ready.into(),
        state_cause: String::new(),
    };
    let named = |name| workers.iter().find(|worker| worker.name == name).unwrap();
    assert_eq!(*named("Read"), read);
    assert_eq!(named("Step").description, "Does what its fields say, in their order.");
    assert_eq!(named("Step").context_type, "");
}

#[tokio::test]
async fn probe_is_registered_only_with_diagnostics() {
    let rig = Rig::with(1, |settings| settings.diagnostics = false).await;
    rig.dispatch(job("Probe", ())).await.fails("UNKNOWN_WORKER", "");
}

#[tokio::test]
async fn the_status_shows_what_runs_and_waits_and_for_whom() {
    let rig = Rig::start(2).await;
    let _held = rig.occupy(2).await;
    let _waiting = rig.named("zone-7").step(echo(1));
    let status = rig.status_when(|status| status.queued == 1).await;

    assert_eq!(
        (status.parallelism, status.running, status.stuck, status.connections),
        (2, 2, 0, 1)
    );
    assert_eq!(status.version, env!("CARGO_PKG_VERSION"));
    assert!(!status.replica.is_empty() && !status.parallelism_reason.is_empty());
    let jobs = Vec::from_iter(status.oldest_jobs.iter().map(|job| (&*job.worker, &*job.caller)));
    assert_eq!(jobs, [("Other", "holder"); 2]);
    assert!(status.oldest_jobs[0].age_micros >= status.oldest_jobs[1].age_micros);
    assert!(status.busiest_callers.iter().any(|it| it.name == "zone-7" && it.queued == 1));
}

#[tokio::test]
async fn the_busiest_caller_comes_first() {
    let rig = Rig::start(1).await;
    rig.named("light").step(echo(1)).await.unwrap();
    rig.named("heavy").step(Step { sleep_micros: 300_000, ..echo(2) }).await.unwrap();
    assert_eq!(rig.settled().await.busiest_callers[0].name, "heavy");
}

#[tokio::test]
async fn the_status_and_the_metrics_count_calls_and_items_alike() {
    let rig = Rig::start(2).await;
    mixed_traffic(&rig).await;

    let figures = rig.figures("Step").await;
    assert_eq!(figures.accepted, 3);
    assert_eq!(figures.outcomes, counts([("OK", 2), ("WORKER_FAILED", 1)]));
    assert_eq!(figures.items, counts([("OK", 3), ("WORKER_FAILED", 2)]));
    for (name, counts) in [("calls", figures.outcomes), ("items", figures.items)] {
        for (outcome, count) in counts {
            let labels = [r#"worker="Step""#, &format!(r#"outcome="{outcome}""#)];
            assert_eq!(
                metric(&rig, &format!("actorpool_{name}_total"), &labels).await,
                count as f64
            );
        }
    }
}

#[tokio::test]
async fn the_metrics_cover_times_gauges_and_contexts() {
    let rig = Rig::start(1).await;
    rig.step(Step { sleep_micros: 5000, ..echo(1) }).await.unwrap();
    rig.share("Read", &table(echo(1), 1234)).await.unwrap();
    rig.dispatch(job("Read", ()).on("gone")).await.unwrap_err();
    let _held = rig.occupy(1).await;
    let _waiting = rig.step(echo(2));
    rig.queued(1).await;

    let step = r#"worker="Step""#;
    for (name, labels, expected) in [
        ("queue_time_seconds_count", &[step][..], 1.0),
        ("run_time_seconds_bucket", &[step, r#"le="0.00001""#], 0.0),
        ("run_time_seconds_bucket", &[step, r#"le="60""#], 1.0),
        ("queued", &[], 1.0),
        ("running", &[], 1.0),
        ("stuck", &[], 0.0),
        ("context_misses_total", &[], 1.0),
        ("context_memory_bytes", &[], 1234.0),
        ("context_size_bytes_sum", &[], 1234.0),
        ("context_prepare_time_seconds_count", &[], 1.0),
    ] {
        assert_eq!(metric(&rig, &format!("actorpool_{name}"), labels).await, expected, "{name}");
    }
    assert!(metric(&rig, "actorpool_pool_busy_seconds_total", &[step]).await >= 0.005);
    assert!(metric(&rig, "actorpool_io_busy_seconds_total", &[]).await > 0.0);
    assert!(metric(&rig, "actorpool_throttled_seconds_total", &[]).await.is_finite());
}

#[tokio::test]
async fn no_label_takes_a_callers_text() {
    let rig = Rig::start(1).await;
    let caller = rig.named("xyzzy");
    mixed_traffic(&caller).await;
    for request in [job("xyzzy", ()), job("Read", ()).on("xyzzy"), job("Step", failing("xyzzy"))] {
        caller.dispatch(request).await.unwrap_err();
    }
    let (_, page) = rig.admin("/metrics").await;
    assert!(page.contains("UNKNOWN_WORKER") && !page.contains("xyzzy"), "{page}");
}

#[tokio::test]
async fn the_admin_port_answers_its_probes_and_names_its_pages() {
    let rig = Rig::start(1).await;
    assert_eq!((rig.admin("/livez").await.0, rig.admin("/readyz").await.0), (200, 200));
    let (status, body) = rig.admin("/").await;
    assert!(status == 404 && body.contains("/metrics"), "{status} {body}");
}
