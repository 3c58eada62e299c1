//! Compiles every .proto under `actorpool/`.

use std::{env, error::Error, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=actorpool");
    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_source_info(true);
    for entry in walkdir::WalkDir::new("actorpool").sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "proto") {
            compiler.open_file(path)?;
        }
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;

    let mut config = prost_build::Config::new();
    config.enable_type_names().bytes([".actorpool.v1"]).include_file("packages.rs");
    #[cfg(feature = "grpc")]
    config.service_generator(
        tonic_prost_build::configure().build_transport(false).service_generator(),
    );
    Ok(config.compile_fds(compiler.file_descriptor_set())?)
}
