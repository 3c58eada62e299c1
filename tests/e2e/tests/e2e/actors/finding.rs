//! Names, ids, kinds, List and the typed services.

use actorpool_e2e::{pool_client::PoolClient, *};
use futures_util::future::join_all;
use tonic_health::pb::health_check_response::ServingStatus;

use crate::discovery::{check, file_of, services};

async fn assert_every_call_fails(remote: &Remote, reason: &str, words: &str) {
    remote.step(echo(1)).await.fails(reason, words);
    remote.tell(echo(1)).await.fails(reason, words);
    remote.lookup().await.fails(reason, words);
    remote.stop().await.fails(reason, words);
}

/// The names on each page.
async fn pages(rig: &Rig, mut request: ListRequest) -> Vec<Vec<String>> {
    let mut pages = Vec::new();
    loop {
        let page = rig.list(request.clone()).await.unwrap();
        pages.push(page.actors.into_iter().map(|it| it.name).collect());
        if page.next_page_token.is_empty() {
            return pages;
        }
        request.page_token = page.next_page_token;
    }
}

#[tokio::test]
async fn spawn_and_lookup_give_the_connections_address_unless_one_is_advertised() {
    for advertise in [None, Some("pool-3.example:443".to_owned())] {
        let rig = Rig::with(1, |settings| settings.advertise = advertise.clone()).await;
        let address = advertise.unwrap_or(rig.address().to_string());
        let spawned = rig.spawn_reply(actor("Puppet", "a", ())).await.unwrap();
        assert_eq!(spawned.address, address);

        let (name, kind, actor_id) = ("a".into(), "Puppet".into(), spawned.actor_id);
        let info = ActorInfo { name, actor_id, kind, address, waiting: 0, stopping: false };
        assert_eq!(rig.remote("a", "").lookup().await.as_ref(), Ok(&info));
        assert_eq!(rig.list(ListRequest::default()).await.unwrap().actors, [info]);
    }
}

#[tokio::test]
async fn an_id_reaches_neither_a_later_actor_of_the_name_nor_one_on_another_replica() {
    let (rig, elsewhere) = (Rig::start(1).await, Rig::start(1).await);
    let (earlier, twin) = (rig.puppet("a").await, elsewhere.puppet("a").await);
    assert_every_call_fails(&twin.via(rig.clone()), "ACTOR_NOT_FOUND", "").await;
    earlier.stop().await.unwrap();
    let later = rig.puppet("a").await;

    assert_every_call_fails(&earlier, "ACTOR_NOT_FOUND", "").await;
    assert_every_call_fails(&rig.remote("b", &later.id), "ACTOR_NOT_FOUND", "").await;
    assert_eq!(rig.remote("a", "").step(echo(1)).await, Ok(1));
}

#[tokio::test]
async fn a_call_that_names_another_kind_is_refused() {
    let rig = Rig::start(1).await;
    let puppet = rig.puppet("a").await;
    let mistaken = Remote { kind: "Counter".into(), ..puppet.clone() };
    assert_every_call_fails(&mistaken, "BAD_INPUT", "Puppet").await;
    mistaken.ended().await.fails("BAD_INPUT", "Puppet");
    assert_eq!(Remote { kind: "Puppet".into(), ..puppet }.step(echo(1)).await, Ok(1));
}

#[tokio::test]
async fn a_bad_name_kind_or_payload_is_refused_with_its_cause() {
    let rig = Rig::start(1).await;
    for name in ["", "a/b", "a\nb", "\u{1b}[2J", "\u{9b}", &"x".repeat(256), &"é".repeat(128)] {
        let failure = rig.cast(name, Role::default()).await.fails("BAD_INPUT", "name");
        assert!(!failure.message.contains(char::is_control), "{failure:?}");
    }
    for kind in ["", "Nobody", "Step"] {
        rig.spawn(actor(kind, "a", ())).await.fails("UNKNOWN_KIND", "Puppet");
    }
    rig.dispatch(job("Puppet", ())).await.fails("UNKNOWN_WORKER", "");
    // A number where a message belongs, and a text where a number does.
    rig.spawn(actor("Puppet", "a", 7_u64)).await.fails("BAD_INPUT", "props");
    rig.deserted().await;

    let puppet = rig.puppet(&format!("zone 7: {}x", "é".repeat(123))).await;
    puppet.ask_reply("text".to_owned()).await.fails("BAD_INPUT", "message");
    assert_eq!(puppet.step(echo(1)).await, Ok(1));
    assert_every_call_fails(&rig.remote(&puppet.name, "nonsense"), "BAD_INPUT", "actor_id").await;
    assert_every_call_fails(&rig.remote("", ""), "BAD_INPUT", "name").await;
    let huge = rig.remote(&"x".repeat(MIB), "").lookup().await.unwrap_err();
    assert!(!huge.reason.is_empty() && huge.message.len() <= KIB, "{}", huge.reason);
}

#[tokio::test]
async fn list_pages_through_names_in_order_by_prefix_and_kind() {
    let rig = Rig::start(2).await;
    let names = Vec::from_iter((0..1100).map(|index| format!("npc-{index:04}")));
    for names in names.rchunks(100) {
        join_all(names.iter().map(|name| rig.puppet(name))).await;
    }
    for name in ["lobby", "npc-0550x", "zone"] {
        rig.spawn(actor("Counter", name, ())).await.unwrap();
    }
    let select = |prefix: &str, kind: &str, page_size| {
        let (prefix, kind) = (prefix.into(), kind.into());
        pages(&rig, ListRequest { prefix, kind, page_size, ..Default::default() })
    };

    for (page_size, expected) in [(0, 100), (7, 7), (u32::MAX, 1000)] {
        let pages = select("", "Puppet", page_size).await;
        assert_eq!(pages.iter().map(Vec::len).max(), Some(expected));
        assert_eq!(pages.concat(), names);
    }
    assert_eq!(select("npc-001", "", 3).await.concat(), names[10..20]);
    assert_eq!(select("", "Counter", 2).await.concat(), ["lobby", "npc-0550x", "zone"]);
    assert_eq!(select("nobody", "", 0).await.concat().len(), 0);
}

#[tokio::test]
async fn a_page_token_outlives_the_actors_of_its_page() {
    let rig = Rig::start(1).await;
    let puppets = join_all(["a", "b", "c"].map(|name| rig.puppet(name))).await;
    let first = rig.list(ListRequest { page_size: 2, ..Default::default() }).await.unwrap();
    join_all(puppets[..2].iter().map(Remote::stop)).await;
    let rest = ListRequest { page_token: first.next_page_token, ..Default::default() };
    assert_eq!(pages(&rig, rest).await.concat(), ["c"]);
}

#[tokio::test]
async fn kinds_are_listed_with_their_types_and_have_services_in_reflection_and_health() {
    let rig = Rig::start(1).await;
    let listed = rig.stub(PoolClient::with_origin).list_workers(ListWorkersRequest {}).await;
    let kinds = listed.unwrap().into_inner().actor_kinds;
    assert!(kinds.is_sorted_by_key(|kind| &kind.name));
    assert!(kinds.contains(&ActorKindInfo {
        name: "Reader".into(),
        description: "An actor that performs the steps that it is sent.".into(),
        props_type: "e2e.v1.Role".into(),
        message_type: "e2e.v1.Step".into(),
        reply_type: "e2e.v1.Echo".into(),
        context_type: "e2e.v1.Table".into(),
    }));

    for service in ["actorpool.v1.Actors", "actorpool.actors.Reader"] {
        assert!(services(&rig, "v1").await.contains(&service.into()), "{service}");
        until(async || check(&rig, service).await == Ok(ServingStatus::Serving)).await;
    }
    let file = file_of(&rig, "v1", "actorpool.actors.Reader").await;
    let fields = Vec::from_iter(file.message_type.iter().flat_map(|message| &message.field));
    for (name, of) in
        [("props", "Role"), ("context", "Table"), ("message", "Step"), ("reply", "Echo")]
    {
        let field = fields.iter().find(|field| field.name() == name).unwrap();
        assert_eq!(field.type_name(), format!(".e2e.v1.{of}"));
    }
}

#[tokio::test]
async fn a_typed_service_spawns_and_reaches_only_its_own_kind() {
    let rig = Rig::start(1).await;
    let spawn = actor("", "a", CounterProps { start: 40 });
    let spawned: SpawnResponse = rig.unary("/actorpool.actors.Counter/Spawn", spawn).await.unwrap();
    let message = CounterMessage { add: 1, ..Default::default() }.encode_to_vec().into();
    let ask = AskRequest { name: "a".into(), actor_id: spawned.actor_id, message, kind: "".into() };
    let call = |path| rig.unary::<AskResponse>(&format!("/actorpool.actors.{path}"), ask.clone());

    call("Puppet/Ask").await.fails("BAD_INPUT", "Counter");
    call("Puppet/Tell").await.fails("BAD_INPUT", "Counter");
    call("Counter/Tell").await.unwrap();
    let reply = call("Counter/Ask").await.unwrap().reply.unwrap();
    assert_eq!(decode::<CounterReply>(reply).total, 42);
}
