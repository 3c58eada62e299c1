//! A caller that shares no code with the client crate, and tries one entrance at a time.

use std::{net::SocketAddr, path::PathBuf, sync::Arc};

use bytes::Bytes;
use http::{HeaderMap, Request, Version};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_util::either::Either;
use tonic::Status;
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_request::MessageRequest,
};
use tower::BoxError;

use super::*;

#[derive(Clone, Debug)]
pub(super) struct Entrance {
    path: &'static str,
    version: Version,
    is_grpc: bool,
    body: Bytes,
}

impl Entrance {
    pub(super) fn grpc(path: &'static str, request: impl Message) -> Self {
        let message = request.encode_to_vec();
        let body = [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat().into();
        Self { path, version: Version::HTTP_2, is_grpc: true, body }
    }

    pub(super) fn json(path: &'static str, version: Version) -> Self {
        Self { path, version, is_grpc: false, body: r#"{"input": {"value": 1}}"#.into() }
    }

    pub(super) fn status() -> Self {
        Self::grpc("/actorpool.v1.Pool/GetStatus", ())
    }

    fn all() -> [Self; 9] {
        let jobs = vec![stream_job(1, "Step", echo(1))];
        let list = ServerReflectionRequest {
            host: String::new(),
            message_request: Some(MessageRequest::ListServices(String::new())),
        };
        [
            Self::status(),
            Self::grpc("/actorpool.v1.Pool/Dispatch", job("Step", echo(1))),
            Self::grpc("/actorpool.workers.Step/Dispatch", job("Step", echo(1))),
            Self::grpc(
                "/actorpool.v1.Pool/DispatchStream",
                DispatchStreamRequest { jobs, cancel: Vec::new() },
            ),
            Self::grpc("/actorpool.v1.Actors/List", ()),
            Self::grpc("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", list.clone()),
            Self::grpc("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", list),
            Self::json("/actorpool.workers.Step/Dispatch", Version::HTTP_11),
            Self::json("/actorpool.workers.Step/Dispatch", Version::HTTP_2),
        ]
    }
}

#[derive(Clone)]
pub(super) struct Visitor {
    pub address: SocketAddr,
    pub headers: HeaderMap,
    /// `None` speaks plain text.
    pub ca: Option<PathBuf>,
    pub identity: Option<Identity>,
}

impl Visitor {
    pub(super) fn stranger(address: SocketAddr) -> Self {
        Self { address, headers: HeaderMap::new(), ca: None, identity: None }
    }

    /// One with all that [`Guarded::by`] needs.
    pub(super) fn welcome(address: SocketAddr, authority: &Authority) -> Self {
        let (ca, identity) = (Some(authority.ca()), Some(authority.issue("game")));
        Self { ca, identity, ..Self::stranger(address).bearing(TOKEN) }
    }

    pub(super) fn bearing(&self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    pub(super) fn with(&self, name: &'static str, value: &str) -> Self {
        let mut visitor = self.clone();
        visitor.headers.insert(name, value.parse().unwrap());
        visitor
    }

    pub(super) fn showing(&self, identity: Option<Identity>) -> Self {
        Self { identity, ..self.clone() }
    }

    pub(super) async fn gets_in(&self) -> bool {
        self.enter(&Entrance::status()).await.is_ok()
    }

    pub(super) async fn is_served_everywhere(&self) {
        for entrance in Entrance::all() {
            assert_eq!(self.enter(&entrance).await, Ok(()), "{entrance:?}");
        }
    }

    pub(super) async fn is_refused_everywhere(&self, words: &str) {
        for entrance in Entrance::all() {
            let refusal = self.enter(&entrance).await.expect_err(entrance.path);
            assert!(refusal.contains(words), "{words:?} is not in {refusal:?} at {entrance:?}");
        }
    }

    /// A refusal is `REASON: message`, or how the connection failed.
    pub(super) async fn enter(&self, entrance: &Entrance) -> Result<(), String> {
        patiently(self.call(entrance)).await.map_err(|error| error.to_string())
    }

    async fn call(&self, entrance: &Entrance) -> Result<(), BoxError> {
        let Entrance { path, version, is_grpc, body } = entrance.clone();
        let content_type = if is_grpc { "application/grpc" } else { "application/json" };
        let scheme = if self.ca.is_some() { "https" } else { "http" };
        let mut request = Request::post(format!("{scheme}://actorpool.example{path}"))
            .header("content-type", content_type)
            .body(Full::new(body))?;
        request.headers_mut().extend(self.headers.clone());

        let io = TokioIo::new(self.connect(version).await?);
        let response = if version == Version::HTTP_2 {
            let (mut sender, connection) = http2::handshake(TokioExecutor::new(), io).await?;
            let response = sender.send_request(request);
            let connection = tokio::spawn(connection);
            match response.await {
                Ok(response) => response,
                Err(error) => return Err(format!("{error:?} {:?}", connection.await).into()),
            }
        } else {
            let (mut sender, connection) = http1::handshake(io).await?;
            let connection = tokio::spawn(connection);
            match sender.send_request(request).await {
                Ok(response) => response,
                Err(error) => return Err(format!("{error:?} {:?}", connection.await).into()),
            }
        };

        let (head, body) = response.into_parts();
        let body = body.collect().await?;
        if let Some(status) = Status::from_header_map(body.trailers().unwrap_or(&head.headers)) {
            let Failure { code, reason, message, .. } = failure_of(status);
            assert_eq!(reason == "UNAUTHENTICATED", code == 16);
            return if code == 0 { Ok(()) } else { Err(format!("{reason}: {message}").into()) };
        }
        let reply: serde_json::Value = serde_json::from_slice(&body.to_bytes())?;
        let reason = reply["details"][0]["debug"]["reason"].as_str().unwrap_or_default();
        assert_eq!(reason == "UNAUTHENTICATED", head.status == 401);
        assert_eq!(head.headers.contains_key("www-authenticate"), head.status == 401);
        match reply["message"].as_str() {
            None if head.status == 200 => Ok(()),
            message => Err(format!("{reason}: {}", message.unwrap()).into()),
        }
    }

    async fn connect(
        &self,
        version: Version,
    ) -> Result<Either<TcpStream, tokio_rustls::client::TlsStream<TcpStream>>, BoxError> {
        let socket = TcpStream::connect(self.address).await?;
        socket.set_nodelay(true)?;
        let Some(ca) = &self.ca else { return Ok(Either::Left(socket)) };
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(ca)?)?;
        let builder = ClientConfig::builder_with_provider(actorpool_credentials::pem::provider())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots);
        let mut config = match &self.identity {
            None => builder.with_no_client_auth(),
            Some(Identity { cert, key }) => builder.with_client_auth_cert(
                vec![CertificateDer::from_pem_file(cert)?],
                PrivateKeyDer::from_pem_file(key)?,
            )?,
        };
        let protocol = if version == Version::HTTP_2 { "h2" } else { "http/1.1" };
        config.alpn_protocols = vec![protocol.into()];
        let connector = TlsConnector::from(Arc::new(config));
        let stream = connector.connect("localhost".try_into()?, socket).await?;
        assert_eq!(stream.get_ref().1.alpn_protocol(), Some(protocol.as_bytes()));
        Ok(Either::Right(stream))
    }
}
