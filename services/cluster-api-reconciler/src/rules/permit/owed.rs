//! The permits to owe a VM whose host cannot be reached, and to destroy it once it can be.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use mooring_api::{
    external::capi::{self, Cluster},
    stored::{
        keeper::{self, Home},
        left::{Debt, Left},
        vm_record,
    },
    v1beta2::{VSphereCluster, VSphereVM},
};
use mooring_proto::v1::{DestroyVirtualMachineRequest, VirtualMachine, VmIdentity};

use super::{Asked, Now, Parting, Permit, VmAct, ours::is_kept_by};
use crate::{
    runtime::{
        context::Context,
        settings::Settings,
        time::{after, clock},
        world::{ApiError, Session, World},
    },
    state::{IndexKey, Key, Stranding},
};

impl Asked {
    /// `write_off` is repair's evidence. A whole cluster's deletion needs none, since no Node is to serve.
    pub fn to_owe(
        &self,
        stranding: &Stranding,
        write_off: Option<&str>,
        cluster: Option<&Cluster>,
        settings: &Settings,
        now: Timestamp,
    ) -> Option<Permit<Parting>> {
        let has_had_time = after(stranding.since, settings.dead_host_timeout) <= now;
        let with_its_cluster = cluster.filter(|&cluster| capi::is_deleting(cluster)).map(|_| {
            format!(
                "its cluster is being deleted, and its host {} has been unreachable since {}",
                stranding.host.name,
                clock(stranding.since)
            )
        });
        let evidence = write_off.map(str::to_owned).or(with_its_cluster)?;
        (stranding.is_ours && has_had_time).then(|| Permit::new(Parting::Owed, evidence))
    }
}

/// A debt, as an uncached read shows it.
pub struct Collection {
    read: Now,
    left: Left,
    is_held: bool,
}

impl Collection {
    /// Fails as stale if a person has struck the debt out, or has paused its cluster.
    pub async fn read(
        context: &Context<impl World>,
        record: &Key,
        own: Option<&VSphereCluster>,
    ) -> Result<Self, ApiError> {
        let read = Now(context.now());
        let (own, cluster) = futures::try_join!(
            context.read_if_named::<VSphereCluster>(own.map(Key::of)),
            context
                .read_if_named::<Cluster>(own.and_then(|own| context.objects.cluster_key_of(own))),
        )?;
        if own.is_some_and(|own| capi::is_paused(&*own, cluster.as_deref())) {
            return Err(ApiError::Stale);
        }
        let stored = context.world.read::<ConfigMap>(record).await?;
        let left = stored.and_then(|stored| Left::of(&stored).ok()).ok_or(ApiError::Stale)?;
        let namesake =
            context.world.read::<VSphereVM>(&Key::new(&left.namespace, &left.name)).await?;
        let uuids = |vm: &VSphereVM| [vm_record::bios_uuid(vm), vm_record::instance_uuid(vm)];
        let is_held = namesake.is_some_and(|vm| {
            uuids(&vm)
                .into_iter()
                .flatten()
                .any(|uuid| uuid == left.id || Some(uuid) == left.bios_uuid)
        }) || left
            .bios_uuid
            .into_iter()
            .chain([left.id])
            .any(|uuid| context.objects.vms.first(&IndexKey::Uuid(uuid)).is_some());
        Ok(Self { read, left, is_held })
    }

    #[cfg(test)]
    pub fn assumed(left: Left, is_held: bool, now: Timestamp) -> Self {
        Self { read: Now::assumed(now), left, is_held }
    }
}

/// An error is a clause that says why the VM is not the debt's to destroy.
pub fn to_destroy_owed(
    Collection { read, left, is_held }: &Collection,
    found: &VirtualMachine,
    session: &Session,
    now: Timestamp,
) -> Result<Permit<VmAct>, &'static str> {
    let Debt { installation, own_disks, own_disk_uuids, .. } = left
        .debt
        .clone()
        .filter(|debt| !debt.brought)
        .ok_or("its record does not show that this installation owes it")?;
    let home = Home { cluster: installation, namespace: left.namespace.clone() };
    let is_the_one = found.instance_uuid.parse() == Ok(left.id)
        && found.bios_uuid.parse().ok() == left.bios_uuid
        && left
            .vcenter
            .as_ref()
            .is_some_and(|vcenter| vcenter.eq_ignore_ascii_case(&session.vcenter));
    // With no keeper, it takes what an object would need to take the VM up.
    let is_a_machine = found.labels.contains_key(keeper::KEEPER)
        || found.display_name == left.name
            && (found.own_mark().is_some() || !found.metadata_sha256.is_empty());
    if *is_held {
        return Err("a VSphereVM has it");
    } else if !is_the_one || !is_a_machine {
        return Err("nothing shows that it is the VM which was owed");
    } else if !is_kept_by(found, &home) {
        return Err("another keeper has taken it meanwhile");
    }
    let identity = VmIdentity {
        bios_uuid: found.bios_uuid.clone(),
        instance_uuid: found.instance_uuid.clone(),
        reference: found.reference.clone(),
        vcenter_instance_uuid: session.vcenter.clone(),
    };
    let request = DestroyVirtualMachineRequest {
        parent: session.connection.clone(),
        identity: Some(identity),
        force_power_off: true,
        // With no keys, the gateway would take every disk in the VM's directory for its own.
        own_disk_keys: Some(own_disks)
            .filter(|keys| !keys.is_empty())
            .unwrap_or(vec![mooring_proto::NO_DISK]),
        own_disk_uuids,
        lease: read.lease(now),
        ..Default::default()
    };
    let evidence = format!(
        "it has been owed since {}, it has the recorded UUIDs, and no object or other keeper has it",
        clock(left.time)
    );
    Ok(Permit::new(VmAct::Destroy(request), evidence).resting_on(*read))
}
