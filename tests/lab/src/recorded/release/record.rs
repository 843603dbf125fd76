//! Writes a recording.

use std::{fs, path::Path, time::SystemTime};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    CHART, GATEWAY, INDEX, Index, NODES, OBJECTS, RELEASES, VALUES, VCENTER_CA, VMS, Vms,
    history::{self, CLONING},
    identities,
};
use crate::{
    Chart, Cluster, ClusterEnv, eventually, fresh_directory, helm,
    kubernetes::{Kind, Kube, kind},
    manifest::{self, merge},
    output,
    paths::write,
    recorded::replay::{USER_DATA, name},
    repository,
    vcenter::Vm,
};

/// Plays the history on an environment that runs a release's programs, and saves what they stored
/// as `tests/data/releases/NAME`. The chart is the checkout's.
pub async fn record_release(env: &ClusterEnv, name: &str) -> Result<()> {
    let gateway = configure_gateway(env).await?;
    let history = history::play(env).await?;
    env.reconciler.stop().await?;
    env.gateway.stop().await?;

    let index = Index {
        recorded_at: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        machines: history.machines,
        identities: identities::of_installation(env).await?,
    };
    let (objects, existing) = (objects(env).await?, env.vcenter.vms().await?);
    let nodes = nodes_with_no_vm(&history.reporting, &existing).await?;
    for machine in history.reporting.machines().await? {
        let vm = existing.iter().find(|vm| vm.name == machine.name());
        let user_data = vm.and_then(|vm| vm.extra_config.get(USER_DATA));
        ensure!(user_data.is_none_or(String::is_empty), "{} holds keys", machine.name());
    }
    env.vcenter.clear(history.slow_clone).await?;
    let cloning = eventually("the clone to end", async || {
        let vm = env.vcenter.vm(CLONING).await?;
        ensure!(vm.extra_config.contains_key(USER_DATA), "its settings are not applied yet");
        Ok(vm)
    })
    .await?;

    let directory = fresh_directory(repository()?.join(RELEASES).join(name))?;
    write_json(&directory, INDEX, &index)?;
    write_json(&directory, VMS, &Vms { existing, cloning })?;
    write_json(&directory, GATEWAY, &gateway)?;
    write(&directory, OBJECTS, serde_saphyr::to_string_multiple(&objects)?)?;
    write(&directory, NODES, serde_saphyr::to_string_multiple(&nodes)?)?;
    save_chart(env, &directory).await
}

/// Starts the gateway on a configuration that has each kind of entry, and returns that.
async fn configure_gateway(env: &ClusterEnv) -> Result<Value> {
    fs::write(env.beside_configuration(VCENTER_CA), &env.vcenter.trust.ca)?;
    let variants = [
        json!({"password": null, "passwordFile": "password-0"}),
        json!({"name": "by-issuer", "thumbprints": null, "caFile": VCENTER_CA}),
        json!({"name": "by-sha1", "thumbprints": [env.vcenter.trust.sha1]}),
        json!({"name": "unverified", "thumbprints": null, "insecure": true}),
    ];
    let connections = variants.map(|variant| {
        let mut connection = env.connection();
        merge(&mut connection, &variant);
        connection
    });
    env.configure_gateway(&json!({
        "connections": connections,
        "clients": [{"name": "backup", "role": "operate", "connections": ["lab"], "owners": ["backup"]}],
        "allowedAddresses": [env.vcenter.address, "*.vsphere.example.com"],
    }))
    .await?;
    Ok(serde_json::from_slice(&fs::read(env.gateway_configuration())?)?)
}

async fn objects(env: &ClusterEnv) -> Result<Vec<Value>> {
    let mut objects = vec![];
    for kind in kind::OF_A_CLUSTER.into_iter().chain([kind::IP_ADDRESS_CLAIM, kind::IP_ADDRESS]) {
        objects.extend(list(&env.kube, kind).await?);
    }
    // The other Secrets hold keys and tokens.
    let clusters = env.kube.names(kind::CLUSTER).await?;
    let is_sample = |secret: &Value| {
        clusters.iter().any(|cluster| name(secret).trim_end_matches("-bootstrap") == cluster)
    };
    objects.extend(list(&env.kube, kind::SECRET).await?.into_iter().filter(is_sample));
    Ok(objects)
}

async fn nodes_with_no_vm(cluster: &Cluster<'_>, vms: &[Vm]) -> Result<Vec<Value>> {
    let kube = cluster.workload()?.kube.in_namespace(kind::NODE_LEASES);
    let mut objects = [list(&kube, kind::NODE).await?, list(&kube, kind::LEASE).await?].concat();
    objects.retain(|object| vms.iter().all(|vm| vm.name != name(object)));
    Ok(objects)
}

async fn list(kube: &Kube, kind: Kind) -> Result<Vec<Value>> {
    let tidy = json!({
        "apiVersion": kind.api_version,
        "kind": kind.name,
        "metadata": {"managedFields": null, "resourceVersion": null},
    });
    let mut objects: Vec<Value> = kube.list(kind).await?.iter().map(|it| (**it).clone()).collect();
    objects.iter_mut().for_each(|object| merge(object, &tidy));
    Ok(objects)
}

/// Helm's own record of a release holds private keys. Installing this chart with these values
/// makes that record again, with new ones.
async fn save_chart(env: &ClusterEnv, directory: &Path) -> Result<()> {
    let packaged = fresh_directory(env.directory.join("packaged"))?;
    output(helm(&env.directory).await?.args(["package", Chart::SOURCE, "-d"]).arg(&packaged))
        .await?;
    let archive = fs::read_dir(packaged)?.next().context("Helm packaged nothing")??;
    fs::copy(archive.path(), directory.join(CHART))?;

    let mut values = manifest::parse(&fs::read_to_string(repository()?.join(Chart::VALUES))?)?;
    // Those objects need the Prometheus Operator's CRDs.
    merge(&mut values[0], &json!({"monitoring": null}));
    write(directory, VALUES, serde_saphyr::to_string(&values[0])?).map(drop)
}

fn write_json(directory: &Path, file: &str, contents: &impl Serialize) -> Result<()> {
    write(directory, file, serde_json::to_string_pretty(contents)? + "\n").map(drop)
}
