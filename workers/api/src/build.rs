//! The helper for a worker crate's build.rs.

use std::{env, error::Error, fs, io, path::Path};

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
    let out = Path::new(&env::var("OUT_DIR")?).join("actorpool");
    if out.exists() {
        fs::remove_dir_all(&out)?;
    }
    fs::create_dir(&out)?;
    generate(&compiler, &out)?;
    Ok(fs::write(out.join("descriptors.bin"), compiler.encode_file_descriptor_set())?)
}

/// The code reaches prost and actorpool's messages through `actorpool_api`, the name that
/// `include_protos!` gives this crate. So its own crate depends on none of the three.
fn generate(compiler: &protox::Compiler, out: &Path) -> io::Result<()> {
    let mut config = prost_build::Config::new();
    config
        .enable_type_names()
        .prost_path("actorpool_api::prost")
        .prost_types_path("actorpool_api::prost_types")
        .out_dir(out)
        .include_file("packages.rs");
    for package in ["v1", "game", "diagnostics"] {
        let module = format!("actorpool_api::proto::{package}");
        config.extern_path(format!(".actorpool.{package}"), module);
    }
    config.compile_fds(compiler.file_descriptor_set())?;

    for file in fs::read_dir(out)? {
        let path = file?.path();
        fs::write(&path, with_api_in_every_module(&fs::read_to_string(&path)?))?;
    }
    Ok(())
}

/// The macro may stand in any module, so no absolute path leads to the name.
fn with_api_in_every_module(code: &str) -> String {
    let ending = |line: &str| match line.trim_start().starts_with("pub mod ") {
        true => " #[allow(unused_imports)] use super::actorpool_api;\n",
        false => "\n",
    };
    code.lines().flat_map(|line| [line, ending(line)]).collect()
}
