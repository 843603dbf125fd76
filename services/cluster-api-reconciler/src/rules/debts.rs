//! Where an owed VM is recorded, and with which login it is destroyed once its cluster has gone.

use std::sync::Arc;

use kube::ResourceExt;
use mooring_api::{
    stored::{
        annotations,
        left::{Left, SharedLogin},
        vm_record::VmRecord,
    },
    v1beta2::{IdentityKind, IdentityRef, VSphereCluster, VSphereVM},
};

use super::vcenter_access;
use crate::{
    runtime::{
        settings::Settings,
        world::{AnnotationChanges, Fallback, Logins},
    },
    state::Objects,
};

/// Past this, what is left of an object's 256 KiB is for the ledger's entries that hold repairs back.
const ANNOTATIONS_CEILING: usize = 96 << 10;

/// The annotation by which a move takes the debt along, if the cluster has room for it.
pub fn listing(cluster: &VSphereCluster, owed: &Left) -> AnnotationChanges {
    let used: usize =
        cluster.annotations().iter().map(|(key, value)| key.len() + value.len()).sum();
    (used < ANNOTATIONS_CEILING)
        .then(|| (owed.annotation_key(), Some(owed.to_annotation())))
        .into_iter()
        .collect()
}

/// Unset for a cluster's own Secret. That goes with the cluster, and a later one of its name may be for another server.
pub fn shared_login(
    objects: &Objects,
    settings: &Settings,
    cluster: &VSphereCluster,
    server: Option<&str>,
) -> Option<SharedLogin> {
    let mut logins = vcenter_access::logins(objects, settings, cluster);
    let login = server.map_or(Some(logins.own), |server| logins.others.remove(server))?;
    let trust = match &login.fallback {
        Fallback::Verify(first) if login.trust.names_nothing() => {
            login.trust.and(first.pin(&login.server))
        }
        _ => login.trust,
    };
    Some(SharedLogin {
        identity: login.binding?.identity,
        server: login.server,
        thumbprints: trust.thumbprints,
        ca_bundle: trust.ca_bundle,
    })
}

/// The login of a cluster that has gone. Its identity must still allow the namespace, and list the server.
pub fn logins_after(
    objects: &Objects,
    settings: &Settings,
    namespace: &str,
    shared: &SharedLogin,
) -> Logins {
    let mut gone = VSphereCluster::default();
    gone.metadata.namespace = Some(namespace.to_owned());
    gone.spec.server.clone_from(&shared.server);
    gone.spec.identity_ref = shared
        .identity
        .clone()
        .map(|name| IdentityRef { kind: IdentityKind::VSphereClusterIdentity, name });
    annotations::set(&mut gone, annotations::THUMBPRINTS, shared.thumbprints.join(","));
    annotations::set(&mut gone, annotations::CA_BUNDLE, &shared.ca_bundle);
    Logins { own: vcenter_access::login(objects, settings, &gone), others: Default::default() }
}

/// Whether a cluster that arrived with a debt has succeeded its original, or `None` while that is open.
///
/// The owed VM's own keeper cannot be written. But the cluster's other VMs show it: a restore drill
/// is refused them, and a cluster that was only applied again has no copies.
pub fn has_succeeded(vms: &[Arc<VSphereVM>]) -> Option<bool> {
    let records: Vec<_> = vms.iter().filter_map(|vm| Some((vm, VmRecord::of(vm).ok()?))).collect();
    let settled =
        || records.iter().filter(|(vm, record)| record.is_bound(vm) && record.bid.is_none());
    if records.iter().any(|(vm, record)| record.refused(vm).is_some()) {
        Some(false)
    } else if settled().any(|(_, record)| record.copied) {
        Some(true)
    } else {
        (!vms.is_empty() && settled().count() == vms.len()).then_some(false)
    }
}

#[cfg(test)]
mod tests {
    use mooring_api::stored::vm_record::{Bid, Refusal, Stage};

    use super::*;
    use crate::fixtures::*;

    #[test]
    fn only_a_copy_that_has_won_its_vms_inherits_a_debt() {
        let own = record(Stage::Provisioned);
        let won = VmRecord { copied: true, ..own.clone() };
        let bidding =
            VmRecord { bid: Some(Bid { time: now(), stands_since: None }), ..won.clone() };
        let unseen = VmRecord { seen_by: Some("its original".into()), ..won.clone() };
        let refused = VmRecord {
            refusal: Some(Refusal { of: "uid-of-m".into(), why: String::new() }),
            ..won.clone()
        };
        for (records, expected) in [
            (vec![], None),
            (vec![&won, &bidding], Some(true)),
            (vec![&own, &bidding], None),
            (vec![&unseen], None),
            (vec![&won, &refused], Some(false)),
            (vec![&own], Some(false)),
        ] {
            let vms: Vec<_> = records
                .iter()
                .map(|record| Arc::new(vm(&vsphere_machine(&machine("m")), record)))
                .collect();
            assert_eq!(has_succeeded(&vms), expected, "{records:?}");
        }
    }
}
