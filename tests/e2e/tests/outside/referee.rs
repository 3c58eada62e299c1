//! A match in plain JSON.

use serde_json::json;

use crate::{grpcurl::call, server};

#[tokio::test]
async fn grpcurl_spawns_asks_and_watches_a_referee() {
    let server = server().await;
    let call = |method, request| call(&server, &format!("actors.Referee/{method}"), request);
    let props = json!({"rules": {"max_speed": 10}});
    let spawned =
        call("Spawn", json!({"name": "m", "props": props, "context": {"rows": ["..#."]}}));
    let spawned = spawned.unwrap();
    let target = json!({"name": "m", "actor_id": spawned["actorId"]});
    let send = |method, sample| {
        let mut request = target.clone();
        request["message"] = json!({"players": [{"player": "red", "samples": [sample]}]});
        call(method, request)
    };

    let start = json!({"x": 1.5, "y": 0.5, "timeMillis": "100"});
    send("Tell", start.clone()).unwrap();
    let asked = send("Ask", json!({"x": 3.5, "y": 0.5, "time_millis": 399})).unwrap();
    let verdict = json!({
        "player": "red",
        "valid": false,
        "violations": [{"fault": "MOVE_FAULT_THROUGH_WALL", "distance": 2, "allowed": 3}],
        "state": {"last": start, "cell": {"x": 1}},
    });
    let ruling =
        json!({"verdicts": [verdict], "contextId": spawned["contextId"], "playerCount": 1});
    assert_eq!(asked["reply"], ruling);

    let error = send("Ask", json!({"time_millis": 99})).unwrap_err();
    assert!(error.contains("BAD_INPUT") && error.contains("players[0].samples[0]"), "{error}");

    // The watch gives the same answer whether it arrives before the stop or after.
    let (watched, stopped) = std::thread::scope(|threads| {
        let watching = threads.spawn(|| call("Watch", target.clone()));
        let stopped = call("Stop", target.clone()).unwrap();
        (watching.join().unwrap().unwrap(), stopped)
    });
    assert_eq!(watched, stopped);
    assert_eq!(watched["termination"]["reason"], "TERMINATION_REASON_STOPPED");
    assert_eq!(watched["termination"]["actorId"], spawned["actorId"]);
    assert!(send("Ask", start).unwrap_err().contains("ACTOR_NOT_FOUND"));
}
