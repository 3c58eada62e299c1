use futures_util::{FutureExt, TryFutureExt};

use crate::{
    actors_client::ActorsClient,
    client::{Transport, start},
    *,
};

/// An actor as a caller knows it. Every call carries all three of its texts.
#[derive(Clone)]
pub struct Remote {
    /// What the calls go through.
    pub client: Client,
    /// Its name.
    pub name: String,
    /// Its `actor_id`, or empty for whoever has the name.
    pub id: String,
    /// The kind that it must have, or empty for any.
    pub kind: String,
}

impl Client {
    pub(crate) fn actors(&self) -> ActorsClient<Transport> {
        self.stub(ActorsClient::with_origin).max_decoding_message_size(usize::MAX)
    }

    /// An actor that may or may not exist.
    pub fn remote(&self, name: &str, id: &str) -> Remote {
        Remote { client: self.clone(), name: name.into(), id: id.into(), kind: String::new() }
    }

    /// Calls Spawn.
    pub fn spawn(&self, request: SpawnRequest) -> Call<Remote> {
        let unborn = self.remote(&request.name, "");
        self.spawn_reply(request).map_ok(|reply| Remote { id: reply.actor_id, ..unborn }).boxed()
    }

    /// Calls Spawn, and gives the reply as it is.
    pub fn spawn_reply(&self, request: SpawnRequest) -> Call<SpawnResponse> {
        let mut actors = self.actors();
        start(async move { actors.spawn(request).await })
    }

    /// Calls List.
    pub fn list(&self, request: ListRequest) -> Call<ListResponse> {
        let mut actors = self.actors();
        start(async move { actors.list(request).await })
    }

    /// The actors' part of the status.
    pub async fn actors_status(&self) -> ActorsStatus {
        self.status().await.actors.unwrap()
    }

    /// Waits until no actor is left, none of their memory is held, and the server has
    /// [settled](Self::settled).
    pub async fn deserted(&self) -> ActorsStatus {
        let empty = |actors: &ActorsStatus| (actors.count, actors.bytes) == (0, 0);
        self.status_when(|status| status.actors.as_ref().is_some_and(empty)).await;
        self.settled().await.actors.unwrap()
    }
}

/// A request of the given type for this actor.
macro_rules! addressed {
    ($remote:expr, $request:ident $(, $message:ident)?) => {{
        let Remote { client, name, id: actor_id, kind } = $remote.clone();
        $(let $message = $message.encode_to_vec().into();)?
        (client.actors(), $request { name, actor_id, kind $(, $message)? })
    }};
}

impl Remote {
    /// The same actor through another client.
    pub fn via(&self, client: Client) -> Self {
        Self { client, ..self.clone() }
    }

    /// Calls Ask, and gives the reply as it is.
    pub fn ask_reply(&self, message: impl Message) -> Call<AskResponse> {
        let (mut actors, request) = addressed!(self, AskRequest, message);
        start(async move { actors.ask(request).await })
    }

    /// Calls Ask and decodes the reply.
    pub fn ask<R: Message + Default + 'static>(&self, message: impl Message) -> Call<R> {
        self.ask_reply(message).map_ok(|it| decode(it.reply.unwrap())).boxed()
    }

    /// Calls Tell.
    pub fn tell(&self, message: impl Message) -> Call<()> {
        let (mut actors, request) = addressed!(self, TellRequest, message);
        start(async move { actors.tell(request).await }).map_ok(drop).boxed()
    }

    /// Calls Lookup.
    pub fn lookup(&self) -> Call<ActorInfo> {
        let (mut actors, request) = addressed!(self, LookupRequest);
        start(async move { actors.lookup(request).await }).map_ok(|it| it.actor.unwrap()).boxed()
    }

    /// Calls Stop.
    pub fn stop(&self) -> Call<Termination> {
        let (mut actors, request) = addressed!(self, StopRequest);
        let reply = start(async move { actors.stop(request).await });
        reply.map_ok(|it| it.termination.unwrap()).boxed()
    }

    /// Opens a Watch. The inner call asserts that the stream ends after one termination.
    pub async fn watch(&self) -> Result<Call<Termination>, Failure> {
        let (mut actors, request) = addressed!(self, WatchRequest);
        let mut stream = start(async move { actors.watch(request).await }).await?;
        Ok(start(async move {
            let first = stream.message().await?.expect("a watch gives a termination");
            assert_eq!(stream.message().await?, None);
            Ok(tonic::Response::new(first.termination.unwrap()))
        }))
    }

    /// Watches it to its end.
    pub async fn ended(&self) -> Result<Termination, Failure> {
        self.watch().await?.await
    }

    /// Watches it to its end, and gives the reason.
    pub async fn fate(&self) -> TerminationReason {
        self.ended().await.unwrap().reason()
    }

    /// Waits until List shows it in a state that satisfies `condition`.
    pub async fn listed(&self, condition: impl Fn(&ActorInfo) -> bool) {
        let request = ListRequest { prefix: self.name.clone(), ..Default::default() };
        until(async || {
            let page = self.client.list(request.clone()).await.unwrap();
            page.actors.iter().any(|it| it.name == self.name && condition(it))
        })
        .await;
    }

    /// Waits until exactly `count` messages are in its mailbox.
    pub async fn waiting(&self, count: u32) {
        self.listed(|it| it.waiting == count).await;
    }
}
