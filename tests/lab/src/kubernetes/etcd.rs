//! The one etcd behind every API server.

use std::path::{Path, PathBuf};

use anyhow::Result;
use nix::sys::statvfs::statvfs;

use crate::{
    http::Http,
    ports::Port,
    process::{Process, remove_at_exit},
    tools,
};

pub(super) struct Etcd {
    pub url: String,
    pub process: Process,
    _ports: [Port; 2],
}

impl Etcd {
    pub async fn start(directory: &Path) -> Result<Self> {
        let ports = [Port::claim()?, Port::claim()?];
        let [url, peer] = ports.each_ref().map(|port| format!("http://{port}"));
        let data = tempfile::Builder::new()
            .prefix("mooring-etcd-")
            .tempdir_in(fastest_storage(directory))?
            .keep();
        remove_at_exit(&data)?;
        let mut command = tools::command("etcd").await?;
        command.arg("--data-dir").arg(data).args([
            format!("--listen-client-urls={url}"),
            format!("--advertise-client-urls={url}"),
            format!("--listen-peer-urls={peer}"),
            format!("--initial-advertise-peer-urls={peer}"),
            format!("--initial-cluster=default={peer}"),
        ]);
        let process = Process::start(directory, "etcd", &mut command)?;
        let http = Http::new(url.clone(), None)?;
        process.ready(async || http.text("/health").await).await?;
        Ok(Self { url, process, _ports: ports })
    }
}

/// This etcd syncs every write, which costs nothing in memory. Containers often have too little there.
fn fastest_storage(fallback: &Path) -> PathBuf {
    const MEMORY: &str = "/dev/shm";
    let roomy = statvfs(MEMORY).is_ok_and(|space| {
        u128::from(space.blocks_available()) * u128::from(space.fragment_size()) > 2 << 30
    });
    if roomy { MEMORY.into() } else { fallback.to_owned() }
}
