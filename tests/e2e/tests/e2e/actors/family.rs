//! Children, and watching and stopping from inside.

use actorpool_e2e::{TerminationReason::*, *};

use super::{CORES, summary};

async fn watch(watcher: &Remote, watched: &Remote) {
    let watched = watched.reference().await;
    watcher.run(move |scope| scope.watch(&watched)).await.unwrap();
}

#[tokio::test]
async fn a_child_is_named_after_its_parent_and_takes_calls_like_any_actor() {
    let rig = Rig::start(1).await;
    let parent = rig.puppet("match").await;
    let child = parent.child("team", Role::default()).await;
    let grandchild = child.child("player", Role::default()).await;

    assert_eq!(grandchild.lookup().await.unwrap().name, "match/team/player");
    assert_eq!(child.run(|scope| scope.parent()).await, Some(parent.reference().await));
    assert_eq!(parent.run(|scope| scope.parent()).await, None);
    child.stop().await.unwrap();
    assert_eq!(grandchild.fate().await, ParentStopped);
    assert_ne!(parent.child("team", Role::default()).await.id, child.id);
}

#[tokio::test]
async fn a_child_with_a_bad_name_or_kind_is_refused_in_the_parents_turn() {
    let rig = Rig::start(1).await;
    let parent = rig.puppet("a").await;
    parent.child("taken", Role::default()).await;
    let long = "x".repeat(255).leak();
    for (kind, name, words) in [
        ("Puppet", "taken", "a/taken"),
        ("Puppet", "", "name"),
        ("Puppet", "b/c", "name"),
        ("Puppet", long, "255"),
        ("Nobody", "b", "Nobody"),
        ("Reader", "b", "context"),
    ] {
        let error = parent.run(|it| it.spawn(kind, name, &Role::default())).await.unwrap_err();
        assert!(error.to_string().contains(words), "{kind} {name}: {error}");
    }
    assert_eq!(rig.actors_status().await.count, 2);
}

#[tokio::test]
async fn a_parent_ends_after_its_hook_and_then_its_childrens_messages_and_hooks() {
    for cores in CORES {
        let (rig, order) = (Rig::start(cores).await, Gate::counter());
        let parent = rig.cast("a", Role::stopping(order.blocking(1))).await.unwrap();
        let child = parent.child("b", Role::stopping(order.blocking(3))).await;
        let grandchild = child.child("c", Role::stopping(order.blocking(4))).await;
        let detained = child.detain().await;
        child.tell(order.blocking(2)).await.unwrap();

        let stop = parent.stop();
        child.listed(|it| it.stopping).await;
        parent.listed(|it| it.stopping).await;
        assert_eq!(order.arrivals(), [1]);
        detained.open();
        assert_eq!(stop.await.unwrap().reason(), Stopped);
        assert_eq!(order.arrivals(), [1, 2, 3, 4]);
        assert_eq!(rig.list(ListRequest::default()).await.unwrap().actors, []);
        assert_eq!([child.fate().await, grandchild.fate().await], [ParentStopped; 2]);
    }
}

#[tokio::test]
async fn a_stop_hook_can_still_tell_the_children() {
    let (rig, told) = (Rig::start(1).await, Gate::counter());
    let farewell = told.blocking(1);
    let hook = echo(0).then::<Puppet>(move |scope| {
        scope.tell(&scope.lookup("a/b").unwrap(), &farewell).unwrap();
    });
    let parent = rig.cast("a", Role::stopping(hook)).await.unwrap();
    parent.child("b", Role::default()).await;
    assert_eq!(parent.stop().await.unwrap().reason(), Stopped);
    assert_eq!(told.arrivals(), [1]);
}

#[tokio::test]
async fn a_parents_panic_stops_its_children_but_a_childs_spares_the_parent() {
    for cores in CORES {
        let rig = Rig::start(cores).await;
        let parent = rig.puppet("a").await;
        let first = parent.child("first", Role::default()).await;
        let second = parent.child("second", Role::default()).await;
        watch(&parent, &first).await;
        first.tell(panicking("oops")).await.unwrap();
        assert_eq!(parent.hears(1).await, [Heard::Termination("a/first".into(), Panicked)]);

        second.step(echo(1)).await.unwrap();
        parent.step(panicking("oops")).await.fails("WORKER_PANICKED", "oops");
        assert_eq!(parent.fate().await, Panicked);
        assert_eq!(second.heard(), [Heard::Stop(ParentStopped)]);
        rig.deserted().await;
    }
}

#[tokio::test]
async fn a_failed_construction_is_heard_by_a_watching_parent_and_leaves_no_children() {
    let rig = Rig::start(1).await;
    let parent = rig.puppet("a").await;
    let doomed = Role::starting(failing("no map"));
    parent.run(move |scope| scope.watch(&scope.spawn("Puppet", "b", &doomed)?)).await.unwrap();
    assert_eq!(parent.hears(1).await, [Heard::Termination("a/b".into(), StartFailed)]);
    parent.stop().await.unwrap();

    let start = echo(0).then::<Puppet>(|scope| {
        scope.spawn("Puppet", "orphan", &Role::default()).unwrap();
        panic!("half-made");
    });
    rig.cast("a", Role::starting(start)).await.fails("WORKER_PANICKED", "half-made");
    rig.deserted().await;
}

#[tokio::test]
async fn a_watcher_hears_once_however_often_and_however_late_it_watches() {
    for cores in CORES {
        let rig = Rig::start(cores).await;
        let (early, late) = (rig.puppet("early").await, rig.puppet("late").await);
        let watched = rig.puppet("a").await;
        let reference = watched.reference().await;
        watch(&early, &watched).await;
        watch(&early, &watched).await;
        watched.stop().await.unwrap();
        late.run(move |scope| scope.watch(&reference)).await.unwrap();

        for watcher in [early, late] {
            watcher.hears(1).await;
            watcher.stop().await.unwrap();
            let once = [Heard::Termination("a".into(), Stopped), Heard::Stop(Stopped)];
            assert_eq!(watcher.heard(), once);
        }
        rig.deserted().await;
    }
}

#[tokio::test]
async fn after_unwatch_no_termination_arrives_even_if_it_is_in_the_mailbox() {
    for (cores, ends_first) in CORES.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let (rig, gate) = (Rig::start(cores).await, Gate::shut());
        let (watcher, watched) = (rig.puppet("watcher").await, rig.puppet("a").await);
        let reference = watched.reference().await;
        watch(&watcher, &watched).await;
        let unwatch = watcher.step(gate.polite(1).then::<Puppet>(move |it| it.unwatch(&reference)));
        gate.reached_by(1).await;
        if ends_first {
            watched.stop().await.unwrap();
        }
        gate.open();
        unwatch.await.unwrap();
        if !ends_first {
            watched.stop().await.unwrap();
        }

        watcher.step(echo(2)).await.unwrap();
        assert_eq!(watcher.heard(), []);
    }
}

#[tokio::test]
async fn an_actor_stops_another_after_the_messages_that_it_has_accepted() {
    for cores in CORES {
        let (rig, handled) = (Rig::start(cores).await, Gate::counter());
        let (stopper, stopped) = (rig.puppet("a").await, rig.puppet("b").await);
        let (to, steps) = (stopped.reference().await, [1, 2].map(|it| handled.blocking(it)));
        let accepted = stopper.run(move |scope| {
            let before = scope.tell(&to, &steps[0]);
            scope.stop(&to);
            [before.is_ok(), scope.tell(&to, &steps[1]).is_ok()]
        });
        assert_eq!(accepted.await, [true, false]);
        assert_eq!((stopped.fate().await, handled.arrivals()), (Stopped, vec![1]));
    }
}

#[tokio::test]
async fn an_actor_that_stops_itself_answers_that_message_and_no_other() {
    for cores in CORES {
        let (rig, gate) = (Rig::start(cores).await, Gate::shut());
        let (puppet, mut letters) = (rig.puppet("a").await, rig.dead_letters("").await.unwrap());
        let last = puppet.step(gate.polite(1).then::<Puppet>(|scope| scope.stop_self()));
        gate.reached_by(1).await;
        puppet.tell(echo(2)).await.unwrap();
        let behind = puppet.step(echo(3));
        puppet.waiting(2).await;

        gate.open();
        assert_eq!(last.await, Ok(1));
        behind.await.fails("ACTOR_NOT_FOUND", "");
        assert_eq!((puppet.fate().await, puppet.heard()), (Stopped, vec![Heard::Stop(Stopped)]));
        assert_eq!(summary(&letters.so_far().await), [(2, "ACTOR_NOT_FOUND", false)]);
    }
}
