//! A web page cannot call the server, and everybody else can.

use actorpool_e2e::*;

use super::{Http, assert_refused};

const STEP: &str = "workers.Step/Dispatch";

#[tokio::test]
async fn what_a_page_may_send_without_asking_runs_nothing() {
    let rig = Rig::start(1).await;
    for name in
        ["", "text/plain", "application/x-www-form-urlencoded", "text/plain; a=application/json"]
    {
        let response = Http::to(rig.address()).with("content-type", name).post(STEP, "{}").await;
        assert_refused(&response, 415, "POST application/json");
    }
    assert_eq!(rig.figures("Step").await.accepted, 0);
}

#[tokio::test]
async fn a_preflight_is_not_granted() {
    let rig = Rig::start(1).await;
    let http = Http { method: http::Method::OPTIONS, ..Http::to(rig.address()) };
    let http =
        http.with("origin", "http://page.example").with("access-control-request-method", "POST");
    let response = http.post(STEP, "").await;
    assert_refused(&response, 403, "web pages");
    assert!(!response.headers().keys().any(|name| name.as_str().starts_with("access-control")));
}

#[tokio::test]
async fn a_server_for_loopback_answers_only_to_names_that_no_page_has() {
    let rig = Rig::with(1, |it| it.advertise = Some("actors-0.actors:50051".into())).await;
    let http = Http::to(rig.address());
    for http in [http.over_http2(), http] {
        for host in
            ["page.example:50051", "localhost.page.example", "127.0.0.1.example", "notlocalhost"]
        {
            assert_refused(&http.with("host", host).post(STEP, "{}").await, 403, host);
        }
        for host in
            ["LocalHost:8080", "[::1]:50051", "host.docker.internal:1", "actors-0.actors:50051"]
        {
            http.with("host", host).call(STEP, "{}").await.unwrap();
        }
    }
    assert_eq!(rig.figures("Step").await.accepted, 8);
}

#[tokio::test]
async fn an_open_server_answers_to_any_name_but_still_to_no_page() {
    let rig = Rig::with(1, |settings| settings.allow_anonymous = true).await;
    let http = Http::to(rig.address()).with("host", "actorpool.games.svc.cluster.local:50051");
    http.call(STEP, "{}").await.unwrap();
    for origin in ["http://actorpool.games.svc.cluster.local:50051", "null"] {
        assert_refused(&http.with("origin", origin).post(STEP, "{}").await, 403, "Origin");
    }
}

#[tokio::test]
async fn grpc_is_no_way_in_over_http_1() {
    let rig = Rig::start(1).await;
    for name in ["application/grpc", "application/grpc-web+proto"] {
        let http = Http::to(rig.address()).with("content-type", name);
        let response = http.post("v1.Pool/Dispatch", framed(&job("Step", echo(1)))).await;
        assert_refused(&response, 415, "gRPC over HTTP/2");
    }
    assert_eq!(rig.figures("Step").await.accepted, 0);
}
