use std::time::{Duration, Instant};

/// How long a test waits for something that must happen.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// A deadline that is meant to pass, but only after a busy machine has started the job.
pub const DEADLINE: Duration = Duration::from_millis(400);

/// Fails the test instead of hanging.
#[track_caller]
pub fn patiently<F: Future>(future: F) -> impl Future<Output = F::Output> {
    let caller = std::panic::Location::caller();
    async move {
        let output = tokio::time::timeout(PATIENCE, future).await;
        output.unwrap_or_else(|_| panic!("gave up waiting at {caller}"))
    }
}

/// Waits until `condition` holds.
#[track_caller]
pub fn until(mut condition: impl AsyncFnMut() -> bool) -> impl Future<Output = ()> {
    patiently(async move {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    })
}

/// Asserts that [`DEADLINE`] has passed since `start`, and the default deadline is still far off.
#[track_caller]
pub fn assert_on_time(start: Instant) {
    let elapsed = start.elapsed();
    assert!((DEADLINE..DEADLINE + Duration::from_secs(3)).contains(&elapsed), "took {elapsed:?}");
}
