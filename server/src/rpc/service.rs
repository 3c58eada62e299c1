//! `actorpool.v1.Pool`.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use tonic::{Request, Response, Status, Streaming};

use super::{
    call::Call, codec::Reply, envelope::Envelope, generated::pool_server::Pool, report, stream,
    unary::Unary,
};
use crate::replica::Replica;

pub(super) struct PoolService(pub Arc<Replica>);

pub(super) type Answer<T = Reply> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl Pool for PoolService {
    async fn dispatch(&self, request: Request<Bytes>) -> Answer {
        let (call, bytes) = Call::of(request);
        let mut unary = Unary::accept(&self.0, call, Envelope::dispatch(bytes))?;
        let outcome = unary.dispatch().await;
        unary.end(outcome)
    }

    async fn fork_join(&self, request: Request<Bytes>) -> Answer {
        let (call, bytes) = Call::of(request);
        let envelope = Envelope::fork_join(bytes, self.0.settings.max_batch_items).await;
        let mut unary = Unary::accept(&self.0, call, envelope)?;
        let outcome = unary.fork_join().await;
        unary.end(outcome)
    }

    async fn share_context(&self, request: Request<Bytes>) -> Answer {
        let (call, bytes) = Call::of(request);
        let mut unary = Unary::accept(&self.0, call, Envelope::share_context(bytes))?;
        let outcome = unary.share_context().await;
        unary.end(outcome)
    }

    type DispatchStreamStream = BoxStream<'static, Result<Reply, Status>>;

    async fn dispatch_stream(
        &self,
        request: Request<Streaming<Bytes>>,
    ) -> Answer<Self::DispatchStreamStream> {
        let (call, requests) = Call::of(request);
        let replies = stream::serve(self.0.clone(), call, requests);
        Ok(Response::new(replies.map_err(|failure| self.0.count_unrouted(failure))?))
    }

    async fn list_workers(&self, _: Request<Bytes>) -> Answer {
        Ok(Response::new(Reply::of(&report::workers(&self.0))))
    }

    async fn get_status(&self, _: Request<Bytes>) -> Answer {
        Ok(Response::new(Reply::of(&report::status(&self.0))))
    }
}
