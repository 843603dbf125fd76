//! `mooring left`.

use std::process::ExitCode;

use anyhow::Result;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{ResourceExt, api::ListParams};
use mooring_api::stored::left::{self, Left};
use serde::Serialize;

use crate::{
    kubernetes::KubeFlags,
    output::{Format, print_json, print_line, print_table, printable},
};

#[derive(clap::Args)]
pub struct ListLeft {
    /// The namespace that Mooring is installed in, which holds the records. Without it, every
    /// namespace is searched.
    #[arg(long, value_name = "NAME")]
    records_namespace: Option<String>,
    #[command(flatten)]
    kube: KubeFlags,
}

#[derive(Serialize)]
struct Record {
    /// Its ConfigMap, as `NAMESPACE/NAME`.
    record: String,
    #[serde(flatten)]
    left: Left,
}

impl ListLeft {
    pub async fn run(self, format: Format) -> Result<ExitCode> {
        let management = self.kube.connect().await?;
        let namespace = self.records_namespace.as_deref().map(str::trim);
        if let Some(name) = namespace
            && management.lacks_namespace(name).await
        {
            anyhow::bail!(
                "the namespace {name:?} does not exist; name the one that Mooring is installed in"
            );
        }
        let stored: Vec<ConfigMap> =
            management.list(namespace, ListParams::default().labels(left::LABEL)).await?;
        let (mut records, mut outcome) = (vec![], ExitCode::SUCCESS);
        for config_map in &stored {
            let record =
                format!("{}/{}", config_map.namespace().unwrap_or_default(), config_map.name_any());
            match Left::of(config_map) {
                Ok(left)
                    if self
                        .kube
                        .chosen_namespace()
                        .is_some_and(|chosen| chosen != left.namespace) => {}
                Ok(left) => records.push(Record { record, left }),
                Err(error) => {
                    eprintln!(
                        "error: {}",
                        printable(&format!("the ConfigMap {record} cannot be read: {error}"))
                    );
                    outcome = ExitCode::FAILURE;
                }
            }
        }
        records.sort_by_key(|record| record.left.time);
        if format == Format::Json {
            print_json(&records)?;
        } else if records.is_empty() {
            print_line("No deletion has left anything behind.")?;
        } else {
            print_table(
                ["KIND", "NAME", "CLUSTER", "TIME", "RECORD", "WHY"],
                records.into_iter().map(row),
            )?;
            print_line(
                "A VM's record goes once the VM is seen destroyed. Delete the ConfigMap of any other record once you have dealt with it.",
            )?;
        }
        Ok(outcome)
    }
}

fn row(Record { record, left }: Record) -> [String; 6] {
    let why = match left.files.as_slice() {
        [] => left.why,
        files => format!("{}: {}", left.why, files.join(", ")),
    };
    [
        left.kind.to_string(),
        left.name,
        format!("{}/{}", left.namespace, left.cluster),
        format!("{:.0}", left.time),
        record,
        why,
    ]
}
