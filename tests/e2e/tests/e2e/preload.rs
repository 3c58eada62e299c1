//! Contexts that the settings name.

use std::{fs, path::Path as FilePath};

use actorpool::Server;
use actorpool_e2e::*;

use crate::server;

const MAP: &str = r#"{"rows": [".#.", "..."]}"#;

fn preloading(worker: &str, path: &FilePath) -> actorpool::Settings {
    let mut settings = settings(1);
    settings.preload.insert(worker.into(), vec![path.into()]);
    settings
}

#[tokio::test]
async fn files_get_the_id_that_callers_get_however_they_were_saved() {
    let (folder, map) = (tempfile::tempdir().unwrap(), grid(&[".#.", "..."]));
    let saved = format!("\u{feff}\r\n{}\r\n\r\n", MAP.replace(' ', "\r\n\t"));
    for (name, bytes) in [
        ("a.json", MAP.into()),
        ("b.JSON", saved.into_bytes()),
        ("c.binpb", map.encode_to_vec()),
        (".DS_Store", vec![1]),
    ] {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let paths = format!("{0}, {0}/a.json", folder.path().display());
    let server = server().set("PRELOAD__FINDPATH", paths).start().await;

    let id = Rig::start(1).await.share("FindPath", &map).await.unwrap();
    let listed = server.status().await.preloaded.into_iter().map(|it| it.context_id);
    assert_eq!(Vec::from_iter(listed), [&*id; 4]);
    let path: Path = server.output(job("FindPath", route((0, 0), (2, 0))).on(&id)).await.unwrap();
    assert_eq!(path.length, 4.0);
}

#[tokio::test]
async fn the_server_is_ready_only_with_its_contexts_and_never_evicts_them() {
    let (folder, gate) = (tempfile::tempdir().unwrap(), Gate::shut());
    let file = folder.path().join("table.binpb");
    fs::write(&file, table(gate.polite(7), 600).encode_to_vec()).unwrap();
    let mut settings = preloading("read", &file);
    settings.context_memory = 1000;
    let rig = Rig::serve(registry(), settings).await;
    gate.reached_by(1).await;
    assert_eq!(rig.admin("/readyz").await.0, 503);

    gate.open();
    let id = rig.status_when(|status| status.ready()).await.preloaded.remove(0).context_id;
    rig.share("Read", &table(echo(1), 600)).await.fails("OVERLOADED", "ACTORPOOL_CONTEXT_MEMORY");
    assert_eq!(rig.output::<Echo>(job("Read", echo(0)).on(&id)).await.unwrap().table, 7);
}

#[tokio::test]
async fn a_context_that_cannot_be_prepared_keeps_the_server_not_ready() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("map.json"), r#"{"rows": ["..", "."]}"#).unwrap();
    let server = server().set("PRELOAD__FINDPATH", folder.path().display()).start_unready().await;
    assert!(server.logged("map.json: ").await.contains("rows[1]"), "{}", server.log());
    assert!(!server.status().await.ready());
}

#[test]
fn a_file_that_cannot_be_read_stops_the_start_with_its_name_and_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let utf16: Vec<_> =
        format!("\u{feff}{MAP}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (worker, name, bytes, words) in [
        ("FindPath", "", None, "the folder holds no files"),
        ("FindPath", "gone.json", None, "No such file"),
        ("FindPath", "map.txt", Some(MAP.as_bytes()), "name it *.json or *.binpb"),
        ("FindPath", "map.json", Some(br#"{"row": []}"#), "there is no field \"row\""),
        ("FindPath", "map.json", Some(&utf16), "not JSON in UTF-8"),
        ("FindPath", "map.json", Some(b"\n"), "it is empty"),
        ("Step", "map.json", Some(MAP.as_bytes()), "takes a context"),
    ] {
        let path = folder.path().join(name);
        bytes.inspect(|bytes| fs::write(&path, bytes).unwrap());
        let error = Server::start(registry(), preloading(worker, &path)).err().unwrap().to_string();
        assert!(error.contains(words) && error.contains("ACTORPOOL_PRELOAD__"), "{error}");
    }
}
