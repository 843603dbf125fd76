//! CAPV's own files, which the checkout does not hold. CONTRIBUTING.md says how to get them.

use std::{env, fs, path::PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::manifest;

const VARIABLE: &str = "MOORING_CAPV_DIR";

/// One folder of `$MOORING_CAPV_DIR`: `crds`, `manifests` or `installation`.
pub fn capv_directory(part: &str) -> Result<PathBuf> {
    let root = env::var_os(VARIABLE).filter(|directory| !directory.is_empty());
    let root = PathBuf::from(root.with_context(|| format!("{VARIABLE} is not set"))?);
    ensure!(root.join(part).is_dir(), "{VARIABLE} has no folder {part}");
    Ok(root.join(part))
}

/// CAPV's CRDs. They name no webhook.
pub fn capv_crds() -> Result<Vec<Value>> {
    let mut crds = vec![];
    for file in fs::read_dir(capv_directory("crds")?)? {
        crds.extend(manifest::parse(&fs::read_to_string(file?.path())?)?);
    }
    Ok(crds)
}
