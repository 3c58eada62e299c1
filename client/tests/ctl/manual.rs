use std::path::Path;

use actorpool_e2e::Rig;

use crate::run::*;

/// After a command, a `json` block is all of its output, a `console` block all of its errors, and
/// a `text` block a sample of a report.
#[tokio::test]
async fn every_command_in_the_manual_does_what_the_page_shows() {
    let page = include_str!("../../../docs/actorpoolctl.md");
    let fenced = page.split("```").skip(1).step_by(2);
    let blocks: Vec<_> = fenced.map(|block| block.split_once('\n').unwrap()).collect();
    let (rig, folder) = (Rig::start(2).await, tempfile::tempdir().unwrap());
    let path = format!("{}:/usr/bin:/bin", Path::new(BINARY).parent().unwrap().display());

    let mut commands = 0;
    for (index, (_, script)) in blocks.iter().enumerate().filter(|(_, block)| block.0 == "sh") {
        let mut shell = Ctl::program("/bin/sh", &rig.address().to_string(), &["-ec", script]);
        shell.0.env("PATH", &path).current_dir(&folder);
        let ended = shell.run().await;
        match blocks.get(index + 1) {
            Some(("json", shown)) => assert_eq!(ended.ok(), *shown, "{script}"),
            Some(("console", shown)) => assert_eq!(ended.err, *shown, "{script}"),
            Some(("text", shown)) => {
                // A busy machine may miss the deadlines of a load, which then exits with 1.
                assert!(ended.code <= 1 && ended.err.is_empty(), "{script}: {ended:?}");
                assert!(
                    heading(shown).is_some_and(|it| Some(it) == heading(&ended.out)),
                    "{ended:?}"
                );
            }
            _ => _ = ended.ok(),
        }
        commands += 1;
    }
    assert!(commands >= 5);
}

/// The first heading of a table.
fn heading(text: &str) -> Option<Vec<&str>> {
    let is_heading = |line: &&str| !line.is_empty() && !line.contains(char::is_lowercase);
    Some(text.lines().find(is_heading)?.split_whitespace().collect())
}
