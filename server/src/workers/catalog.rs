//! Turns a registry into the workers of a server, or says what is wrong with it.

use std::sync::Arc;

use actorpool_worker::{
    Registry,
    erased::{ContextType, KindRegistration, Registration},
};
use foldhash::HashMap;
use opentelemetry::metrics::Meter;
use prost_reflect::{DescriptorPool, MessageDescriptor};
use tokio::sync::SetOnce;

use super::{Limits, Scale, StartHook, Worker, descriptors, lane::Lane, typed::Typed};
use crate::{
    Settings, StartError, actors,
    contexts::Kind,
    failure::{Failure, quotable},
    metrics::Figures,
    pool::LaneId,
};

const MAX_NAME_BYTES: usize = 64;

pub(crate) struct Catalog {
    /// In order of name.
    pub workers: Vec<Arc<Worker>>,
    by_name: HashMap<Box<[u8]>, Arc<Worker>>,
    /// In order of name. Empty if actors are turned off.
    pub kinds: Vec<Arc<actors::Kind>>,
    /// Each with the first that takes it.
    contexts: Vec<(String, Arc<Kind>)>,
    pub lanes: Vec<Lane>,
    pub start_lane: LaneId,
    pub json_lanes: JsonLanes,
    /// Every message and service that reflection describes.
    pub descriptors: DescriptorPool,
}

#[derive(Default)]
pub(crate) struct JsonLanes {
    pub reading: LaneId,
    pub writing: LaneId,
}

impl Catalog {
    pub(crate) fn new(
        registry: Registry,
        settings: &Settings,
        meter: &Meter,
    ) -> Result<(Self, Vec<StartHook>), StartError> {
        let (mut registrations, mut kinds, descriptor_sets) = registry.into_parts();
        registrations.sort_by_key(|registration| registration.name.to_ascii_lowercase());
        kinds.sort_by_key(|kind| kind.name.to_ascii_lowercase());
        let names = registrations.iter().map(|worker| &*worker.name);
        check_names(names.chain(kinds.iter().map(|kind| &*kind.name)).collect(), settings)?;

        let mut catalog = Self {
            workers: Vec::new(),
            by_name: HashMap::default(),
            kinds: Vec::new(),
            contexts: Vec::new(),
            lanes: Vec::new(),
            start_lane: 0,
            json_lanes: JsonLanes::default(),
            descriptors: descriptors::merge(&descriptor_sets)?,
        };
        let mut hooks = Vec::new();
        for registration in registrations {
            let worker = Arc::new(catalog.describe(&registration, settings, meter)?);
            Typed::of_worker(&worker).add_to(&mut catalog.descriptors)?;
            catalog.by_name.insert(worker.name.as_bytes().into(), worker.clone());
            catalog.workers.push(worker.clone());
            hooks.push(StartHook::new(worker, registration.start, settings));
        }
        for code in kinds.into_iter().filter(|_| settings.actors) {
            let kind = Arc::new(catalog.describe_kind(code, settings, meter)?);
            Typed::of_kind(&kind).add_to(&mut catalog.descriptors)?;
            catalog.kinds.push(kind);
        }
        catalog.json_lanes = JsonLanes {
            reading: catalog.add_lane(Lane::new("(reading JSON)")),
            writing: catalog.add_lane(Lane::new("(writing JSON)")),
        };
        catalog.start_lane = catalog.add_lane(Lane::new("(start hooks)"));
        Ok((catalog, hooks))
    }

    /// The type of context that the worker or the kind of this name, in any case, takes.
    pub(crate) fn context_of(&self, name: &str) -> Option<&Arc<Kind>> {
        let workers = self.workers.iter().map(|worker| (&worker.name, &worker.context));
        let mut all = workers.chain(self.kinds.iter().map(|kind| (&kind.code.name, &kind.context)));
        all.find(|(known, _)| known.eq_ignore_ascii_case(name))?.1.as_ref()
    }

    #[inline]
    pub(crate) fn find(&self, name: &[u8]) -> Result<&Arc<Worker>, Failure> {
        self.by_name.get(name).ok_or_else(|| {
            let names: Vec<_> = self.workers.iter().map(|worker| worker.name.as_str()).collect();
            Failure::UnknownWorker { name: quotable(name), registered: names.join(", ") }
        })
    }

    fn add_lane(&mut self, lane: Lane) -> LaneId {
        self.lanes.push(lane);
        self.lanes.len() - 1
    }

    fn describe(
        &mut self,
        registration: &Registration,
        settings: &Settings,
        meter: &Meter,
    ) -> Result<Worker, StartError> {
        let Registration { name, description, input_type, output_type, context, .. } = registration;
        let input = self.message(name, input_type)?;
        self.message(name, output_type)?;
        let own = settings.for_worker(name);
        Ok(Worker {
            name: name.clone(),
            description: describe(description, &input),
            input_type: input_type.clone(),
            output_type: output_type.clone(),
            context: (context.as_ref())
                .map(|context| self.context_kind(name, context, settings))
                .transpose()?,
            lane: self.add_lane(Lane { max_cores: own.max_cores, ..Lane::new(name) }),
            limits: Limits::new(settings, own),
            input_scale: Scale::new(&input, settings.max_message_size),
            figures: Figures::for_worker(name, meter),
            started: SetOnce::new(),
        })
    }

    fn describe_kind(
        &mut self,
        code: KindRegistration,
        settings: &Settings,
        meter: &Meter,
    ) -> Result<actors::Kind, StartError> {
        let name = &code.name;
        let props = self.message(name, &code.props.full_name())?;
        self.message(name, &code.reply.full_name())?;
        let own = settings.for_worker(name);
        Ok(actors::Kind {
            description: describe(code.description, &props),
            context: (code.context.as_ref())
                .map(|context| self.context_kind(name, context, settings))
                .transpose()?,
            lane: self.add_lane(Lane {
                max_cores: own.max_cores,
                max_run: settings.turn_timeout,
                ..Lane::new(name)
            }),
            limits: Limits::new(settings, own),
            props_scale: Scale::new(&props, settings.max_message_size),
            message_scale: self.scale(name, &code.message.full_name(), settings)?,
            figures: Figures::for_worker(name, meter),
            code,
        })
    }

    fn context_kind(
        &mut self,
        user: &str,
        context: &ContextType,
        settings: &Settings,
    ) -> Result<Arc<Kind>, StartError> {
        match self.contexts.iter().find(|(_, kind)| kind.code.name == context.name) {
            Some((_, kind)) if kind.code.id == context.id => Ok(kind.clone()),
            Some((other, _)) => Err(StartError::Registry(format!(
                "{other} and {user} take different context types that are both named {}",
                context.name
            ))),
            None => {
                let kind = Arc::new(Kind {
                    code: context.clone(),
                    source_scale: self.scale(user, &context.source_type, settings)?,
                    patch_scale: (context.patch_type.as_ref())
                        .map(|patch| self.scale(user, patch, settings))
                        .transpose()?,
                    lane: self.add_lane(Lane {
                        max_run: settings.prepare_timeout,
                        ..Lane::new(format!("(preparing {})", context.name))
                    }),
                });
                self.contexts.push((user.into(), kind.clone()));
                Ok(kind)
            }
        }
    }

    fn scale(&self, worker: &str, message: &str, settings: &Settings) -> Result<Scale, StartError> {
        Ok(Scale::new(&self.message(worker, message)?, settings.max_message_size))
    }

    fn message(&self, worker: &str, name: &str) -> Result<MessageDescriptor, StartError> {
        self.descriptors.get_message_by_name(name).ok_or_else(|| {
            StartError::Registry(format!(
                "{worker} uses the message {name}, which no descriptor describes; \
                 pass its DESCRIPTORS to Registry::protos"
            ))
        })
    }
}

fn describe(given: &str, message: &MessageDescriptor) -> String {
    match given {
        "" => descriptors::comment(&message.parent_file(), message.path()),
        text => text.into(),
    }
}

/// Case does not tell names apart, because it does not in variables or in some file systems.
fn check_names(mut sorted: Vec<&str>, settings: &Settings) -> Result<(), StartError> {
    sorted.sort_by_key(|name| name.to_ascii_lowercase());
    let names = || sorted.iter().copied();
    let valid = |name: &str| {
        name.len() <= MAX_NAME_BYTES
            && name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
    };
    if let Some(name) = names().find(|name| !valid(name)) {
        return Err(StartError::Registry(format!(
            "{name:?} is not a valid worker name: use a letter, then letters, digits and \
             underscores, {MAX_NAME_BYTES} at most"
        )));
    }
    if let Some((_, name)) = names().zip(names().skip(1)).find(|(a, b)| a.eq_ignore_ascii_case(b)) {
        return Err(StartError::Registry(format!(
            "two workers or kinds of actor are named {name}"
        )));
    }
    let registered = |key: &&String| names().any(|name| name.eq_ignore_ascii_case(key));
    match settings.workers.keys().find(|key| !registered(key)) {
        Some(key) => Err(StartError::Setting(format!(
            "there are settings for a worker named {key:?}, but the registered ones are: {}",
            names().collect::<Vec<_>>().join(", ")
        ))),
        None => Ok(()),
    }
}
