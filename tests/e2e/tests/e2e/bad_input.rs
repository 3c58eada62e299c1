//! Bad input gets the table's code and a message that names the cause, and the next call works.

use actorpool_e2e::*;
use tonic::Code;

const GARBAGE: &[u8] = b"\xff\xff\xff\xff";

async fn refused(request: DispatchRequest, reason: &str, words: &str) -> Failure {
    let rig = Rig::start(1).await;
    let failure = rig.dispatch(request).await.fails(reason, words);
    assert_eq!(rig.step(echo(7)).await, Ok(7));
    rig.settled().await;
    failure
}

async fn refused_grid(grid: Grid, words: &str) {
    refused(job("FindPath", route((0, 0), (0, 0))).inline(&grid), "BAD_INPUT", words).await;
}

#[tokio::test]
async fn an_unknown_worker_is_told_the_registered_names() {
    let failure = refused(job("FindPth", echo(1)), "UNKNOWN_WORKER", "FindPth").await;
    assert!(failure.message.contains("FindPath, FlowField"), "{failure:?}");
}

#[tokio::test]
async fn the_typed_service_of_an_unknown_worker_is_not_found_too() {
    let rig = Rig::start(1).await;
    let call = rig.unary::<()>("/actorpool.workers.FindPth/Dispatch", ());
    call.await.fails("UNKNOWN_WORKER", "FindPath");
}

#[tokio::test]
async fn an_unknown_method_is_unimplemented() {
    let rig = Rig::start(1).await;
    for path in ["/actorpool.v1.Pool/Nothing", "/actorpool.workers.Step/ShareContext", "/x"] {
        let failure = rig.unary::<()>(path, ()).await.unwrap_err();
        assert_eq!(Code::from(failure.code), Code::Unimplemented, "{failure:?}");
    }
}

#[tokio::test]
async fn garbage_as_input_names_the_expected_message() {
    let request = DispatchRequest { input: GARBAGE.into(), ..job("CountPrimes", ()) };
    refused(request, "BAD_INPUT", "input is not a valid actorpool.game.v1.PrimeQuery").await;
}

#[tokio::test]
async fn garbage_as_context_names_the_expected_message() {
    let request = DispatchRequest { context: Some(GARBAGE.into()), ..job("FindPath", ()) };
    refused(request, "BAD_INPUT", "context is not a valid actorpool.game.v1.Grid").await;
}

#[tokio::test]
async fn garbage_as_the_whole_request_is_bad_input_and_is_counted() {
    let rig = Rig::start(1).await;
    let raw = rig.raw().await;
    for method in ["Dispatch", "ForkJoin", "ShareContext", "DispatchStream"] {
        let call = raw.call(method, None, [&prefix(GARBAGE.len()), GARBAGE].concat()).await;
        call.outcome().await.fails("BAD_INPUT", "request");
    }
    raw.call("Dispatch", None, framed(&job("Step", echo(1)))).await.outcome().await.unwrap();

    let labels = [r#"worker="(none)""#, r#"outcome="BAD_INPUT""#];
    assert_eq!(crate::status::metric(&rig, "actorpool_calls_total", &labels).await, 4.0);
}

#[tokio::test]
async fn a_body_that_is_not_one_whole_message_is_bad_input() {
    let rig = Rig::start(1).await;
    let (raw, whole) = (rig.raw().await, framed(&job("Step", echo(1))));
    let (cut_short, flagged) = (whole[..whole.len() - 1].to_vec(), [&[9], &whole[1..]].concat());
    for body in [Vec::new(), cut_short, flagged] {
        raw.call("Dispatch", None, body).await.outcome().await.fails("BAD_INPUT", "");
    }
    rig.settled().await;
}

#[tokio::test]
async fn a_cell_off_the_map_is_named() {
    let request = job("FindPath", route((0, 0), (2, 0))).inline(&grid(&["..", ".."]));
    let failure = refused(request, "BAD_INPUT", "goal").await;
    assert!(failure.message.contains("2 x 2"), "{failure:?}");
}

#[tokio::test]
async fn cells_of_the_wrong_length_are_refused() {
    let grid = Grid { width: 3, height: 2, cells: vec![1; 5], ..Grid::default() };
    refused_grid(grid, "cells has 5 bytes").await;
}

#[tokio::test]
async fn ragged_rows_are_refused() {
    refused_grid(grid(&["...", "...", ".."]), "rows[2]").await;
}

#[tokio::test]
async fn dimensions_whose_product_overflows_are_refused() {
    // In 32 bits the product is 1.
    let grid = Grid { width: u32::MAX, height: u32::MAX, cells: vec![1], ..Grid::default() };
    refused_grid(grid, "width is 4294967295").await;
}

#[tokio::test]
async fn a_context_of_another_type_is_refused() {
    let rig = Rig::start(1).await;
    let id = rig.share("Read", &table(echo(1), 1)).await.unwrap();
    let misplaced = job("FindPath", route((0, 0), (0, 0))).on(&id);
    rig.dispatch(misplaced).await.fails("BAD_INPUT", "type Table, but FindPath");
    rig.dispatch(job("Read", echo(1)).on(&id)).await.unwrap();
}

#[tokio::test]
async fn a_missing_or_unwanted_context_is_refused() {
    refused(job("FindPath", route((0, 0), (0, 0))), "BAD_INPUT", "needs a context").await;
    refused(job("Step", echo(1)).inline(&grid(&["."])), "BAD_INPUT", "takes no context").await;
}

#[tokio::test]
async fn a_panic_fails_only_its_job() {
    refused(job("Step", panicking("out of mana")), "WORKER_PANICKED", "out of mana").await;
}

#[tokio::test]
async fn a_workers_own_error_reaches_the_caller() {
    refused(job("Step", failing("out of mana")), "WORKER_FAILED", "out of mana").await;
}

#[tokio::test]
async fn a_long_message_is_cut_so_that_the_trailers_fit_every_client() {
    let rig = Rig::start(1).await;
    let raw = rig.raw().await;
    // Each of these bytes takes three in a header.
    let long = "é".repeat(50_000);
    for (request, reason) in [
        (job("Step", failing(&long)), "WORKER_FAILED"),
        (job("Step", panicking(&long[..4000])), "WORKER_PANICKED"),
        (job(&long, ()), "UNKNOWN_WORKER"),
        (job("Read", ()).on(&long), "CONTEXT_NOT_FOUND"),
    ] {
        let answer = raw.call("Dispatch", None, framed(&request)).await.answer().await;
        assert!(answer.outcome.fails(reason, "éé…").message.len() <= KIB);
        assert!(answer.trailer_bytes < 8 * KIB, "{} bytes", answer.trailer_bytes);
    }
}

#[tokio::test]
async fn plain_http_on_the_grpc_port_is_told_what_to_do() {
    let rig = Rig::start(1).await;
    let (status, body) = get(rig.address(), "/").await;
    assert_eq!(status, 415);
    assert!(body.contains("gRPC"), "{body}");
}
