//! The server's files: at the start, and as they change.

use std::{fs, path::Path};

use super::*;
use crate::server;

#[tokio::test]
async fn tokens_rotate_and_a_removed_one_loses_its_open_stream() {
    let authority = Authority::named("ours");
    let server = Guarded::plain(&authority);
    let (stranger, file) = (Visitor::stranger(server.address), authority.write("tokens", TOKEN));
    swap(&file, &authority.write("both", format!("{TOKEN}\n{NEXT_TOKEN}\n")));
    until(async || stranger.bearing(NEXT_TOKEN).gets_in().await).await;

    let mut stream = Client::connect(server.address).await.bearing(TOKEN).stream().await;
    stream.start([stream_job(1, "Step", echo(5))]);
    assert_eq!(stream.reply_to(1).await.unwrap().value, 5);
    let gate = Gate::shut();
    stream.start([stream_job(2, "Step", gate.blocking(6))]);
    gate.reached_by(1).await;
    swap(&file, &authority.write("next", NEXT_TOKEN));
    until(async || !stranger.bearing(TOKEN).gets_in().await).await;
    assert!(stranger.bearing(NEXT_TOKEN).gets_in().await);
    stream.closing().await;
    // A caller that ignores `closing` and keeps a job open still gets no further work done.
    until(async || {
        stream.start([stream_job(3, "Step", echo(7))]);
        stream.send([], &[3]);
        stream.reply_to(3).await.is_err_and(|failure| failure.reason == "SHUTTING_DOWN")
    })
    .await;
    gate.open();
    assert_eq!(stream.reply_to(2).await.unwrap().value, 6);
    stream.end().await.fails("SHUTTING_DOWN", "");
}

#[tokio::test]
async fn the_certificate_its_key_and_the_clients_authority_rotate() {
    let (old, new) = (Authority::named("old"), Authority::named("new"));
    let (server, next) = (Guarded::by(&old), new.issue("localhost"));
    let before = Visitor::welcome(server.address, &old);
    assert!(before.gets_in().await);

    swap(server.access.tls_cert.as_ref().unwrap(), &next.cert);
    swap(server.access.tls_key.as_ref().unwrap(), &next.key);
    let between = Visitor { ca: Some(new.ca()), ..before.clone() };
    until(async || between.gets_in().await).await;
    assert!(!before.gets_in().await);

    swap(server.access.tls_client_ca.as_ref().unwrap(), &new.ca());
    let after = Visitor::welcome(server.address, &new);
    until(async || after.gets_in().await).await;
    between.is_refused_everywhere("UnknownCA").await;
}

#[tokio::test]
async fn an_unusable_new_file_changes_nothing_and_is_logged_once_without_secrets() {
    let authority = Authority::named("ours");
    let (own, tokens) = (authority.issue("localhost"), authority.write("tokens", TOKEN));
    let process = with_tls(&own.cert, &own.key).set("TOKENS_FILE", tokens.display()).spawn();
    let welcome = Visitor::welcome(process.address().await, &authority);

    swap(&own.key, &authority.issue("other").key);
    assert!(process.logged("keeping the earlier TLS files").await.contains("does not match"));
    let expired = authority.expired("localhost");
    swap(&own.cert, &expired.cert);
    swap(&own.key, &expired.key);
    process.logged("the new certificate has expired").await;
    for (contents, words) in [
        ("\n", "holds no token"),
        ("hush hush", "line 1: character 5"),
        ("\nhush,hush", "line 2: character 5"),
    ] {
        fs::write(&tokens, contents).unwrap();
        process.logged(words).await;
        assert!(welcome.gets_in().await);
        assert!(!Visitor { headers: Default::default(), ..welcome.clone() }.gets_in().await);
        assert!(!welcome.bearing("hush").gets_in().await);
    }
    fs::remove_file(&tokens).unwrap();
    process.logged("cannot read").await;
    assert!(welcome.gets_in().await);

    let text = process.log();
    assert_eq!(text.matches("keeping the earlier TLS files").count(), 2, "{text}");
    assert!(!text.contains("hush"), "{text}");
}

#[tokio::test]
async fn files_that_were_saved_on_windows_read_the_same() {
    let authority = Authority::named("ours");
    let windows = |text: &str| format!("\u{feff}\r\n{}\r\n", text.replace('\n', " \r\n"));
    let server = Guarded::with(&authority, |it| {
        for path in [&it.tls_cert, &it.tls_key, &it.tls_client_ca].into_iter().flatten() {
            fs::write(path, windows(&fs::read_to_string(path).unwrap())).unwrap();
        }
        let tokens = windows(&format!("#{NEXT_TOKEN}\n\n{TOKEN}"));
        let utf16: Vec<_> = tokens.encode_utf16().flat_map(u16::to_le_bytes).collect();
        authority.write("tokens", utf16);
    });
    let welcome = Visitor::welcome(server.address, &authority);
    assert!(welcome.gets_in().await);
    assert!(!welcome.bearing(NEXT_TOKEN).gets_in().await);
}

#[tokio::test]
async fn a_bad_file_stops_the_start_and_its_fault_is_named() {
    let authority = Authority::named("ours");
    let (Identity { cert, key }, empty) = (authority.issue("localhost"), authority.write("e", ""));
    let text = fs::read_to_string(&key).unwrap();
    let encrypted = text.replace("PRIVATE", "ENCRYPTED PRIVATE");
    for (program, words) in [
        (with_tls(&cert, &authority.issue("other").key), "does not match"),
        (with_tls(&key, &cert), "holds no certificate"),
        (with_tls(&cert, &cert), "holds no private key"),
        (with_tls(&cert, &authority.write("half", &text[..100])), "cut short"),
        (with_tls(&cert, &authority.write("locked", encrypted)), "is encrypted"),
        (with_tls(&cert, Path::new(&text)), "PEM text as if it were a path"),
        (with_tls(&cert, &key).set("TLS_CLIENT_CA", empty.display()), "holds no certificate"),
        (server().set("TOKENS_FILE", empty.display()), "holds no token"),
        (
            server().set("TOKENS_FILE", authority.write("l", "a\n".repeat(1 << 20)).display()),
            "1 MiB",
        ),
        (server().set("TOKENS_FILE", "0123456789abcdef0123"), "looks like a token"),
        (server().set("TOKENS", " "), "holds no token"),
    ] {
        let log = program.refusal().await;
        assert!(log.contains(words) && !log.contains(text.lines().nth(1).unwrap()), "{log}");
    }
}

fn with_tls(cert: &Path, key: &Path) -> Program {
    server().set("TLS_CERT", cert.display()).set("TLS_KEY", key.display())
}
