//! The helper for a worker crate's build.rs.

use std::{env, error::Error, fs, path::Path};

use protox::file::{
    ChainFileResolver, DescriptorSetFileResolver, GoogleFileResolver, IncludeFileResolver,
};

/// Compiles every .proto under `folder` for [`include_protos!`](crate::include_protos), without
/// protoc. The files may import actorpool's own, such as `actorpool/game/v1/grid.proto`, and
/// Google's well-known types.
///
/// # Panics
/// If a file does not compile, which fails the build with the file, line and cause.
pub fn protos(folder: impl AsRef<Path>) {
    let folder = folder.as_ref();
    println!("cargo::rerun-if-changed={}", folder.display());
    if let Err(error) = compile(folder) {
        panic!("cannot compile the .proto files in {}: {error:?}", folder.display());
    }
}

fn compile(folder: &Path) -> Result<(), Box<dyn Error>> {
    let mut imports = ChainFileResolver::new();
    imports.add(IncludeFileResolver::new(folder.to_owned()));
    imports.add(DescriptorSetFileResolver::decode(actorpool_proto::DESCRIPTORS)?);
    imports.add(GoogleFileResolver::new());

    let mut compiler = protox::Compiler::with_file_resolver(imports);
    compiler.include_source_info(true).include_imports(true);
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "proto") {
            compiler.open_file(path)?;
        }
    }
    let descriptors = Path::new(&env::var("OUT_DIR")?).join("actorpool_descriptors.bin");
    fs::write(descriptors, compiler.encode_file_descriptor_set())?;

    // Going through our re-exports spares the crate a prost dependency of the matching version.
    let mut config = prost_build::Config::new();
    config
        .enable_type_names()
        .prost_path("::actorpool_worker::prost")
        .prost_types_path("::actorpool_worker::prost_types")
        .include_file("actorpool_packages.rs");
    for package in ["v1", "game", "diagnostics"] {
        let module = format!("::actorpool_worker::proto::{package}");
        config.extern_path(format!(".actorpool.{package}"), module);
    }
    Ok(config.compile_fds(compiler.file_descriptor_set())?)
}
