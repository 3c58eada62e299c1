//! The blocks that these tests do not run. Every other one is run or compared.

use super::page::{Block, Page};

/// A page, how blocks on it begin, and why they are left out.
const NOT_RUN: &[(&str, &str, &str)] = &[
    // Checked elsewhere.
    ("docs/actorpoolctl.md", "", "client/tests/ctl/manual.rs runs the whole page"),
    ("docs/kubernetes.md", "resources:", ".ci/cluster renders the chart with these values"),
    // Something close to them is run, but not their text.
    ("README.md", "cargo run --release", ".ci/run does these without optimisation"),
    ("README.md", "cargo install", ".ci/install does it without optimisation"),
    ("docs/getting-started.md", "cargo install", ".ci/install does it without optimisation"),
    ("docs/docker.md", "docker build", ".ci/containers does it on a stand-in for the builder"),
    ("docs/docker.md", "IMAGE=", ".ci/containers runs the tests, but not the benchmark"),
    ("docs/fuzzing.md", "apt-get", "the tests run the same targets on seeded inputs"),
    ("docs/kubernetes.md", "helm", ".ci/cluster installs and upgrades on a cluster of its own"),
    ("docs/languages.md", "apt-get", ".ci/run installs the same, and calls callers/run"),
    ("docs/languages.md", "printf", "callers/run plays both games, with time for a busy machine"),
    ("docs/languages.md", "ready", "the output of those games"),
    // Never run.
    ("docs/docker.md", "docker compose", "it pulls images from a registry"),
    ("docs/languages.md", "var channel", "it needs Unity"),
    ("docs/languages.md", "func plan", "it needs Godot"),
    ("docs/languages.md", "local HttpService", "it needs Roblox"),
    // Neither commands nor code.
    ("docs/architecture.md", "I/O threads", "a diagram"),
    ("docs/telemetry.md", "tick", "a diagram"),
    ("docs/telemetry.md", r#"{"timestamp""#, "a sample of the log"),
    ("docs/workers/grid.md", r#"{"base_id""#, "the form of a request"),
    ("docs/workers/loot.md", "below(n)", "pseudocode"),
    ("docs/workers/terrain.md", "mix(h)", "pseudocode"),
];

fn begins(block: Block, start: &str) -> bool {
    block.text.trim_start().starts_with(start)
}

pub(super) fn is_listed(page: &Page, block: Block) -> bool {
    NOT_RUN.iter().any(|&(name, start, _)| name == page.name && begins(block, start))
}

#[test]
fn every_listed_block_still_exists() {
    for &(name, start, _) in NOT_RUN {
        assert!(Page::named(name).blocks().any(|block| begins(block, start)), "{name}: {start}");
    }
}
