//! Rewrites the chart's CRD files from the Rust types.

use std::{fs, io, path::Path};

use mooring_api::crds;

fn main() -> io::Result<()> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../charts/mooring/crds");
    fs::create_dir_all(&directory)?;
    crds::all()
        .iter()
        .try_for_each(|(file, crd)| fs::write(directory.join(file), crds::to_yaml(crd)))
}
