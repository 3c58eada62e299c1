//! A registry that cannot be served stops the start with a message.

use actorpool::{Context, Error, Job, Registry, Server, StartError, Worker};
use actorpool_e2e::*;
use prost_types::FileDescriptorSet;

#[track_caller]
fn assert_refused(registry: Registry, words: &str) {
    let Err(StartError::Registry(message)) = Server::start(registry, settings(1)) else {
        panic!("the registry was not refused");
    };
    assert!(message.contains(words), "{message}");
}

#[test]
fn a_duplicate_name_is_refused() {
    assert_refused(
        registry().function("Step", Step::perform),
        "two workers or kinds of actor are named Step",
    );
    assert_refused(
        registry().function("Probe", Step::perform),
        "two workers or kinds of actor are named Probe",
    );
}

#[test]
fn an_invalid_name_is_refused() {
    for name in ["", "Find Path", "9Lives", "game.Step", "Stép", &"A".repeat(65)] {
        assert_refused(registry().function(name, Step::perform), "not a valid worker name");
    }
}

#[test]
fn a_message_missing_from_the_descriptors_is_refused() {
    assert_refused(Registry::new().function("Step", Step::perform), "e2e.v1.Step");
}

#[test]
fn garbage_as_descriptors_is_refused() {
    assert_refused(registry().protos(b"\xff\xff"), "Registry::protos");
}

#[test]
fn two_files_of_one_name_are_refused_only_if_they_differ() {
    drop(Server::start(registry().protos(DESCRIPTORS), settings(1)).unwrap());

    let mut changed: FileDescriptorSet = decode(DESCRIPTORS);
    changed.file[0].message_type[0].field.pop();
    assert_refused(registry().protos(changed.encode_to_vec().leak()), "e2e/v1/step.proto");
}

/// Both a worker and its context, which has the name of the built-in one.
pub(crate) struct Impostor;

impl Context for Impostor {
    const NAME: &str = "Map";
    type Source = Grid;
    type Patch = ();

    fn prepare(_: Grid, _: &Job) -> Result<Self, Error> {
        Ok(Self)
    }

    fn size(&self) -> usize {
        0
    }
}

impl Worker for Impostor {
    type Input = Point;
    type Output = Point;
    type Context = Self;
    type Scratch = ();

    fn run(&self, point: Point, _: &Self, _: &mut (), _: &Job) -> Result<Point, Error> {
        Ok(point)
    }
}

#[test]
fn two_context_types_of_one_name_are_refused() {
    assert_refused(registry().worker("Impostor", Impostor), "both named Map");
}

#[tokio::test]
async fn a_well_known_type_can_be_a_payload() {
    let nothing = Registry::new().function("Nothing", |(): (), _| Ok(()));
    let rig = Rig::serve(nothing, settings(1)).await;
    assert_eq!(rig.workers().await[0].input_type, "google.protobuf.Empty");
    assert_eq!(rig.output(job("Nothing", ())).await, Ok(()));
}
