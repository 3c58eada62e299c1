//! The curl and grpcurl calls in the README and the manual work as printed.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::{paste, server};

const DOCUMENTED_ADDRESS: &str = "localhost:50051";

fn pages() -> Vec<PathBuf> {
    let root = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folders = ["docs", "docs/workers"].map(|folder| fs::read_dir(root.join(folder)).unwrap());
    let manual = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let manual = manual.filter(|path| path.extension().is_some_and(|it| it == "md"));
    manual.chain([root.join("README.md")]).collect()
}

/// The language and the text of each fenced block.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.split_once('\n')).collect()
}

/// Whether a block starts with curl or grpcurl, or with `NAME=$(` and one of them.
fn is_a_call(script: &str) -> bool {
    let first = script.split_whitespace().next().unwrap_or_default();
    matches!(first.rsplit("=$(").next(), Some("curl" | "grpcurl"))
}

/// A reader's terminal, which keeps its variables from one block to the next.
struct Shell {
    variables: NamedTempFile,
}

impl Shell {
    fn new() -> Self {
        Self { variables: NamedTempFile::new().unwrap() }
    }

    fn paste(&self, script: &str) -> Result<String, String> {
        let file = self.variables.path().display();
        paste(&format!("set -au; source '{file}'\n{script}\nexport -p > '{file}'"))
    }
}

/// Whether `actual` has every field that `shown` has. A page may leave fields out, but no element.
fn contains(actual: &Value, shown: &Value) -> bool {
    match (actual, shown) {
        (Value::Object(actual), Value::Object(shown)) => {
            shown.iter().all(|(key, shown)| actual.get(key).is_some_and(|it| contains(it, shown)))
        }
        (Value::Array(actual), Value::Array(shown)) => {
            actual.len() == shown.len() && actual.iter().zip(shown).all(|(a, b)| contains(a, b))
        }
        _ => actual == shown,
    }
}

#[test]
fn a_page_may_leave_fields_out_but_not_get_them_wrong() {
    let actual = json!({"a": [{"x": 1, "y": 2}], "b": 3});
    assert!(contains(&actual, &json!({"a": [{"x": 1}]})));
    for wrong in [json!({"a": [{"x": 2}]}), json!({"a": []}), json!({"c": 3}), json!({"b": "3"})] {
        assert!(!contains(&actual, &wrong), "{wrong}");
    }
}

#[tokio::test]
async fn every_documented_call_gives_the_documented_reply() {
    let mut calls = 0;
    for path in pages() {
        let name = path.display();
        let page = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{name}: {error}"));
        // A reader starts a server, and then follows one page from the top.
        let (server, blocks) = (server().await, blocks(&page));
        let shell = Shell::new();
        for (index, &(language, script)) in blocks.iter().enumerate() {
            if language != "sh" || !is_a_call(script) {
                continue;
            }
            assert_eq!(
                script.matches(DOCUMENTED_ADDRESS).count(),
                script.matches("curl ").count(),
                "{name}: each call must go to {DOCUMENTED_ADDRESS}, to be redirected: {script}"
            );
            let reply =
                shell.paste(&script.replace(DOCUMENTED_ADDRESS, &server.address().to_string()));
            let reply = reply.unwrap_or_else(|error| panic!("{name}: {script}{error}"));
            if let Some(("json", shown)) = blocks.get(index + 1) {
                let agrees = contains(&crate::json(&reply), &crate::json(shown));
                assert!(agrees, "{name}: {script}shows {shown}but gives {reply}");
            }
            calls += 1;
        }
    }
    assert!(calls > 0, "no call was found");
}
