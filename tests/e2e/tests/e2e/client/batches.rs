use super::*;

fn values(echoes: Vec<Echo>) -> Vec<u64> {
    echoes.iter().map(|echo| echo.value).collect()
}

#[tokio::test]
async fn a_costly_batch_is_split_across_replicas_and_a_cheap_one_is_not() {
    let rigs = rigs(3, |_| {}).await;
    let step = worker("Step", &rigs).await;
    let items: Vec<_> = (0..30).map(|value| Step { sleep_micros: 1000, ..echo(value) }).collect();
    for round in 1..=2 {
        assert_eq!(values(step.fork_join(&items, PATIENCE).await.unwrap()), Vec::from_iter(0..30));
        assert_eq!(accepted("Step", &rigs).await, [round; 3]);
    }
    until(async || {
        let before: u64 = accepted("Step", &rigs).await.iter().sum();
        step.fork_join(&[echo(1), echo(2), echo(3)], PATIENCE).await.unwrap();
        accepted("Step", &rigs).await.iter().sum::<u64>() == before + 1
    })
    .await;
    assert_eq!(step.fork_join(&[], PATIENCE).await, Ok(Vec::new()));
}

#[tokio::test]
async fn a_batch_beyond_the_servers_limits_keeps_its_order() {
    let limits =
        |it: &mut actorpool::Settings| (it.max_message_size, it.max_batch_items) = (16 * KIB, 100);
    let step_rigs = rigs(2, limits).await;
    let step = worker("Step", &step_rigs).await;
    for item in [|value| echo(value), |value| heavy(value, KIB), |value| padded(value, KIB)] {
        let items: Vec<_> = (0..1000).map(item).collect();
        assert_eq!(
            values(step.fork_join(&items, PATIENCE).await.unwrap()),
            Vec::from_iter(0..1000)
        );
        let each = step.fork_join_partial(&items, PATIENCE).await.unwrap();
        assert_eq!(
            values(each.into_iter().collect::<Result<_, _>>().unwrap()),
            Vec::from_iter(0..1000)
        );
    }
}

#[tokio::test]
async fn failures_carry_their_index_in_the_whole_batch() {
    let limits =
        |it: &mut actorpool::Settings| (it.max_message_size, it.max_batch_items) = (16 * KIB, 100);
    let step_rigs = rigs(3, limits).await;
    let step = worker("Step", &step_rigs).await;
    for (bad, reason, words) in [
        (failing("no: luck"), "WORKER_FAILED", "no: luck"),
        (heavy(0, 20 * KIB), "TOO_LARGE", "the request"),
        (padded(0, 20 * KIB), "TOO_LARGE", "the reply"),
    ] {
        let mut items: Vec<_> = (0..1000).map(echo).collect();
        (items[437], items[438], items[901]) = (bad.clone(), bad.clone(), bad);
        let error = refused(step.fork_join(&items, PATIENCE).await, reason, words);
        assert!(error.to_string().starts_with(&format!("item 437: {words}")), "{error}");

        for (index, result) in
            step.fork_join_partial(&items, PATIENCE).await.unwrap().into_iter().enumerate()
        {
            match index {
                437 | 438 | 901 => assert_eq!(refused(result, reason, words).item(), Some(index)),
                _ => assert_eq!(result.unwrap().value, index as u64),
            }
        }
    }
}

#[tokio::test]
async fn a_partial_batch_keeps_what_finished_before_its_deadline() {
    let (rigs, gate) = (rigs(1, |_| {}).await, Gate::shut());
    let step = worker("Step", &rigs).await;
    let results = step.fork_join_partial(&[echo(1), gate.polite(2)], 5 * DEADLINE).await.unwrap();
    let [first, second] = results.try_into().unwrap();
    assert_eq!(first.unwrap().value, 1);
    assert_eq!(refused(second, "DEADLINE_PASSED", "").item(), Some(1));
}

#[tokio::test]
async fn the_parts_of_a_partial_batch_all_stop_at_four_fifths_of_its_time() {
    let (rigs, gate) = (rigs(1, |it| it.max_batch_items = 1).await, Gate::shut());
    let items: Vec<_> = (0..10).map(|value| gate.polite(value)).collect();
    let results =
        worker("Step", &rigs).await.fork_join_partial(&items, 5 * DEADLINE).await.unwrap();
    refused(results[9].clone(), "DEADLINE_PASSED", "before the item was sent");
}
