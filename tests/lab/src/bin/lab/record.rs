//! `lab record`.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};
use clap::Args;
use mooring_lab::{
    ClusterEnv, fresh_directory, kubernetes::Management, record_release, repository, use_programs,
};

use crate::progress::{step, watched};

/// Loading replaces this word wherever it stands, so it must be like no other.
const NAMESPACE: &str = "recorded-release";

#[derive(Args)]
pub struct Options {
    /// The recording's folder in tests/data/releases, such as v2
    #[arg(value_parser = folder_name)]
    name: String,
    /// A directory with the release's vcenter-gateway and cluster-api-reconciler
    #[arg(long, value_parser = |path: &str| std::fs::canonicalize(path))]
    programs: PathBuf,
}

fn folder_name(name: &str) -> Result<String> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    ensure!(is_plain && !name.is_empty(), "use letters, digits and _");
    Ok(name.to_owned())
}

pub async fn run(Options { name, programs }: Options) -> Result<()> {
    use_programs(programs)?;
    let directory = fresh_directory(repository()?.join(".lab/record"))?;
    let start = async {
        let management = Arc::new(Management::start(&directory).await?);
        ClusterEnv::start(&directory, management, Some(NAMESPACE)).await
    };
    let env = step("Start a lab with the release's programs", start).await?;
    let record = watched(&env, record_release(&env, &name));
    step(&format!("Take machines to every stage, and record {name}"), record).await
}
