//! Follows each page of the manual from the top, as a reader would.
//!
//! | Block | What happens to it |
//! |---|---|
//! | `sh` | It is run. If it starts a server, later calls go to that one |
//! | `json` or `text` after `sh` | It is compared with the output |
//! | A file, named in its first line | It is saved, for the page's commands to build or read |
//! | Other `rust` and `proto` | It must stand under `examples/`, which is built and tested |
//! | Any other | It fails, unless [`not_run`] lists it |

mod not_run;
mod page;
mod reader;
mod reference;

use serde_json::{Value, json};

use self::{
    page::{Block, Page},
    reader::Reader,
};

/// The one page that builds crates.
const TUTORIAL: &str = "docs/getting-started.md";

async fn follow(page: &Page, reader: &mut Reader) {
    let mut output = None::<String>;
    for block in page.blocks() {
        let Block { language, text } = block;
        let (name, last_output) = (&page.name, output.take());
        if not_run::is_listed(page, block) {
            continue;
        }
        let is_built = language == "toml" || name == TUTORIAL;
        match (language, last_output) {
            ("sh", _) => {
                let is_safe = ["docker ", "helm ", "kubectl "].iter().all(|it| !text.contains(it));
                let is_quick = name == TUTORIAL || !text.contains("cargo ");
                assert!(is_safe && is_quick, "{name}: list this in not_run.rs:\n{text}");
                let ran = match block.serves() {
                    true => reader.serve(text).await.map(|()| None),
                    false => reader.paste(text).map(Some),
                };
                output = ran.unwrap_or_else(|error| panic!("{name}: {text}{error}"));
            }
            ("json", Some(actual)) => {
                let agrees = contains(&crate::json(&actual), &crate::json(text));
                assert!(agrees, "{name} shows {text}but the command gives {actual}");
            }
            ("text", Some(actual)) => assert_eq!(actual, text, "{name}"),
            _ if is_built && let Some(file) = block.file_name() => reader.save(file, text),
            ("rust" | "proto", _) => assert!(is_in_an_example(block), "{name} is stale:\n{text}"),
            _ => panic!("{name}: nothing checks this, so list it in not_run.rs:\n{text}"),
        }
    }
}

fn is_in_an_example(block: Block) -> bool {
    let unindented = |text: &str| String::from_iter(text.lines().flat_map(|it| ["\n", it.trim()]));
    let extension = if block.language == "rust" { "rs" } else { block.language };
    let mut sources = page::files("examples", extension).into_iter().map(|it| Page::named(&it));
    sources.any(|source| unindented(&source.text).contains(&unindented(block.text)))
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
async fn the_tutorial_builds_a_service_and_a_game_that_calls_it() {
    follow(&Page::named(TUTORIAL), &mut Reader::beside_the_checkout().await).await;
}

#[tokio::test]
async fn every_other_page_does_what_it_shows() {
    for page in Page::all().iter().filter(|page| page.name != TUTORIAL) {
        let mut reader = Reader::new().await;
        reader.serve("ACTORPOOL_DIAGNOSTICS=true actorpool").await.unwrap();
        follow(page, &mut reader).await;
    }
}
