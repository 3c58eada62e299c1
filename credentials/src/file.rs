use std::{
    fmt::Display,
    io::Read,
    path::{Path, PathBuf},
};

use encoding_rs_io::DecodeReaderBytes;

/// Several times a bundle of every public authority.
const MAX_BYTES: u64 = 1 << 20;

/// The text of a file at one moment.
#[derive(Clone, PartialEq, Eq)]
pub struct File {
    path: PathBuf,
    pub(crate) text: String,
}

impl File {
    pub(crate) fn read(path: &Path) -> Result<Self, String> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|it| DecodeReaderBytes::new(it).take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| format!("cannot read {}: {error}", shown(path)))?;
        let text = String::from_utf8_lossy(&bytes);
        let lines = text.lines().flat_map(|line| line.split('\r'));
        // Files that were joined, as a chain is, each bring a byte-order mark along.
        let text = lines.flat_map(|it| [it.trim_start_matches('\u{feff}').trim(), "\n"]).collect();
        let file = Self { path: path.into(), text };
        match bytes.len() as u64 {
            ..=MAX_BYTES => Ok(file),
            _ => Err(file.fault("it is over the limit of 1 MiB")),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn fault(&self, what: impl Display) -> String {
        format!("{}: {what}", self.path.display())
    }
}

/// A key or a token is easily given in place of its path.
fn shown(path: &Path) -> String {
    let path = path.display().to_string();
    let is_one_long_word = path.len() >= 16 && !path.contains('.') && !path.starts_with('/');
    match () {
        () if path.contains("-----BEGIN") => "PEM text as if it were a path".into(),
        () if is_one_long_word => "a file whose name looks like a token".into(),
        () => path,
    }
}
