//! `.lab/env`, which points a shell at the running lab.

use std::{fs, io::ErrorKind, os::unix::fs::symlink};

use anyhow::Result;
use mooring_lab::{Cluster, ClusterEnv, fresh_directory, product, repository, tools};

const FILE: &str = ".lab/env";

pub const TOUR: &str = "  . .lab/env
  kubectl get clusters,machines,vspherevms
  kubectl --kubeconfig \"$WORKLOAD_KUBECONFIG\" get nodes
  kubectl scale machinedeployment demo-md-0 --replicas 4
  mooring doctor
  mooring vm list
  govc find /DC0/vm -type m
  grpcurl $GRPCURL_FLAGS \"$MOORING_GATEWAY\" list
  lab --help          # partitions, vCenter faults, killing services
  make lab-down";

pub async fn write(env: &ClusterEnv, cluster: &Cluster<'_>) -> Result<()> {
    let root = repository()?;
    let programs = fresh_directory(root.join(".lab/bin"))?;
    for name in ["lab", "mooring"] {
        symlink(product(name)?, programs.join(name))?;
    }
    for name in ["buf", "govc", "grpcurl", "helm", "kubectl", "kustomize"] {
        symlink(tools::path(name).await?, programs.join(name))?;
    }
    let variables = [
        ("KUBECONFIG", env.management.kubeconfig.clone()),
        ("WORKLOAD_KUBECONFIG", cluster.workload()?.kubeconfig.clone()),
        ("MOORING_ROOT", root.display().to_string()),
    ];
    let mut script = String::new();
    for (name, value) in
        variables.into_iter().chain(env.vcenter.govc_environment()).chain(env.client_environment())
    {
        script += &format!("export {name}={}\n", quoted(&value));
    }
    script += &format!("export PATH={}:\"$PATH\"\n", quoted(&programs.display().to_string()));
    Ok(fs::write(FILE, script)?)
}

pub fn remove() -> Result<()> {
    match fs::remove_file(FILE) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
