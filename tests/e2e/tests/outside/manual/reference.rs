//! The manual's links and its table of settings are right.

use std::{collections::BTreeSet, fs, path::Path};

use actorpool::Settings;

use super::page::{Page, root};

/// The fragment that leads to a heading on GitHub.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for page in Page::all() {
        let links = page.prose().flat_map(|line| line.split("](").skip(1));
        for link in links.map(|rest| rest.split_once(')').unwrap().0) {
            if link.starts_with("https://") {
                continue;
            }
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let own = Path::new(&page.name);
            let target = if file.is_empty() { own.into() } else { own.with_file_name(file) };
            assert!(root().join(&target).exists(), "{}: {link}", page.name);
            if !fragment.is_empty() {
                let target = Page::named(target.to_str().unwrap());
                let mut headings = target.prose().filter(|line| line.starts_with('#'));
                assert!(headings.any(|it| anchor(it) == fragment), "{}: {link}", page.name);
            }
        }
    }
}

#[test]
fn the_readme_leads_to_every_page() {
    let readme = Page::named("README.md").text;
    for page in Page::all() {
        if Path::new(&page.name).parent() == Some(Path::new("docs")) {
            assert!(readme.contains(&format!("]({})", page.name)), "{}", page.name);
        }
    }
}

/// The key and the default of each setting on the page.
fn settings_table(page: &Page) -> Vec<(&str, &str)> {
    let rows = page.prose().filter(|line| line.starts_with("| `"));
    rows.flat_map(|row| {
        let cells = Vec::from_iter(row.split('|').map(str::trim));
        cells[1].split(", ").map(move |key| (key.trim_matches('`'), cells[2]))
    })
    .collect()
}

#[test]
fn the_table_has_every_setting_and_no_other() {
    let (page, defaults) = (Page::named("docs/settings.md"), Settings::default());
    let table = settings_table(&page);
    let listed = BTreeSet::from_iter(table.iter().map(|(key, _)| key.split('.').next().unwrap()));

    let printed = format!("{defaults:#?}\n{:#?}", defaults.access);
    let fields = printed.lines().filter_map(|line| line.strip_prefix("    ")?.split_once(": "));
    let keys = (fields.map(|(name, _)| name))
        .filter(|name| !name.starts_with(' ') && !["access", "otlp"].contains(name));
    assert_eq!(listed, keys.collect());
}

#[test]
fn setting_a_listed_default_changes_nothing() {
    let page = Page::named("docs/settings.md");
    let literal = settings_table(&page).into_iter().filter_map(|(key, default)| {
        let value = default.strip_prefix('`')?.strip_suffix('`').filter(|it| !it.contains('`'))?;
        Some(format!("{key} = \"{value}\"\n"))
    });
    let (text, folder) = (String::from_iter(literal), tempfile::tempdir().unwrap());
    assert!(text.contains("max_message_size"), "{text}");

    let file = folder.path().join("defaults.toml");
    fs::write(&file, text).unwrap();
    assert_eq!(Settings::load(Some(&file), []).unwrap(), Settings::default());
}
