//! Generates the baseline's typed services.

use protox::file::{ChainFileResolver, DescriptorSetFileResolver, IncludeFileResolver};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut imports = ChainFileResolver::new();
    imports.add(IncludeFileResolver::new("proto".into()));
    imports.add(DescriptorSetFileResolver::decode(actorpool_proto::DESCRIPTORS)?);
    let mut compiler = protox::Compiler::with_file_resolver(imports);
    compiler.include_imports(true).open_file("baseline.proto")?;
    Ok(tonic_prost_build::configure()
        .extern_path(".actorpool.diagnostics.v1", "::actorpool_diagnostics")
        .extern_path(".actorpool.game.v1", "::actorpool_game")
        .compile_fds(compiler.file_descriptor_set())?)
}
