//! Generates the Rust API from the `.proto` files, with no need for protoc.

use std::{env, error::Error, fs, path::PathBuf};

const PACKAGE_DIR: &str = "vcenter/gateway/v1";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={PACKAGE_DIR}");
    let mut files = fs::read_dir(PACKAGE_DIR)?
        .map(|entry| entry.map(|entry| entry.path()))
        .collect::<Result<Vec<_>, _>>()?;
    files.sort();

    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_imports(true).include_source_info(true);
    compiler.open_files(files)?;

    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;
    tonic_prost_build::configure()
        .btree_map(".")
        // These hold secrets; `redact.rs` gives them a `Debug` that leaves those out.
        .skip_debug([
            ".vcenter.gateway.v1.Credential",
            ".vcenter.gateway.v1.CloneVirtualMachineRequest",
            ".vcenter.gateway.v1.ReconfigureVirtualMachineRequest",
        ])
        .compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}
