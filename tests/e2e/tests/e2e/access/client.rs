//! The client crate.

use std::time::Instant;

use actorpool_client::{Builder, Client, Code, Worker};

use super::*;

fn certified(target: impl Into<String>, authority: &Authority) -> Builder {
    let Identity { cert, key } = authority.issue("game");
    Client::builder(target).tls_ca(authority.ca()).tls_identity(cert, key)
}

async fn steps(builder: Builder) -> Worker<Step, Echo> {
    builder.connect().await.unwrap().worker("Step").await.unwrap()
}

async fn assert_refused(builder: Builder, words: &str) {
    let error = builder.connect().await.unwrap_err();
    assert_eq!(
        (error.code(), error.reason()),
        (Code::Unauthenticated, "UNAUTHENTICATED"),
        "{error}"
    );
    assert!(error.message().contains(words) && !error.message().contains("hush"), "{error}");
}

#[tokio::test]
async fn an_actor_at_a_bare_address_is_checked_against_the_name_of_the_service() {
    let authority = Authority::named("ours");
    let servers = [Guarded::by(&authority), Guarded::by(&authority)];
    let counters = async |server: &Guarded| {
        let client = certified(server.target(), &authority).token(TOKEN).connect().await.unwrap();
        client.actor_kind::<CounterProps, CounterMessage, CounterReply>("Counter").await.unwrap()
    };
    let (here, there) = (counters(&servers[0]).await, counters(&servers[1]).await);
    let props = CounterProps { start: 7 };
    until(async || here.spawn("ready", &props, PATIENCE).await.is_ok()).await;
    let spawned = here.spawn("c", &props, PATIENCE).await.unwrap();
    assert_eq!(spawned.address(), servers[0].address.to_string());
    let attached = there.attach(spawned.address(), "c", spawned.id(), PATIENCE).await.unwrap();
    assert_eq!(attached.ask(&CounterMessage::default(), PATIENCE).await.unwrap().total, 7);
}

#[tokio::test]
async fn each_refusal_of_the_client_names_its_cause() {
    let (ours, foreign) = (Authority::named("ours"), Authority::named("foreign"));
    let server = Guarded::by(&ours);
    let good = || certified(server.target(), &ours);
    let showing = |it: Identity| good().token(TOKEN).tls_identity(it.cert, it.key);
    assert_refused(good(), "needs a token").await;
    assert_refused(good().token(NEXT_TOKEN), "the token is not one").await;
    assert_refused(showing(foreign.issue("game")), "whose authority it does not trust").await;
    assert_refused(showing(ours.expired("game")), "our certificate, which has expired").await;
    let bare = || Client::builder(server.target()).token(TOKEN);
    assert_refused(bare().tls_ca(ours.ca()), "needs a client certificate").await;
    assert_refused(bare(), "needs TLS").await;
    let echoed = steps(good().token(TOKEN)).await.dispatch(&echo(3), PATIENCE).await;
    assert_eq!(echoed.unwrap().value, 3);
}

#[tokio::test]
async fn the_client_refuses_a_server_that_is_foreign_expired_misnamed_or_plain() {
    let (ours, foreign) = (Authority::named("ours"), Authority::named("foreign"));
    let to = |server: &Guarded| certified(server.target(), &ours).token(TOKEN);
    let showing = |own: Identity| {
        Guarded::with(&ours, |it| (it.tls_cert, it.tls_key) = (Some(own.cert), Some(own.key)))
    };
    assert_refused(to(&showing(foreign.issue("localhost"))), "no authority that we trust").await;
    assert_refused(to(&showing(ours.expired("localhost"))), "expired").await;
    assert_refused(to(&Guarded::plain(&ours)), "does not speak TLS").await;
    let renamed = showing(ours.issue("pool.example"));
    assert_refused(to(&renamed), "for another name").await;
    to(&renamed).tls_server_name("pool.example").connect().await.unwrap();
}

#[tokio::test]
async fn no_call_fails_while_the_server_reloads() {
    let authority = Authority::named("ours");
    let server = Guarded::by(&authority);
    let steps = steps(certified(server.target(), &authority).token(TOKEN)).await;
    let next = Visitor::welcome(server.address, &authority).bearing(NEXT_TOKEN);
    let call = async || assert_eq!(steps.dispatch(&echo(2), PATIENCE).await.unwrap().value, 2);
    let both = authority.write("both", format!("{TOKEN}\n{NEXT_TOKEN}"));
    swap(server.access.tokens_file.as_ref().unwrap(), &both);
    until(async || tokio::join!(call(), next.gets_in()).1).await;
    for _ in 0..100 {
        call().await;
    }
}

#[tokio::test]
async fn a_refused_client_fails_its_calls_without_sending_them_and_recovers() {
    let authority = Authority::named("ours");
    let (server, own) = (Guarded::plain(&authority), authority.write("own", TOKEN));
    let steps = steps(Client::builder(server.address.to_string()).token_file(&own)).await;
    let next = authority.write("next", NEXT_TOKEN);
    swap(server.access.tokens_file.as_ref().unwrap(), &next);
    let call = async || steps.dispatch(&echo(1), PATIENCE).await;
    until(async || call().await.is_err()).await;

    let start = Instant::now();
    let before = server.refusals().await;
    for _ in 0..200 {
        assert_eq!(call().await.unwrap_err().reason(), "UNAUTHENTICATED");
    }
    let attempts = server.refusals().await - before;
    assert!(before > 0 && attempts <= 2 + start.elapsed().as_secs(), "{before}, {attempts}");

    swap(&own, &next);
    until(async || call().await.is_ok()).await;
}
