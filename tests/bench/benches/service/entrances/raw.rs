//! The gRPC methods, with requests that are encoded beforehand.

use actorpool_proto::v1::{stream_reply::Outcome, *};
use tokio::sync::Mutex;

use super::{
    entrance::{IN_FLIGHT, Pass, each, pass},
    rig::{Handle, Served},
};
use crate::client::{Client, frame};

/// The method, and the name that its request gives.
fn route(client: &Client, served: &Served, method: &str, typed: bool) -> (http::Uri, String) {
    let name = served.case.name();
    let (package, service) =
        if method == "Ask" { ("actors", "Actors") } else { ("workers", "Pool") };
    match typed {
        true => (client.method(&format!("{package}.{name}/{method}")), String::new()),
        false => (client.method(&format!("v1.{service}/{method}")), name.into()),
    }
}

pub(super) fn fork_join<'a>(client: &'a Client, served: &'a Served, typed: bool) -> Pass<'a> {
    let (method, worker) = route(client, served, "ForkJoin", typed);
    let (items, context_id) = (served.case.inputs.clone(), served.context_id.clone());
    let request = frame(&ForkJoinRequest { worker, items, context_id, ..Default::default() });
    pass(request, async move |request| {
        let reply: ForkJoinResponse = client.unary(&method, request.clone(), None).await.unwrap();
        assert!(reply.results == served.outputs, "{}", served.case.label);
        reply.results.len()
    })
}

pub(super) fn unary<'a>(client: &'a Client, served: &'a Served, typed: bool) -> Pass<'a> {
    let is_actor = matches!(served.plain, Handle::Actor(_));
    let (method, worker) = route(client, served, if is_actor { "Ask" } else { "Dispatch" }, typed);
    let request = |input| match &served.plain {
        Handle::Actor(actor) => {
            frame(&AskRequest { name: actor.name().into(), message: input, ..Default::default() })
        }
        Handle::Worker(_) => {
            let (worker, context_id) = (worker.clone(), served.context_id.clone());
            frame(&DispatchRequest { worker, input, context_id, context: None })
        }
    };
    let requests = Vec::from_iter(served.case.inputs.iter().cloned().map(request));
    pass(requests, async move |requests| {
        each(served, async |index| {
            // An Ask's reply has the same fields.
            let reply = client.unary::<DispatchResponse>(&method, requests[index].clone(), None);
            reply.await.unwrap().output.unwrap()
        })
        .await
    })
}

pub(super) async fn stream<'a>(client: &'a Client, served: &'a Served<'a>) -> Pass<'a> {
    let job = |(id, input)| StreamJob {
        id,
        input,
        worker: served.case.name().into(),
        context_id: served.context_id.clone(),
        ..Default::default()
    };
    let jobs = Vec::from_iter((0..).zip(served.case.inputs.iter().cloned()).map(job));
    let message = |jobs: &[StreamJob]| {
        (jobs.len(), frame(&DispatchStreamRequest { jobs: jobs.to_vec(), cancel: Vec::new() }))
    };
    let messages = Vec::from_iter(jobs.chunks(IN_FLIGHT / 2).map(message));
    pass(Mutex::new(client.open_stream().await), async move |stream| {
        let (requests, replies) = &mut *stream.lock().await;
        let (mut unsent, mut open) = (messages.iter().peekable(), 0);
        while open > 0 || unsent.peek().is_some() {
            while let Some((jobs, message)) = unsent.next_if(|(jobs, _)| open + jobs <= IN_FLIGHT) {
                requests.send_data(message.clone(), false).unwrap();
                open += jobs;
            }
            for StreamReply { id, outcome } in
                replies.next::<DispatchStreamResponse>().await.replies
            {
                let expected = &served.outputs[id as usize];
                assert!(matches!(&outcome, Some(Outcome::Output(it)) if it == expected));
                open -= 1;
            }
        }
        served.outputs.len()
    })
}
