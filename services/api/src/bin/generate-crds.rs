//! Rewrites the chart's CRDs and webhook configurations from the Rust types.

use std::{fs, io, path::Path};

fn main() -> io::Result<()> {
    let chart = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../charts/mooring/generated");
    for (file, yaml) in mooring_api::manifests::crds::files() {
        let path = chart.join(file);
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(path, yaml)?;
    }
    Ok(())
}
