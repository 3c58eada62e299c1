//! The contexts that the settings name. They are prepared before the server is ready, and stay.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use actorpool_proto::v1::PreloadedContext;
use bytes::Bytes;
use parking_lot::Mutex;

use super::{Kind, Recipe, Stored};
use crate::{
    Settings, StartError,
    clock::Moment,
    failure::{Failure, Overload},
    memory::{Account, Charge},
    pool::Caller,
    replica::Replica,
    rpc::from_json,
    workers::Catalog,
};

pub(crate) struct Preload {
    path: PathBuf,
    kind: Arc<Kind>,
    /// Empty once its preparation has begun.
    source: Mutex<Bytes>,
    /// Holding it keeps it from being evicted.
    stored: OnceLock<Arc<Stored>>,
}

impl Preload {
    pub(crate) fn read_all(
        settings: &Settings,
        catalog: &Catalog,
    ) -> Result<Vec<Self>, StartError> {
        let mut all = Vec::new();
        for (user, paths) in &settings.preload {
            let variable = format!("ACTORPOOL_PRELOAD__{}", user.to_uppercase());
            let Some(kind) = catalog.context_of(user) else {
                return Err(StartError::Setting(format!(
                    "{variable} names no worker{} that takes a context",
                    if settings.actors { " or kind of actor" } else { " (actors are turned off)" }
                )));
            };
            let failed = |path: &Path, cause: String| {
                StartError::Setting(format!(
                    "cannot preload {} ({variable}): {cause}",
                    path.display()
                ))
            };
            for given in paths {
                for path in files_at(given).map_err(|error| failed(given, error.to_string()))? {
                    let source =
                        read(&path, kind, settings, catalog).map_err(|why| failed(&path, why))?;
                    let (source, stored) = (Mutex::new(source.into()), OnceLock::new());
                    all.push(Self { path, kind: kind.clone(), source, stored });
                }
            }
        }
        Ok(all)
    }

    /// Whether it is ready.
    pub(crate) async fn prepare(&self, replica: &Replica) -> bool {
        let Replica { contexts, pool, call_memory, .. } = replica;
        let bytes = std::mem::take(&mut *self.source.lock());
        let charge = Arc::new(Charge::empty(&Account::new(call_memory)));
        let recipe = Recipe { base: None, bytes, charge };
        let caller = Arc::new(Caller::new("(server)"));
        let stored = contexts.share(&self.kind, recipe, &caller, Moment::NEVER, pool).await;
        let path = self.path.display();
        if let Err(failure) = stored.prepared.wait().await {
            let cause = match failure {
                Failure::Overloaded(Overload::ContextMemory) => {
                    "the preloaded contexts do not fit ACTORPOOL_CONTEXT_MEMORY".into()
                }
                other => other.message(),
            };
            tracing::error!("cannot preload {path}: {cause}; the server stays not ready");
            return false;
        }
        tracing::info!("preloaded {path} as context {}", stored.id);
        self.stored.set(stored).is_ok()
    }

    pub(crate) fn status(&self) -> PreloadedContext {
        PreloadedContext {
            file: self.path.display().to_string(),
            context_id: self.stored.get().map(|stored| stored.id.to_string()).unwrap_or_default(),
        }
    }
}

/// The file at `path`, or those in that folder. Kubernetes keeps hidden entries in a volume.
fn files_at(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries = fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
    let shown =
        entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut files: Vec<_> = shown.map(fs::DirEntry::path).filter(|path| !path.is_dir()).collect();
    files.sort();
    if files.is_empty() { Err(io::Error::other("the folder holds no files")) } else { Ok(files) }
}

fn read(
    path: &Path,
    kind: &Kind,
    settings: &Settings,
    catalog: &Catalog,
) -> Result<Vec<u8>, String> {
    let name = &kind.code.source_type;
    let is =
        |wanted| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted));
    if !is("json") && !is("binpb") {
        return Err(format!("name it *.json or *.binpb, for a {name} in JSON or in binary"));
    }
    let limit = settings.max_message_size;
    if fs::metadata(path).map_err(|error| error.to_string())?.len() > limit as u64 {
        return Err(format!("it is over {limit} bytes (ACTORPOOL_MAX_MESSAGE_SIZE)"));
    }
    let bytes = fs::read(path).map_err(|error| error.to_string())?;
    if bytes.is_empty() || (is("json") && bytes.trim_ascii().is_empty()) {
        return Err(format!("it is empty, but must hold a {name}"));
    }
    if !is("json") {
        return Ok(bytes);
    }
    let message = catalog.descriptors.get_message_by_name(name).expect("the catalog has checked");
    from_json(&message, &bytes, settings).map_err(|failure| failure.message())
}
