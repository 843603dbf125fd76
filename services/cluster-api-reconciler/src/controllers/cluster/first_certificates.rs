//! A cluster that ran before with nothing named to trust pins the first certificate that is seen,
//! so that no takeover or upgrade stops it. A new cluster never does.

use std::collections::BTreeMap;

use mooring_api::{
    external::capi,
    stored::{
        annotations,
        policy::Policy,
        trust::{FirstCertificates, Trust},
    },
    v1beta2::VSphereCluster,
};
use mooring_proto::v1::ErrorReason;
use mooring_syntax::{canonical_server, same_server};

use super::Observation;
use crate::{
    rules::vcenter_access,
    runtime::{
        context::Context,
        world::{Access, ConnectionOverride, Logins, World},
    },
    state::{IndexKey, Key, Objects},
};

#[derive(Clone)]
pub enum FirstSight {
    /// The server has not shown its certificate, or the cluster has no VM there yet.
    Awaited,
    /// The system's roots vouch for it.
    Trusted,
    Pin(String),
}

/// The servers that may still get a pin.
pub fn observe(
    context: &Context<impl World>,
    cluster: &VSphereCluster,
    logins: &Logins,
) -> BTreeMap<String, FirstSight> {
    let login = &logins.own;
    if context.settings.require_certificate_check
        || !Trust::of(cluster).names_nothing()
        || Policy::of(cluster).skip_certificate_check
    {
        return BTreeMap::new();
    }
    let with_vms = vcenter_access::servers_with_vms(&context.objects, cluster);
    let servers = FirstCertificates::of(cluster).map_or_else(
        || {
            let mut servers = with_vms.clone();
            // An earlier release has logged in for it. In a restore, its VSphereVMs may come later.
            servers.extend(
                annotations::has(cluster, annotations::VCENTER)
                    .then(|| canonical_server(&login.server)),
            );
            servers
        },
        |first| first.awaited().cloned().collect(),
    );
    let with_access = servers.into_iter().filter_map(|server| {
        let mut overrides = ConnectionOverride::default();
        if !same_server(&server, &login.server) {
            logins.others.get(&server).filter(|other| other.zone.is_none())?;
            overrides.server = Some(server.clone());
        }
        let sight = match context.world.access(&Key::of(cluster), &overrides) {
            Access::Ready(_) => FirstSight::Trusted,
            Access::Failing(problem)
                if problem.reason() == ErrorReason::CertificateUntrusted
                    && with_vms.contains(&server) =>
            {
                let shown = problem.metadata.get("thumbprint").cloned();
                pin_of_machines(&context.objects, cluster, &server)
                    .or(shown)
                    .map_or(FirstSight::Awaited, FirstSight::Pin)
            }
            Access::Failing(_) | Access::Pending => FirstSight::Awaited,
        };
        Some((server, sight))
    });
    with_access.collect()
}

/// What the cluster's machines trust is better than whatever answers.
fn pin_of_machines(objects: &Objects, cluster: &VSphereCluster, server: &str) -> Option<String> {
    let mut vms = objects.vms.find(&IndexKey::Cluster(objects.cluster_key_of(cluster)?));
    vms.retain(|vm| {
        same_server(vm.spec.vm.server.as_ref().unwrap_or(&cluster.spec.server), server)
    });
    vms.sort_by_key(|vm| vm.metadata.creation_timestamp.clone());
    vms.iter()
        .rev()
        .find_map(|vm| vm.spec.vm.thumbprint.clone().filter(|pin| !pin.trim().is_empty()))
}

/// The record as it should be, if that is not what is stored. A cluster with no server to pin gets
/// its empty record with its upkeep, since a paused one may yet have VMs moved to it.
pub fn update(seen: &Observation) -> Option<FirstCertificates> {
    let own = &*seen.vsphere_cluster;
    let stored = FirstCertificates::of(own).unwrap_or_default();
    let mut first = stored.clone();
    first.0.retain(|_, pin| pin.is_some());
    for (server, sight) in &seen.unpinned {
        let pin = match sight {
            FirstSight::Trusted => continue,
            FirstSight::Pin(pin) => Some(pin.clone()),
            FirstSight::Awaited => None,
        };
        first.0.insert(server.clone(), pin);
    }
    (first != stored && !capi::is_moving(own)).then_some(first)
}

/// What to tell of each pin that a save adds.
pub fn news(old: &VSphereCluster, new: &VSphereCluster) -> Vec<String> {
    let [old, new] = [old, new].map(|cluster| FirstCertificates::of(cluster).unwrap_or_default());
    let added = new.0.iter().filter(|(server, _)| old.pin(server).is_none());
    let notes = added.filter_map(|(server, pin)| Some(format!(
        "This cluster has VMs, and has no thumbprint or CA bundle. It now trusts only the certificate of {server} whose thumbprint is {}. Compare that with vCenter's, and set spec.thumbprint",
        pin.as_ref()?
    )));
    notes.collect()
}
