//! Reads the README and the manual.

use std::{
    fs,
    path::{Path, PathBuf},
};

pub(super) struct Page {
    /// Its path from the repository's root.
    pub name: String,
    pub text: String,
}

/// A fenced block.
#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    pub language: &'a str,
    pub text: &'a str,
}

pub(super) fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// The files under `folder` with this extension, from the repository's root.
pub(super) fn files(folder: &str, extension: &str) -> Vec<String> {
    let all = walkdir::WalkDir::new(root().join(folder)).sort_by_file_name();
    (all.into_iter().map(|entry| entry.unwrap().into_path()))
        .filter(|path| path.extension().is_some_and(|it| it == extension))
        .map(|path| path.strip_prefix(root()).unwrap().display().to_string())
        .collect()
}

impl Page {
    pub(super) fn all() -> Vec<Self> {
        let names = files("docs", "md").into_iter().chain(["README.md".into()]);
        names.map(|name| Self::named(&name)).collect()
    }

    pub(super) fn named(name: &str) -> Self {
        let text = fs::read_to_string(root().join(name));
        Self { name: name.into(), text: text.unwrap_or_else(|error| panic!("{name}: {error}")) }
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = Block<'_>> {
        self.text.split("```").skip(1).step_by(2).map(|fenced| {
            let (language, text) = fenced.split_once('\n').unwrap();
            Block { language, text }
        })
    }

    /// The lines outside the blocks.
    pub(super) fn prose(&self) -> impl Iterator<Item = &str> {
        self.text.split("```").step_by(2).flat_map(str::lines)
    }
}

impl<'a> Block<'a> {
    /// The file that a first line such as `// src/main.rs` tells the reader to save it as.
    pub(super) fn file_name(self) -> Option<&'a str> {
        let (_, name) = self.text.lines().next()?.split_once(' ')?;
        let extension = if self.language == "rust" { "rs" } else { self.language };
        (!name.contains(' ') && Path::new(name).extension()? == extension).then_some(name)
    }

    /// Whether its last line runs a server, which keeps the terminal.
    pub(super) fn serves(self) -> bool {
        let last = self.text.lines().last().unwrap_or_default();
        let program = last.split(' ').find(|word| !word.contains('='));
        program == Some("actorpool") || last == "cargo run"
    }
}
