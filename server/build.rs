//! Generates the server's own stubs, whose messages stay encoded: see `src/rpc/codec.rs`.

use prost::Message;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let mut descriptors = prost_types::FileDescriptorSet::decode(actorpool_proto::DESCRIPTORS)?;
    descriptors.file.retain(|file| file.package() == "actorpool.v1");

    let mut builder = tonic_prost_build::configure()
        .build_client(false)
        .build_transport(false)
        .codec_path("crate::rpc::codec::EncodedCodec")
        .extern_path(".actorpool.v1", "::actorpool_proto::v1");
    let services = descriptors.file.iter().flat_map(|file| &file.service);
    for method in services.flat_map(|service| &service.method) {
        builder = builder
            .extern_path(method.input_type(), "::bytes::Bytes")
            .extern_path(method.output_type(), "crate::rpc::codec::Reply");
    }
    Ok(builder.compile_fds(descriptors)?)
}
