//! Health, reflection and the typed services.

use actorpool_e2e::*;
use prost_types::{FileDescriptorProto, field_descriptor_proto::Type};
use tonic::Code;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, ServerReflectionResponse, server_reflection_request::MessageRequest,
    server_reflection_response::MessageResponse,
};

pub(crate) async fn check(client: &Client, service: &str) -> Result<ServingStatus, Code> {
    let request = HealthCheckRequest { service: service.into() };
    let reply = patiently(client.stub(HealthClient::with_origin).check(request)).await;
    reply.map(|reply| reply.get_ref().status()).map_err(|status| status.code())
}

/// Watches the whole server. The closure gives the next state, or `None` at the stream's end.
pub(crate) async fn watch(client: &Client) -> impl AsyncFnMut() -> Option<ServingStatus> + use<> {
    let mut health = client.stub(HealthClient::with_origin);
    let mut changes = health.watch(HealthCheckRequest::default()).await.unwrap().into_inner();
    async move || patiently(changes.message()).await.unwrap().map(|change| change.status())
}

/// Both versions have the same messages on the wire.
async fn reflect(client: &Client, version: &str, request: MessageRequest) -> MessageResponse {
    let path = format!("/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo");
    let request = ServerReflectionRequest { host: String::new(), message_request: Some(request) };
    let reply: ServerReflectionResponse = client.unary(&path, request).await.unwrap();
    reply.message_response.unwrap()
}

pub(crate) async fn services(client: &Client, version: &str) -> Vec<String> {
    match reflect(client, version, MessageRequest::ListServices(String::new())).await {
        MessageResponse::ListServicesResponse(list) => {
            list.service.into_iter().map(|service| service.name).collect()
        }
        other => panic!("{other:?}"),
    }
}

pub(crate) async fn file_of(client: &Client, version: &str, symbol: &str) -> FileDescriptorProto {
    match reflect(client, version, MessageRequest::FileContainingSymbol(symbol.into())).await {
        MessageResponse::FileDescriptorResponse(files) => decode(&files.file_descriptor_proto[0]),
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn health_knows_the_server_and_each_of_its_services() {
    let rig = Rig::start(1).await;
    until(async || check(&rig, "").await == Ok(ServingStatus::Serving)).await;
    for service in ["actorpool.v1.Pool", "actorpool.workers.FindPath"] {
        assert_eq!(check(&rig, service).await, Ok(ServingStatus::Serving));
    }
    assert_eq!(check(&rig, "actorpool.workers.Nobody").await, Err(Code::NotFound));
}

#[tokio::test]
async fn both_versions_of_reflection_describe_every_service_and_payload() {
    let rig = Rig::start(1).await;
    for version in ["v1", "v1alpha"] {
        let listed = services(&rig, version).await;
        let mut symbols = ["actorpool.v1.Pool", "grpc.health.v1.Health"].map(String::from).to_vec();
        symbols.push(format!("grpc.reflection.{version}.ServerReflection"));
        let workers = rig.workers().await;
        symbols.extend(workers.iter().map(|it| format!("actorpool.workers.{}", it.name)));
        assert!(symbols.iter().all(|service| listed.contains(service)), "{listed:?}");

        let payloads =
            workers.into_iter().flat_map(|it| [it.input_type, it.output_type, it.context_type]);
        symbols.extend(payloads.filter(|name| !name.is_empty()));
        symbols.push("google.rpc.ErrorInfo".into());
        for symbol in symbols {
            let file = file_of(&rig, version, &symbol).await;
            assert_eq!(file.package(), symbol.rsplit_once('.').unwrap().0);
        }
    }
}

#[tokio::test]
async fn a_typed_service_retypes_the_payloads_and_leaves_out_the_worker() {
    let rig = Rig::start(1).await;
    let methods = |file: &FileDescriptorProto| {
        Vec::from_iter(file.service[0].method.iter().map(|method| method.name().to_owned()))
    };
    let plain = file_of(&rig, "v1", "actorpool.workers.CountPrimes").await;
    assert_eq!(methods(&plain), ["Dispatch", "ForkJoin"]);

    let file = file_of(&rig, "v1", "actorpool.workers.FindPath").await;
    assert_eq!(methods(&file), ["Dispatch", "ForkJoin", "ShareContext"]);
    let fields = file.message_type[0].field.iter();
    assert_eq!(
        Vec::from_iter(fields.map(|it| (it.name(), it.number(), it.r#type(), it.type_name()))),
        [
            ("input", 2, Type::Message, ".actorpool.game.v1.PathQuery"),
            ("context_id", 3, Type::String, ""),
            ("context", 4, Type::Message, ".actorpool.game.v1.Grid"),
        ]
    );
}

#[tokio::test]
async fn a_typed_call_goes_to_its_own_worker_whatever_the_request_names() {
    let rig = Rig::start(1).await;
    for named in ["", "Step"] {
        let request = job(named, PrimeQuery { up_to: 100 });
        let reply =
            rig.unary::<DispatchResponse>("/actorpool.workers.CountPrimes/Dispatch", request);
        assert_eq!(decode::<PrimeCount>(reply.await.unwrap().output.unwrap()).count, 25);
    }
}

#[tokio::test]
async fn with_every_thread_busy_and_a_context_in_preparation_all_else_still_answers() {
    let rig = Rig::start(2).await;
    let gate = Gate::shut();
    let _preparing = rig.share("Read", &table(gate.polite(1), 100 * MIB));
    let _long = rig.dispatch(job("Other", gate.polite(2)));
    gate.reached_by(2).await;

    assert_eq!(check(&rig, "").await, Ok(ServingStatus::Serving));
    assert!(!services(&rig, "v1").await.is_empty());
    rig.raw().await.ping().await;
    assert_eq!(rig.step(echo(3)).await, Ok(3));
}

#[tokio::test]
async fn a_full_queue_behind_the_only_core_does_not_fail_health() {
    let rig = Rig::with(1, |settings| settings.max_queued = 0).await;
    let _held = rig.occupy(1).await;
    rig.step(echo(1)).await.fails("OVERLOADED", "");
    assert_eq!(check(&rig, "").await, Ok(ServingStatus::Serving));
    assert_eq!((rig.admin("/readyz").await.0, rig.admin("/livez").await.0), (200, 200));
}
