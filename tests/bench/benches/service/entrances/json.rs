//! Plain HTTP.

use std::sync::LazyLock;

use bytes::Bytes;
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage};
use serde_json::{Value, json};

use super::{
    entrance::{IN_FLIGHT, Pass, pass},
    rig::{Handle, Served},
};
use crate::client::Client;

static TYPES: LazyLock<DescriptorPool> =
    LazyLock::new(|| DescriptorPool::decode(actorpool_proto::DESCRIPTORS).unwrap());

pub(super) fn to_json(type_name: &str, bytes: &[u8]) -> String {
    let message = DynamicMessage::decode(TYPES.get_message_by_name(type_name).unwrap(), bytes);
    serde_json::to_string(&message.unwrap()).unwrap()
}

pub(super) fn from_json(type_name: &str, value: &Value) -> Bytes {
    let message = DynamicMessage::deserialize(TYPES.get_message_by_name(type_name).unwrap(), value);
    message.unwrap().encode_to_vec().into()
}

/// The first replies are decoded and checked, and later ones must begin with the same text.
pub(super) async fn over_http<'a>(client: &'a Client, served: &'a Served<'a>) -> Pass<'a> {
    use futures_util::StreamExt;
    let Served { case, context_id, outputs, .. } = served;
    let inputs = case.inputs.iter().map(|input| to_json(&case.input_type, input));
    let (method, key, requests): (_, _, Vec<_>) = match &served.plain {
        Handle::Actor(actor) => {
            let ask = |input| format!(r#"{{"name":{},"message":{input}}}"#, json!(actor.name()));
            (format!("actors.{}/Ask", case.name()), "reply", inputs.map(ask).collect())
        }
        Handle::Worker(_) => {
            let items = Vec::from_iter(inputs).join(",");
            let map = case.context.as_ref().map(|_| format!(r#","contextId":"{context_id}""#));
            let batch = format!(r#"{{"items":[{items}]{}}}"#, map.unwrap_or_default());
            (format!("workers.{}/ForkJoin", case.name()), "results", vec![batch])
        }
    };

    let (method, mut calls, mut results) = (client.method(&method), Vec::new(), Vec::new());
    for request in requests.into_iter().map(Bytes::from) {
        let text = client.call_in_json(&method, request.clone()).await;
        match serde_json::from_slice::<Value>(&text).unwrap()[key].take() {
            Value::Array(all) => results.extend(all),
            one => results.push(one),
        }
        // The times follow the last message.
        let end = text[..text.len() - 2].iter().rposition(|&byte| byte == b'}').unwrap();
        calls.push((request, text.slice(..end)));
    }
    assert!(results.iter().map(|it| from_json(&case.output_type, it)).eq(outputs.iter().cloned()));

    pass(calls, async move |calls| {
        let check = async |(request, expected): &(Bytes, Bytes)| {
            assert!(client.call_in_json(&method, request.clone()).await.starts_with(expected));
        };
        futures_util::stream::iter(calls).for_each_concurrent(IN_FLIGHT, check).await;
        outputs.len()
    })
}
