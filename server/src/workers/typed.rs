//! Describes the typed service of each worker and kind of actor. On the wire a `bytes` field and a
//! message field are the same thing, so its messages are the generic ones with the payloads retyped.

use std::collections::BTreeSet;

use prost_reflect::{DescriptorPool, FileDescriptor, MessageDescriptor};
use prost_types::{
    DescriptorProto, FieldDescriptorProto, FileDescriptorProto, MethodDescriptorProto,
    ServiceDescriptorProto, field_descriptor_proto::Type, source_code_info::Location,
};

use super::{Worker, descriptors::comment};
use crate::{StartError, actors, contexts};

/// A generic service, and the package of its typed copies.
pub(crate) struct Family {
    pub generic: &'static str,
    pub package: &'static str,
}

pub(crate) const WORKERS: Family =
    Family { generic: "actorpool.v1.Pool", package: "actorpool.workers" };
pub(crate) const ACTORS: Family =
    Family { generic: "actorpool.v1.Actors", package: "actorpool.actors" };

// Field numbers of descriptor.proto, which say what a comment belongs to.
const FILE_MESSAGE: i32 = 4;
const FILE_SERVICE: i32 = 6;
const MEMBER: i32 = 2;

/// How one typed service differs from the generic one.
pub(super) struct Typed<'a> {
    family: Family,
    name: &'a str,
    description: &'a str,
    methods: Vec<&'static str>,
    /// By the name of a field, its message type, or `None` to leave it out.
    fields: Vec<(&'static str, Option<String>)>,
}

impl<'a> Typed<'a> {
    pub(super) fn of_worker(worker: &'a Worker) -> Self {
        let (input, output) = (Some(worker.input_type.clone()), Some(worker.output_type.clone()));
        let mut typed = Self {
            family: WORKERS,
            name: &worker.name,
            description: &worker.description,
            methods: vec!["Dispatch", "ForkJoin"],
            fields: vec![
                ("worker", None),
                ("input", input.clone()),
                ("items", input),
                ("output", output.clone()),
                ("results", output),
                ("patch", worker.patch_type().cloned()),
            ],
        };
        typed.methods.extend(worker.context.as_ref().map(|_| "ShareContext"));
        typed.fields.extend(worker.patch_type().is_none().then_some(("base_id", None)));
        typed.with_context(worker.context.as_deref())
    }

    pub(super) fn of_kind(kind: &'a actors::Kind) -> Self {
        let typed = Self {
            family: ACTORS,
            name: &kind.code.name,
            description: &kind.description,
            // Not DeadLetters: what could not be handled may not be of the kind's type.
            methods: vec!["Spawn", "Ask", "Tell", "Lookup", "List", "Stop", "Watch"],
            fields: vec![
                ("kind", None),
                ("props", Some(kind.code.props.full_name())),
                ("message", Some(kind.code.message.full_name())),
                ("reply", Some(kind.code.reply.full_name())),
            ],
        };
        typed.with_context(kind.context.as_deref())
    }

    fn with_context(mut self, context: Option<&contexts::Kind>) -> Self {
        self.fields.push(("context", context.map(|kind| kind.code.source_type.clone())));
        self.fields.extend(context.is_none().then_some(("context_id", None)));
        self
    }

    pub(super) fn add_to(&self, pool: &mut DescriptorPool) -> Result<(), StartError> {
        let Self { family, name, .. } = self;
        let generic = pool.get_service_by_name(family.generic).expect("it is built in");
        let mut file = TypedFile {
            pool,
            generic: generic.parent_file(),
            typed: self,
            messages: Vec::new(),
            imports: BTreeSet::new(),
            comments: Vec::new(),
        };
        file.comment(vec![FILE_SERVICE, 0], self.description.into());

        let offered = generic.methods().filter(|method| self.methods.contains(&method.name()));
        let methods = (0..).zip(offered).map(|(index, method)| {
            file.comment(
                vec![FILE_SERVICE, 0, MEMBER, index],
                comment(&file.generic, method.path()),
            );
            MethodDescriptorProto {
                input_type: Some(file.copy_message(&method.input())),
                output_type: Some(file.copy_message(&method.output())),
                ..method.method_descriptor_proto().clone()
            }
        });
        let service = ServiceDescriptorProto {
            name: Some(name.to_string()),
            method: methods.collect(),
            options: None,
        };

        let file = FileDescriptorProto {
            // C# stubs all go in one folder, where a Raycast.proto would clash with raycast.proto.
            name: Some(format!("{}/{name}_typed.proto", family.package.replace('.', "/"))),
            package: Some(family.package.into()),
            dependency: file.imports.into_iter().collect(),
            message_type: file.messages,
            service: vec![service],
            source_code_info: Some(prost_types::SourceCodeInfo { location: file.comments }),
            syntax: Some("proto3".into()),
            ..Default::default()
        };
        pool.add_file_descriptor_proto(file).map_err(|error| {
            StartError::Registry(format!("cannot describe the service of {name}: {error}"))
        })
    }
}

struct TypedFile<'a> {
    pool: &'a DescriptorPool,
    generic: FileDescriptor,
    typed: &'a Typed<'a>,
    messages: Vec<DescriptorProto>,
    imports: BTreeSet<String>,
    comments: Vec<Location>,
}

impl TypedFile<'_> {
    /// Returns the copy's full name.
    fn copy_message(&mut self, generic: &MessageDescriptor) -> String {
        let name = format!("{}{}", self.typed.name, generic.name());
        let path = vec![FILE_MESSAGE, self.messages.len() as i32];
        self.comment(path.clone(), comment(&self.generic, generic.path()));

        let mut fields = Vec::new();
        for field in generic.fields() {
            let payload = match self.typed.fields.iter().find(|(name, _)| *name == field.name()) {
                Some((_, None)) => continue,
                Some((_, message)) => message.as_ref(),
                None => None,
            };
            // A message field has presence without being declared optional.
            let mut copy = FieldDescriptorProto {
                oneof_index: None,
                proto3_optional: None,
                ..field.field_descriptor_proto().clone()
            };
            if let Some(message) = payload {
                copy.set_type(Type::Message);
                copy.type_name = Some(format!(".{message}"));
            }
            if let Some(message) = self.pool.get_message_by_name(copy.type_name()) {
                self.imports.insert(message.parent_file().name().into());
            }
            let field_path = [&path[..], &[MEMBER, fields.len() as i32]].concat();
            self.comment(field_path, comment(&self.generic, field.path()));
            fields.push(copy);
        }
        let full_name = format!(".{}.{name}", self.typed.family.package);
        self.messages.push(DescriptorProto {
            name: Some(name),
            field: fields,
            ..Default::default()
        });
        full_name
    }

    fn comment(&mut self, path: Vec<i32>, text: String) {
        // Printers order declarations by their lines.
        let span = vec![self.comments.len() as i32, 0, 1];
        let leading_comments = (!text.is_empty()).then(|| format!(" {text}\n"));
        self.comments.push(Location { path, span, leading_comments, ..Default::default() });
    }
}
