//! The variables of the cluster templates, for a check without a manifest.

use std::{env, str::FromStr};

use anyhow::{Result, anyhow};
use mooring_api::v1beta2::{CloneMode, CloneSpec};
use mooring_proto::v1::{Credential, RegisterConnectionRequest, Trust};

use super::pool::Pool;

/// A variable of the templates counts before govc's, even if it is empty.
pub fn preferring(name: &'static str) -> impl FnOnce(clap::Arg) -> clap::Arg {
    move |flag| if env::var_os(name).is_some() { flag.env(name) } else { flag }
}

fn text(name: &str) -> Option<String> {
    let value = env::var(name).ok()?;
    Some(value.trim_end_matches(['\r', '\n']).to_owned()).filter(|value| !value.is_empty())
}

fn number<T: FromStr>(name: &str) -> Result<Option<T>> {
    let parse = |value: String| {
        value.trim().parse().map_err(|_| anyhow!("{name} is {value:?}, and must be a whole number"))
    };
    text(name).map(parse).transpose()
}

/// The vCenter and the login, if all three variables are set.
pub fn registration() -> Option<RegisterConnectionRequest> {
    Some(RegisterConnectionRequest {
        address: server()?,
        trust: Some(Trust {
            thumbprints: Vec::from_iter(text("VSPHERE_TLS_THUMBPRINT")),
            ..Default::default()
        }),
        credential: Some(Credential {
            username: text("VSPHERE_USERNAME")?,
            password: text("VSPHERE_PASSWORD")?,
        }),
    })
}

pub fn server() -> Option<String> {
    text("VSPHERE_SERVER")
}

/// The machines that the templates would make in these places.
pub fn pool(placed: CloneSpec) -> Result<Pool> {
    let counts = [
        number::<u16>("CONTROL_PLANE_MACHINE_COUNT")?.or(Some(1)),
        number("WORKER_MACHINE_COUNT")?,
    ];
    let counts = counts.into_iter().flatten().map(i64::from).filter(|&count| count > 0);
    Ok(Pool {
        spec: CloneSpec {
            clone_mode: Some(CloneMode::FullClone),
            num_cpus: number::<u16>("VSPHERE_NUM_CPUS")?.map(i32::from),
            memory_mib: number::<u32>("VSPHERE_MEMORY_MIB")?.map(i64::from),
            disk_gib: number::<u16>("VSPHERE_DISK_GIB")?.map(i32::from),
            ..placed
        },
        replicas: counts.clone().sum(),
        surge: counts.map(|_| 1).sum(),
        version: text("KUBERNETES_VERSION"),
    })
}
