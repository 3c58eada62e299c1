//! Some inputs of one worker or actor, as bytes, with what they cost in this process.

use std::{
    cell::RefCell,
    hint::black_box,
    time::{Duration, Instant},
};

use actorpool::{Context, Job, Scratch, Worker};
use bytes::Bytes;
use prost::{Message, Name};

pub(super) struct Case {
    /// The name of the worker or the kind, a comma, and what the inputs are.
    pub label: String,
    pub input_type: String,
    pub output_type: String,
    pub context: Option<Payload>,
    pub inputs: Vec<Bytes>,
    pub subject: Subject,
}

pub(super) enum Subject {
    Worker(Direct),
    /// An actor runs only in a server. Each of its messages must leave it as it was.
    Actor {
        props: Bytes,
    },
}

#[derive(Clone)]
pub(super) struct Payload {
    pub type_name: String,
    pub bytes: Bytes,
}

/// Each function runs all the inputs once, and returns the time that this took.
pub(super) struct Direct {
    pub outputs: Vec<Bytes>,
    pub plain: Box<dyn Fn() -> Duration>,
    /// Decodes each input and encodes each output too, with prost.
    pub coded: Box<dyn Fn() -> Duration>,
}

/// A context, prepared and as it is shared.
pub(super) struct Shared<C: 'static> {
    value: &'static C,
    pub source: Option<Payload>,
}

pub(super) const NO_CONTEXT: &Shared<()> = &Shared { value: &(), source: None };

impl<C: Context> Shared<C> {
    pub(super) fn new(source: C::Source) -> Self {
        let bytes = source.encode_to_vec().into();
        let value = Box::leak(Box::new(C::prepare(source, &Job::unlimited()).unwrap()));
        Self { value, source: Some(Payload { type_name: C::Source::full_name(), bytes }) }
    }
}

impl Case {
    pub(super) fn of_worker<W: Worker<Input: Clone>>(
        label: &str,
        worker: &'static W,
        context: &Shared<W::Context>,
        inputs: impl IntoIterator<Item = W::Input>,
    ) -> Self {
        let inputs: Vec<_> = inputs.into_iter().collect();
        let encoded = encode(&inputs);
        let value = context.value;
        let runner = || {
            let scratch = RefCell::new(W::Scratch::default());
            move |input| {
                let scratch = &mut *scratch.borrow_mut();
                scratch.reset();
                worker.run(input, value, scratch, &Job::unlimited()).unwrap()
            }
        };
        let outputs = encode(&inputs.iter().cloned().map(runner()).collect::<Vec<_>>());

        let run = runner();
        let plain = move || {
            let (inputs, start) = (inputs.clone(), Instant::now());
            inputs.into_iter().for_each(|input| drop(black_box(run(input))));
            start.elapsed()
        };
        let (run, inputs, buffer) = (runner(), encoded.clone(), RefCell::new(Vec::new()));
        let coded = move || {
            let (buffer, start) = (&mut *buffer.borrow_mut(), Instant::now());
            buffer.clear();
            for input in &inputs {
                let output = run(W::Input::decode(&**input).unwrap());
                output.encode_length_delimited(buffer).unwrap();
            }
            start.elapsed()
        };
        Self {
            label: label.into(),
            input_type: W::Input::full_name(),
            output_type: W::Output::full_name(),
            context: context.source.clone(),
            inputs: encoded,
            subject: Subject::Worker(Direct {
                outputs,
                plain: Box::new(plain),
                coded: Box::new(coded),
            }),
        }
    }

    pub(super) fn of_actor<A: actorpool::Actor>(
        label: &str,
        props: A::Props,
        context: &Shared<A::Context>,
        messages: impl IntoIterator<Item = A::Message>,
    ) -> Self {
        Self {
            label: label.into(),
            input_type: A::Message::full_name(),
            output_type: A::Reply::full_name(),
            context: context.source.clone(),
            inputs: encode(&Vec::from_iter(messages)),
            subject: Subject::Actor { props: props.encode_to_vec().into() },
        }
    }

    pub(super) fn name(&self) -> &str {
        self.label.split(',').next().unwrap()
    }
}

fn encode(messages: &[impl Message]) -> Vec<Bytes> {
    messages.iter().map(|message| message.encode_to_vec().into()).collect()
}
