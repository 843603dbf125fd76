//! The vCenters that a cluster reaches through zones. Each has a login of its own, and no password
//! goes to a server that it was not named for.

use std::{collections::BTreeMap, sync::Arc};

use kube::ResourceExt;
use mooring_api::{
    external::capi,
    stored::{
        annotations, trust::FirstCertificates, vm_record::VmRecord, zone_settings::ZoneSettings,
    },
    v1beta2::{VSphereCluster, VSphereDeploymentZone, VSphereVM},
};
use mooring_proto::v1::{ErrorReason, Problem};
use mooring_syntax::{canonical_server, same_server};
use uuid::Uuid;

use super::{shared_credentials, vcenter_access, zones};
use crate::{
    runtime::{
        settings::Settings,
        world::{Fallback, Login},
    },
    state::{IndexKey, Key, Objects},
};

/// The zone that speaks for another vCenter.
pub struct OtherZone {
    pub name: String,
    pub settings: ZoneSettings,
    is_selected: bool,
    /// Whether it names an identity that the cluster may use.
    is_admitted: bool,
}

/// By server. Of several zones on one, that is the oldest with an identity for the cluster. Such a zone
/// counts even if it is not selected, so that a change of the selector strands no VM.
pub fn zones(objects: &Objects, cluster: &VSphereCluster) -> BTreeMap<String, OtherZone> {
    let selected = zones::selected(objects, cluster).unwrap_or_default();
    let mut by_server: BTreeMap<_, OtherZone> = BTreeMap::new();
    let mut all = objects.zones.all();
    all.sort_by_key(|zone| zone.metadata.creation_timestamp.clone());
    for zone in all.iter().filter(|zone| !zone.is_on_server_of(cluster)) {
        let other = OtherZone {
            name: zone.name_any(),
            settings: ZoneSettings::of(zone),
            is_selected: selected.iter().any(|it| Arc::ptr_eq(it, zone)),
            is_admitted: refusal(objects, cluster, zone).is_none(),
        };
        let rank =
            |it: &OtherZone| (it.is_admitted, it.is_selected, it.settings.identity.is_some());
        if let Some(server) = zone.spec.server.as_deref().map(canonical_server)
            && (other.is_selected || other.is_admitted)
            && by_server.get(&server).is_none_or(|first| rank(first) < rank(&other))
        {
            by_server.insert(server, other);
        }
    }
    by_server
}

/// Why the cluster has no login for this zone, if it has none.
pub fn refusal(
    objects: &Objects,
    cluster: &VSphereCluster,
    zone: &VSphereDeploymentZone,
) -> Option<String> {
    match ZoneSettings::of(zone).identity {
        _ if zone.is_on_server_of(cluster) => None,
        None => Some(format!(
            "is on another vCenter, and lacks the annotation {}",
            annotations::IDENTITY
        )),
        Some(name) => vcenter_access::admitted(objects, &name, cluster)
            .err()
            .map(|why| format!("names the identity {name}, which {why}")),
    }
}

/// The server of a VM that is in a zone on another vCenter.
pub fn server_of(objects: &Objects, cluster: &VSphereCluster, vm: &VSphereVM) -> Option<String> {
    let named = canonical_server(other_server(cluster, vm)?);
    zones(objects, cluster).contains_key(&named).then_some(named)
}

/// Whether the VM is reached with the identity of a zone.
pub fn has_zone_identity(objects: &Objects, cluster: &VSphereCluster, vm: &VSphereVM) -> bool {
    let zone = other_server(cluster, vm)
        .and_then(|server| zones(objects, cluster).remove(&canonical_server(server)));
    zone.is_some_and(|zone| zone.settings.identity.is_some())
}

/// Whether the VM is in another vCenter than its cluster's.
pub fn is_elsewhere(objects: &Objects, cluster: &VSphereCluster, vm: &VSphereVM) -> bool {
    server_of(objects, cluster, vm).is_some() || id_of(cluster, vm).is_some()
}

/// The VSphereVMs that would lose their login with this zone.
pub fn dependants(objects: &Objects, zone: &VSphereDeploymentZone) -> Vec<Key> {
    let login = |zone: &VSphereDeploymentZone| {
        (zone.spec.server.as_deref().map(canonical_server), ZoneSettings::of(zone).identity)
    };
    let own = login(zone);
    let has_heir =
        objects.zones.all().iter().any(|other| !capi::is_deleting(&**other) && login(other) == own);
    let mut vms = if has_heir { vec![] } else { objects.vms.all() };
    vms.retain(|vm| {
        let cluster = objects.family_of(vm).vsphere_cluster;
        cluster
            .and_then(|cluster| server_of(objects, &cluster, vm))
            .is_some_and(|server| Some(server) == own.0)
    });
    vms.iter().map(|vm| Key::of(&**vm)).collect()
}

fn other_server<'a>(cluster: &VSphereCluster, vm: &'a VSphereVM) -> Option<&'a str> {
    vm.spec
        .vm
        .server
        .as_deref()
        .filter(|own| *own != cluster.spec.server && !same_server(own, &cluster.spec.server))
}

/// The id of the vCenter in which a VM was seen, unless that is its cluster's.
pub fn id_of(cluster: &VSphereCluster, vm: &VSphereVM) -> Option<Uuid> {
    other_server(cluster, vm)?;
    VmRecord::of(vm).ok()?.vcenter?.parse().ok().filter(|&id| Some(id) != own_id(cluster))
}

pub fn own_id(cluster: &VSphereCluster) -> Option<Uuid> {
    annotations::get(cluster, annotations::VCENTER)?.parse().ok()
}

/// The servers that the cluster has VSphereVMs on or is offered a zone of, each with a thumbprint of those VMs.
pub fn in_use(objects: &Objects, cluster: &VSphereCluster) -> BTreeMap<String, Option<String>> {
    let zones = zones(objects, cluster);
    let offered = zones.iter().filter(|(_, zone)| zone.is_selected && zone.is_admitted);
    let mut servers: BTreeMap<_, _> = offered.map(|(server, _)| (server.clone(), None)).collect();
    let key = objects.cluster_key_of(cluster).filter(|_| !zones.is_empty());
    for vm in key.into_iter().flat_map(|key| objects.vms.find(&IndexKey::Cluster(key))) {
        let server = other_server(cluster, &vm)
            .map(canonical_server)
            .filter(|server| zones.contains_key(server));
        servers.extend(server.map(|server| (server, vm.spec.vm.thumbprint.clone())));
    }
    servers
}

pub fn uses_identity(objects: &Objects, cluster: &VSphereCluster, identity: &str) -> bool {
    let mut zones = zones(objects, cluster).into_iter();
    zones.any(|(server, zone)| {
        zone.is_admitted
            && zone.settings.identity.as_deref() == Some(identity)
            && in_use(objects, cluster).contains_key(&server)
    })
}

pub fn logins(
    objects: &Objects,
    settings: &Settings,
    cluster: &VSphereCluster,
    own: &Login,
) -> BTreeMap<String, Login> {
    let (mut zones, in_use) = (zones(objects, cluster), in_use(objects, cluster));
    zones.retain(|server, zone| zone.is_selected || in_use.contains_key(server));
    let login = |(server, zone): (String, OtherZone)| {
        let login = match &zone.settings.identity {
            Some(identity) => Login {
                server: server.clone(),
                source: vcenter_access::secret_of(objects, settings, identity, cluster).map_err(
                    |why| {
                        Problem::new(
                            ErrorReason::LoginFailed,
                            format!(
                                "The VSphereClusterIdentity {identity} of the zone {} {why}",
                                zone.name
                            ),
                        )
                    },
                ),
                binding: Some(shared_credentials::binding_of(
                    objects,
                    &settings.scope,
                    Some(identity.clone()),
                )),
                // Whoever writes a cluster has no say in whom this password is sent past.
                trust: zone.settings.trust,
                fallback: Fallback::Verify(FirstCertificates::default()),
                zone: Some(zone.name),
            },
            None => lent(objects, cluster, own, &server, zone),
        };
        (server, login)
    };
    zones.into_iter().map(login).collect()
}

/// The cluster's own login, as for vCenters that share their accounts. Its binding guards a shared one.
fn lent(
    objects: &Objects,
    cluster: &VSphereCluster,
    own: &Login,
    server: &str,
    zone: OtherZone,
) -> Login {
    let is_named = own.binding.is_some()
        || shared_credentials::listed_on(cluster).contains(server)
        || vcenter_access::servers_with_vms(objects, cluster).contains(server);
    Login {
        server: server.to_owned(),
        source: if is_named {
            own.source.clone()
        } else {
            Err(shared_credentials::own_secret_refusal(cluster, server, &zone.name))
        },
        trust: own.trust.clone().with(zone.settings.trust),
        ..own.clone()
    }
}
