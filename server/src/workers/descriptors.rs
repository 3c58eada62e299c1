//! Gathers the descriptors of every message and service that the server speaks.

use prost::Message;
use prost_reflect::{DescriptorPool, FileDescriptor};
use prost_types::{FileDescriptorProto, FileDescriptorSet};

use crate::StartError;

const BUILT_IN: [&[u8]; 5] = [
    actorpool_proto::DESCRIPTORS,
    tonic_health::pb::FILE_DESCRIPTOR_SET,
    tonic_reflection::pb::v1::FILE_DESCRIPTOR_SET,
    tonic_reflection::pb::v1alpha::FILE_DESCRIPTOR_SET,
    tonic_types::pb::FILE_DESCRIPTOR_SET,
];

pub(super) fn merge(registered: &[&[u8]]) -> Result<DescriptorPool, StartError> {
    let invalid = |error: &dyn std::fmt::Display| {
        StartError::Registry(format!(
            "the descriptors given to Registry::protos are invalid: {error}"
        ))
    };
    // The global pool starts out with Google's well-known types.
    let mut pool = DescriptorPool::global();
    for &set in BUILT_IN.iter().chain(registered) {
        // Of two files with one name, the pool would silently keep the first.
        for file in FileDescriptorSet::decode(set).map_err(|error| invalid(&error))?.file {
            if let Some(known) = pool.get_file_by_name(file.name())
                && !file.name().starts_with("google/")
                && without_comments(known.file_descriptor_proto().clone()) != without_comments(file)
            {
                return Err(StartError::Registry(format!(
                    "two different .proto files are named {}; put each under a folder of its own",
                    known.name()
                )));
            }
        }
        pool.decode_file_descriptor_set(set).map_err(|error| invalid(&error))?;
    }
    Ok(pool)
}

fn without_comments(file: FileDescriptorProto) -> FileDescriptorProto {
    FileDescriptorProto { source_code_info: None, ..file }
}

/// The comment above the declaration at `path`, on one line.
pub(super) fn comment(file: &FileDescriptor, path: &[i32]) -> String {
    let locations =
        file.file_descriptor_proto().source_code_info.iter().flat_map(|info| &info.location);
    let comments = locations.filter(|location| location.path == path);
    let words: Vec<_> = comments.flat_map(|at| at.leading_comments().split_whitespace()).collect();
    words.join(" ")
}
