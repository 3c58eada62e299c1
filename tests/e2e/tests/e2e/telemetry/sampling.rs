//! Which calls are traced.

use std::time::Instant;

use super::*;

/// Runs a job for each traceparent. Gives the spans of the calls, and the log.
async fn sample(variables: &[(&str, &str)], parents: Vec<String>) -> (Vec<Span>, String) {
    let collector = Collector::start().await;
    let program = exporting_to(&collector);
    let server =
        variables.iter().fold(program, |it, (name, value)| it.env(name, value)).start().await;
    let (mut stream, count) = (server.stream().await, parents.len());
    stream.start(
        (0..)
            .zip(parents)
            .map(|(id, traceparent)| StreamJob { traceparent, ..stream_job(id, "Step", ()) }),
    );
    assert!(stream.replies(count).await.values().all(Result::is_ok));
    stream.finish().await;
    let log = stop(server).await;
    (collector.spans().into_iter().filter(|span| span.name.ends_with("job")).collect(), log)
}

#[tokio::test]
async fn by_default_only_a_sampled_parent_is_continued_and_the_sampler_changes_that() {
    let parents = vec![parent(1), parent(2).replace("-01", "-00"), String::new(), "01".into()];
    for (sampler, continued, roots) in
        [("", 1, 0), ("parentbased_always_on", 1, 2), ("always_on", 2, 2), ("always_off", 0, 0)]
    {
        let (spans, _) = sample(&[("OTEL_TRACES_SAMPLER", sampler)], parents.clone()).await;
        let under = |parent| spans.iter().filter(|span| span.parent == parent).count();
        assert_eq!((under(CALLERS_SPAN), under("")), (continued, roots), "{sampler}");
    }
}

#[tokio::test]
async fn a_ratio_samples_that_part_of_the_calls() {
    let variables =
        [("OTEL_TRACES_SAMPLER", "parentbased_traceidratio"), ("OTEL_TRACES_SAMPLER_ARG", "0.1")];
    let (spans, _) = sample(&variables, vec![String::new(); 2000]).await;
    // More than seven standard deviations either way.
    assert!((100..300).contains(&spans.len()), "{}", spans.len());
}

#[tokio::test]
async fn callers_that_sample_everything_get_a_thousand_traces_a_second() {
    let start = Instant::now();
    let (spans, log) = sample(&[], (1..=5000).map(parent).collect()).await;
    let most = 1000 * (start.elapsed().as_secs() as usize + 1);
    assert!((1000..=most.min(4999)).contains(&spans.len()), "{}", spans.len());
    assert_eq!(log.matches("sample fewer").count(), 1, "{log}");
}
