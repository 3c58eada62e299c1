use http::Version;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::*;

const NO_TOKEN: &str = "UNAUTHENTICATED: this server needs a token";
const WRONG_TOKEN: &str = "UNAUTHENTICATED: the token is not one";

#[tokio::test]
async fn every_entrance_needs_one_of_the_tokens() {
    let authority = Authority::named("ours");
    let server = Guarded::with(&authority, |it| {
        (it.tls_cert, it.tls_key, it.tls_client_ca) = (None, None, None);
        it.tokens = vec![actorpool::Token::new(NEXT_TOKEN).unwrap()];
    });
    let stranger = Visitor::stranger(server.address);
    stranger.is_refused_everywhere(NO_TOKEN).await;
    for header in ["", "Bearer", TOKEN, &format!("Basic {TOKEN}")] {
        stranger.with("authorization", header).is_refused_everywhere(NO_TOKEN).await;
    }
    for token in [&TOKEN[..10], &format!("{TOKEN}0"), &TOKEN.to_uppercase()] {
        stranger.bearing(token).is_refused_everywhere(WRONG_TOKEN).await;
    }
    stranger.bearing(TOKEN).is_served_everywhere().await;
    stranger.with("authorization", &format!("bearer  {NEXT_TOKEN}")).is_served_everywhere().await;
}

#[tokio::test]
async fn every_entrance_needs_tls_and_a_good_certificate_as_well_as_the_token() {
    let (ours, foreign) = (Authority::named("ours"), Authority::named("foreign"));
    let server = Guarded::by(&ours);
    let welcome = Visitor::welcome(server.address, &ours);
    welcome.is_served_everywhere().await;

    welcome.bearing(NEXT_TOKEN).is_refused_everywhere(WRONG_TOKEN).await;
    Visitor { headers: Default::default(), ..welcome.clone() }
        .is_refused_everywhere(NO_TOKEN)
        .await;
    Visitor { ca: None, ..welcome.clone() }.is_refused_everywhere("needs TLS").await;
    welcome.showing(None).is_refused_everywhere("needs a client certificate").await;
    welcome.showing(Some(foreign.issue("game"))).is_refused_everywhere("UnknownCA").await;
    welcome.showing(Some(ours.expired("game"))).is_refused_everywhere("CertificateExpired").await;
    let namesake = Authority::named("ours");
    welcome.showing(Some(namesake.issue("game"))).is_refused_everywhere("DecryptError").await;
}

#[tokio::test]
async fn a_certificate_is_enough_where_there_are_no_tokens() {
    let authority = Authority::named("ours");
    let server = Guarded::with(&authority, |it| it.tokens_file = None);
    let visitor =
        Visitor { headers: Default::default(), ..Visitor::welcome(server.address, &authority) };
    visitor.is_served_everywhere().await;
    visitor.showing(None).is_refused_everywhere("needs a client certificate").await;
    visitor.with("origin", "https://page.example").is_refused_everywhere("web pages").await;
}

#[tokio::test]
async fn health_is_open_with_or_without_tls() {
    let authority = Authority::named("ours");
    let server = Guarded::by(&authority);
    let stranger = Visitor::stranger(server.address);
    for visitor in [Visitor { ca: Some(authority.ca()), ..stranger.clone() }, stranger] {
        let check = Entrance::grpc("/grpc.health.v1.Health/Check", ());
        assert_eq!(visitor.enter(&check).await, Ok(()));
        assert!(!visitor.gets_in().await);
    }
}

#[tokio::test]
async fn a_stranger_gets_one_answer_whether_or_not_a_path_exists() {
    let authority = Authority::named("ours");
    let server = Guarded::plain(&authority);
    let stranger = Visitor::stranger(server.address);
    let usual = stranger.enter(&Entrance::status()).await;
    assert!(usual.is_err());
    for path in ["/", "/actorpool.workers.Nobody/Dispatch", "/grpc.health.v1.Health/Other"] {
        assert_eq!(stranger.enter(&Entrance::grpc(path, ())).await, usual);
        assert_eq!(stranger.enter(&Entrance::json(path, Version::HTTP_11)).await, usual);
    }
}

#[tokio::test]
async fn a_refusal_does_not_wait_for_the_body() {
    let authority = Authority::named("ours");
    let server = Guarded::plain(&authority);
    let mut socket = TcpStream::connect(server.address).await.unwrap();
    let head = "POST /actorpool.v1.Pool/Dispatch HTTP/1.1\r\nhost: localhost\r\n\
                content-type: application/json\r\ncontent-length: 1000000\r\n\r\n";
    socket.write_all(head.as_bytes()).await.unwrap();
    let mut status = [0; 12];
    patiently(socket.read_exact(&mut status)).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 401");

    let mut pool = Client::connect(server.address).await.stub(pool_client::PoolClient::with_origin);
    let refusal = patiently(pool.dispatch_stream(futures_util::stream::pending())).await;
    refusal.map_err(failure_of).fails("UNAUTHENTICATED", "needs a token");
}

#[tokio::test]
async fn a_stalled_handshake_holds_nobody_up_and_is_closed() {
    let authority = Authority::named("ours");
    let server = Guarded::by(&authority);
    let mut stalled = TcpStream::connect(server.address).await.unwrap();
    stalled.write_all(&[0x16, 3, 1]).await.unwrap();
    assert!(Visitor::welcome(server.address, &authority).gets_in().await);
    assert_eq!(stalled.try_read(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
    assert_eq!(patiently(stalled.read(&mut [0])).await.unwrap(), 0);
}
