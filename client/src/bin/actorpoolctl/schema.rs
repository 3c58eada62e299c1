//! Message types, as a server's reflection describes them, and their JSON form.

use std::collections::BTreeMap;

use actorpool_client::Client;
use prost::{Message, Name};
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, SerializeOptions};
use prost_types::FileDescriptorProto;
use serde::{Serialize, Serializer};
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
    server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
};

use crate::{
    connection::LOOKUP_TIME,
    failure::{Exit, Failure},
};

/// The most .proto files that one type may need.
const MAX_FILES: usize = 1000;

/// Asks a server what the message with this full name looks like.
pub(crate) async fn describe(client: &Client, name: &str) -> Result<MessageDescriptor, Failure> {
    let described = tokio::time::timeout(LOOKUP_TIME, fetch(client, name)).await;
    described.unwrap_or_else(|elapsed| Err(elapsed.into())).map_err(|error| {
        Failure::new(Exit::Unavailable, format!("the server does not describe {name}: {error}"))
    })
}

async fn fetch(client: &Client, name: &str) -> Result<MessageDescriptor, tonic::codegen::StdError> {
    let mut reflection = ServerReflectionClient::new(client.connection(LOOKUP_TIME).await?);
    let mut files = BTreeMap::new();
    let mut wanted = vec![MessageRequest::FileContainingSymbol(name.into())];
    while let Some(request) = wanted.pop() {
        if matches!(&request, MessageRequest::FileByFilename(file) if files.contains_key(file)) {
            continue;
        }
        let request =
            ServerReflectionRequest { host: String::new(), message_request: Some(request) };
        let replies = reflection.server_reflection_info(futures_util::stream::iter([request]));
        let reply = replies.await?.into_inner().message().await?;
        let found = match reply.and_then(|reply| reply.message_response) {
            Some(MessageResponse::FileDescriptorResponse(found)) => found.file_descriptor_proto,
            Some(MessageResponse::ErrorResponse(error)) => return Err(error.error_message.into()),
            _ => return Err("its reply holds no file".into()),
        };
        for bytes in found {
            let file = FileDescriptorProto::decode(&*bytes)?;
            wanted.extend(file.dependency.iter().cloned().map(MessageRequest::FileByFilename));
            files.insert(file.name().to_owned(), file);
        }
        if files.len() > MAX_FILES {
            return Err(format!("it needs more than {MAX_FILES} files").into());
        }
    }
    let mut pool = DescriptorPool::new();
    pool.add_file_descriptor_protos(files.into_values())?;
    Ok(pool.get_message_by_name(name).ok_or("its file lacks it")?)
}

/// One of the service's own messages as JSON. Its counts are there to be calculated with, so zeros
/// are written and nothing is quoted.
pub(crate) struct Json(DynamicMessage);

impl Json {
    pub(crate) fn report<M: Name>(message: &M) -> Result<Self, Failure> {
        let pool = DescriptorPool::decode(actorpool_proto::DESCRIPTORS).ok();
        let kind = pool.and_then(|pool| pool.get_message_by_name(&M::full_name()));
        let kind = kind.expect("the service's messages are in its descriptors");
        DynamicMessage::decode(kind, &*message.encode_to_vec()).map(Self).map_err(Failure::system)
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let options =
            SerializeOptions::new().skip_default_fields(false).stringify_64_bit_integers(false);
        self.0.serialize_with_options(serializer, &options)
    }
}
