use std::{
    process::Command,
    time::{Duration, Instant},
};

use testcontainers::{ContainerAsync, GenericImage};

/// How long a test waits for something that must happen.
const PATIENCE: Duration = Duration::from_secs(90);

/// Dropping it removes it.
pub type Container = ContainerAsync<GenericImage>;

/// The name of a bridge network, which exists while it has containers.
pub struct Network(pub String);

impl Network {
    /// One that nothing else uses.
    pub fn unique() -> Self {
        Self(format!("actorpool-test-{:08x}", fastrand::u32(..)))
    }
}

/// The image that `variable` names.
pub fn image(variable: &str) -> GenericImage {
    let reference = std::env::var(variable).unwrap_or_default();
    let (name, tag) = reference
        .rsplit_once(':')
        .unwrap_or_else(|| panic!("set {variable} to an image and its tag; see .ci/containers"));
    GenericImage::new(name, tag)
}

/// What a `docker` command prints. It must succeed.
pub fn docker(arguments: &[&str]) -> String {
    let output = Command::new("docker").args(arguments).output().expect("docker is on the PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().into()
}

/// A field of a container or an image, such as `.State.Pid`.
pub fn inspect(name: &str, field: &str) -> String {
    docker(&["inspect", "--format", &["{{", field, "}}"].concat(), name])
}

/// Waits until `condition` holds, and fails the test instead of hanging.
pub async fn until(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let start = Instant::now();
    while !condition().await {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}
