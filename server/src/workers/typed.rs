//! Describes each worker's typed service. On the wire a `bytes` field and a message field are the
//! same thing, so its messages are the generic ones with the payload fields retyped.

use std::collections::BTreeSet;

use prost_reflect::{DescriptorPool, FileDescriptor, MessageDescriptor};
use prost_types::{
    DescriptorProto, FieldDescriptorProto, FileDescriptorProto, MethodDescriptorProto,
    ServiceDescriptorProto, field_descriptor_proto::Type, source_code_info::Location,
};

use super::{Worker, descriptors::comment};
use crate::StartError;

pub(crate) const TYPED_PACKAGE: &str = "actorpool.workers";

// Field numbers of descriptor.proto, which say what a comment belongs to.
const FILE_MESSAGE: i32 = 4;
const FILE_SERVICE: i32 = 6;
const MEMBER: i32 = 2;

pub(crate) fn typed_service_name(worker: &Worker) -> String {
    format!("{TYPED_PACKAGE}.{}", worker.name)
}

pub(super) fn add_service(pool: &mut DescriptorPool, worker: &Worker) -> Result<(), StartError> {
    let generic = pool.get_service_by_name("actorpool.v1.Pool").expect("it is built in");
    let mut file = TypedFile {
        pool,
        generic: generic.parent_file(),
        worker,
        messages: Vec::new(),
        imports: BTreeSet::new(),
        comments: Vec::new(),
    };
    file.comment(vec![FILE_SERVICE, 0], worker.description.clone());

    let offered = |name: &str| match name {
        "Dispatch" | "ForkJoin" => true,
        "ShareContext" => worker.context.is_some(),
        _ => false,
    };
    let methods: Vec<_> = generic.methods().filter(|method| offered(method.name())).collect();
    for (index, method) in (0..).zip(&methods) {
        file.comment(vec![FILE_SERVICE, 0, MEMBER, index], comment(&file.generic, method.path()));
    }
    let methods = methods.iter().map(|method| MethodDescriptorProto {
        input_type: Some(file.copy_message(&method.input())),
        output_type: Some(file.copy_message(&method.output())),
        ..method.method_descriptor_proto().clone()
    });
    let service = ServiceDescriptorProto {
        name: Some(worker.name.clone()),
        method: methods.collect(),
        options: None,
    };

    let file = FileDescriptorProto {
        name: Some(format!("actorpool/workers/{}.proto", worker.name)),
        package: Some(TYPED_PACKAGE.into()),
        dependency: file.imports.into_iter().collect(),
        message_type: file.messages,
        service: vec![service],
        source_code_info: Some(prost_types::SourceCodeInfo { location: file.comments }),
        syntax: Some("proto3".into()),
        ..Default::default()
    };
    pool.add_file_descriptor_proto(file).map_err(|error| {
        StartError::Registry(format!("cannot describe the service of {}: {error}", worker.name))
    })
}

struct TypedFile<'a> {
    pool: &'a DescriptorPool,
    generic: FileDescriptor,
    worker: &'a Worker,
    messages: Vec<DescriptorProto>,
    imports: BTreeSet<String>,
    comments: Vec<Location>,
}

impl TypedFile<'_> {
    /// Returns the copy's full name.
    fn copy_message(&mut self, generic: &MessageDescriptor) -> String {
        let name = format!("{}{}", self.worker.name, generic.name());
        let path = vec![FILE_MESSAGE, self.messages.len() as i32];
        self.comment(path.clone(), comment(&self.generic, generic.path()));

        let context = self.worker.context.as_ref().map(|kind| &kind.code.source_type);
        let mut fields = Vec::new();
        for field in generic.fields() {
            let payload = match field.name() {
                "worker" => continue,
                "context" | "context_id" if context.is_none() => continue,
                "context" => context,
                "base_id" | "patch" if self.worker.patch_type().is_none() => continue,
                "patch" => self.worker.patch_type(),
                "input" | "items" => Some(&self.worker.input_type),
                "output" | "results" => Some(&self.worker.output_type),
                _ => None,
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
        let full_name = format!(".{TYPED_PACKAGE}.{name}");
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
