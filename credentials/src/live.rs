use std::{
    path::PathBuf,
    sync::{Arc, RwLock},
    time::Duration,
};

use crate::File;

/// Contents are compared, because times and notifications both miss a swapped symbolic link.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// A value that is made from files, and made again when they change.
pub struct Live<T>(Arc<RwLock<T>>);

impl<T: Send + Sync + 'static> Live<T> {
    /// A value that never changes.
    pub fn fixed(value: T) -> Self {
        Self(Arc::new(RwLock::new(value)))
    }

    /// `make` is given the files in the order of `paths`. `report` hears once of each change, after
    /// the value has been replaced or has been kept because the files are unusable.
    ///
    /// A thread of its own reads them, so that a slow disk holds up no call. It ends with the value.
    pub fn follow(
        paths: Vec<PathBuf>,
        make: impl Fn(&[File]) -> Result<T, String> + Send + 'static,
        report: impl Fn(Result<(), String>) + Send + 'static,
    ) -> Result<Self, String> {
        let is_fixed = paths.is_empty();
        let read = move || paths.iter().map(|path| File::read(path)).collect::<Result<Vec<_>, _>>();
        let files = read()?;
        let live = Self::fixed(make(&files)?);
        if is_fixed {
            return Ok(live);
        }

        let (value, mut changes) = (Arc::downgrade(&live.0), Changes::after(Ok(files)));
        let poll = move || {
            loop {
                std::thread::sleep(POLL_INTERVAL);
                let Some(value) = value.upgrade() else { return };
                if let Some(files) = changes.see(read()) {
                    let made = files.and_then(|files| make(&files));
                    report(made.map(|made| *value.write().expect("no writer panics") = made));
                }
            }
        };
        let thread = std::thread::Builder::new().name("credentials".into()).spawn(poll);
        thread.map(|_| live).map_err(|error| format!("cannot start a thread: {error}"))
    }

    /// Looks at the present value.
    pub fn with<R>(&self, look: impl FnOnce(&T) -> R) -> R {
        look(&self.0.read().expect("no writer panics"))
    }
}

/// A change counts once it has been seen twice in a row. The first half of a token is a token too.
struct Changes<T> {
    settled: T,
    last: T,
}

impl<T: Clone + PartialEq> Changes<T> {
    fn after(first: T) -> Self {
        Self { settled: first.clone(), last: first }
    }

    fn see(&mut self, seen: T) -> Option<T> {
        let before = std::mem::replace(&mut self.last, seen);
        (before == self.last && before != self.settled).then(|| {
            self.settled.clone_from(&before);
            before
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_counts_once_and_only_when_it_has_settled() {
        let mut changes = Changes::after("old");
        let seen = ["old", "", "ne", "new", "new", "new"].map(|text| changes.see(text));
        assert_eq!(seen, [None, None, None, None, Some("new"), None]);
    }
}
