//! What a release of Mooring stored, kept in `tests/data/releases`, to test the upgrade from it.

mod history;
mod identities;
mod load;
mod record;

use std::{collections::BTreeMap, fs, path::PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use self::identities::Identities;
pub use self::{load::Loaded, record::record_release};
use crate::{repository, vcenter::Vm};

const RELEASES: &str = "tests/data/releases";

// The files of a recording.
const INDEX: &str = "index.json";
const OBJECTS: &str = "objects.yaml";
/// The Nodes, and their Leases, that have outlived their VMs. Guests register the others.
const NODES: &str = "nodes.yaml";
const VMS: &str = "vms.json";
const GATEWAY: &str = "gateway.json";
const CHART: &str = "chart.tgz";
const VALUES: &str = "values.yaml";

/// The file that the recorded gateway configuration names as a connection's `caFile`.
const VCENTER_CA: &str = "vcenter-ca.pem";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Index {
    recorded_at: String,
    /// By their part in the history, the Machines whose names Cluster API made up.
    machines: BTreeMap<String, String>,
    identities: Identities,
}

#[derive(Serialize, Deserialize)]
struct Vms {
    existing: Vec<Vm>,
    /// As its clone, which was still running, went on to make it.
    cloning: Vm,
}

/// One recording.
#[derive(Clone)]
pub struct Release {
    pub name: String,
    directory: PathBuf,
    index: Index,
}

impl Release {
    pub fn all() -> Result<Vec<Self>> {
        let mut all = vec![];
        for entry in fs::read_dir(repository()?.join(RELEASES))? {
            let entry = entry?;
            let (name, directory) = (entry.file_name().to_string_lossy().into(), entry.path());
            let index =
                fs::read(directory.join(INDEX)).with_context(|| format!("{name}/{INDEX}"))?;
            all.push(Self { name, directory, index: serde_json::from_slice(&index)? });
        }
        Ok(all)
    }

    /// The name of the Machine with this part in the history, such as `missing`.
    pub fn machine(&self, part: &str) -> Result<&str> {
        Ok(self.index.machines.get(part).with_context(|| format!("no machine is {part}"))?)
    }

    /// The packaged chart, and the values that it was installed with.
    pub fn chart(&self) -> [String; 2] {
        [CHART, VALUES].map(|file| self.directory.join(file).display().to_string())
    }

    fn read(&self, file: &str) -> Result<String> {
        fs::read_to_string(self.directory.join(file)).with_context(|| format!("reading {file}"))
    }
}
