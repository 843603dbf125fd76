//! The objects above a VSphereVM, read past the caches.

use std::sync::Arc;

use k8s_openapi::{
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
    apimachinery::pkg::apis::meta::v1::{OwnerReference, Time},
};
use kube::{
    ResourceExt,
    api::{ApiResource, GroupVersionKind, ObjectMeta},
};
use mooring_api::{
    external::capi::{self, Cluster, Machine, MachineDeployment, MachineSet},
    relations,
    v1beta2::{VSphereMachine, VSphereVM},
};

use super::Now;
use crate::{
    rules::{
        quorum::{self, Quorum},
        view::Member,
    },
    runtime::{
        context::Context,
        world::{ApiError, World},
    },
    state::{Family, IndexKey, Key},
};

const CORE_GROUP: &str = "cluster.x-k8s.io";
const CONTROL_PLANE_GROUP: &str = "controlplane.cluster.x-k8s.io";
/// A real chain has three links. This ends a cycle.
const MOST_LINKS: usize = 8;

#[derive(Debug, Clone)]
pub struct Lineage {
    pub now: Now,
    pub family: Family,
    /// Unset if there is no Machine.
    pub chain: Option<Chain>,
    /// The CRD whose deletion has brought the object's about.
    pub deleted_crd: Option<String>,
    /// Read only if a control plane machine's own objects are deleted, and its Machine is not.
    pub quorum: Option<Quorum>,
}

/// Where a Machine's owner references lead. The worst link counts.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chain {
    /// Each of them, up to the Cluster, resolves by uid.
    Whole,
    /// The Cluster is being deleted, and has this owner, which Mooring has no right to read.
    Unverified(String),
    /// This owner does not exist.
    Gone(String),
    /// An object has this owner's name and another uid, as after a restore.
    Stale(String),
}

pub struct Owners {
    pub chain: Chain,
    /// The kind of the highest one that is gone or being deleted.
    highest_leaving: Option<ApiResource>,
}

impl Owners {
    pub async fn of(
        context: &Context<impl World>,
        machine: &Machine,
        cluster: Option<&Cluster>,
    ) -> Result<Self, ApiError> {
        let mut references = machine.owner_references().to_vec();
        // Cluster API gives every Machine an owner, if only its Cluster.
        let chain = if references.is_empty() {
            Chain::Gone("owner".into())
        } else {
            // After a restore that strips owners, the references may not lead to the Cluster yet.
            cluster.and_then(unverified_owner).map_or(Chain::Whole, Chain::Unverified)
        };
        let mut owners = Self { chain, highest_leaving: None };
        for _ in 0..MOST_LINKS {
            let Some((reference, kind)) =
                std::iter::from_fn(|| references.pop()).find_map(followed)
            else {
                break;
            };
            let found =
                context.world.read_metadata(&kind, &Key::beside(machine, &reference.name)).await?;
            let title = format!("{} {}", reference.kind, reference.name);
            if found.as_ref().is_none_or(|found| found.deletion_timestamp.is_some()) {
                owners.highest_leaving = Some(kind);
            }
            match found {
                None => owners.chain = owners.chain.max(Chain::Gone(title)),
                Some(found) if found.uid != Some(reference.uid) => {
                    owners.chain = owners.chain.max(Chain::Stale(title))
                }
                Some(_) if reference.kind == "Cluster" => {}
                Some(found) => references.extend(found.owner_references.unwrap_or_default()),
            }
        }
        Ok(owners)
    }
}

/// The owner of a Cluster that is being deleted. If it is stale, nobody asked for that deletion.
pub(super) fn unverified_owner(cluster: &Cluster) -> Option<String> {
    let owner = cluster.owner_references().first().filter(|_| capi::is_deleting(cluster))?;
    Some(format!("{} {}", owner.kind, owner.name))
}

/// Only Cluster API's own owners are followed, since only those may be read.
fn followed(reference: OwnerReference) -> Option<(OwnerReference, ApiResource)> {
    let (group, version) = reference.api_version.split_once('/')?;
    let version = match (group, reference.kind.as_str()) {
        // A reference may name a version that is no longer served.
        (CORE_GROUP, "Cluster" | "MachineDeployment" | "MachineSet")
        | (CONTROL_PLANE_GROUP, "KubeadmControlPlane") => "v1beta2",
        (CONTROL_PLANE_GROUP, _) => version,
        _ => return None,
    };
    let kind = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, &reference.kind));
    Some((reference, kind))
}

impl Lineage {
    /// `cached` only supplies names. It fails as stale if the VSphereVM has changed.
    pub async fn read(
        context: &Context<impl World>,
        vm: &VSphereVM,
        cached: &Family,
    ) -> Result<Self, ApiError> {
        let now = Now(context.now());
        let family = read_family(context, vm, cached).await?;
        let owners = match &family.machine {
            Some(machine) => Some(Owners::of(context, machine, family.cluster.as_deref()).await?),
            None => None,
        };
        let mut lineage = Self { now, chain: None, deleted_crd: None, quorum: None, family };
        if capi::is_deleting(vm) {
            let above = owners.as_ref().and_then(|owners| owners.highest_leaving.clone());
            // With its Machine gone, the CRD may have gone and come back unseen.
            let made = vm.creation_timestamp().filter(|_| lineage.family.machine.is_none());
            lineage.deleted_crd =
                deleted_crd(context, causes(&lineage.family, above), made).await?;
            lineage.quorum = read_quorum(context, &lineage.family).await?;
        }
        lineage.chain = owners.map(|owners| owners.chain);
        Ok(lineage)
    }
}

async fn read_family(
    context: &Context<impl World>,
    vm: &VSphereVM,
    cached: &Family,
) -> Result<Family, ApiError> {
    let beside = |name: &str| Key::beside(vm, name);
    let owner = relations::owning_vsphere_machine(vm)
        .map(beside)
        .or(cached.vsphere_machine.as_deref().map(Key::of));
    let named = cached.machine.as_deref().map(Key::of).or(relations::named_machine(vm).map(beside));
    let (fresh, cluster, mut vsphere_machine, mut machine) = futures::try_join!(
        context.read_if_named::<VSphereVM>(Some(Key::of(vm))),
        context.read_if_named(Key::cluster_of(vm)),
        context.read_if_named::<VSphereMachine>(owner.clone()),
        context.read_if_named::<Machine>(named.clone()),
    )?;
    if fresh.is_none_or(|fresh| fresh.resource_version() != vm.resource_version()) {
        return Err(ApiError::Stale);
    }
    // A cache that lacks the Machine does not show that there is none.
    if named.is_none() {
        let parent = vsphere_machine.as_deref().and_then(|own| capi::owner(own, "Machine"));
        let guess = parent.map_or_else(|| Key::of(vm), |parent| beside(&parent.name));
        let is_its_own = |found: &Arc<Machine>| {
            owner.as_ref().is_none_or(|owner| found.vsphere_machine_name() == Some(&owner.name))
        };
        machine = context.read(&guess).await?.filter(is_its_own);
    }
    if let (None, Some(machine)) = (&owner, &machine) {
        vsphere_machine = context.read_if_named(machine.vsphere_machine_name().map(beside)).await?;
    }
    Ok(Family {
        vsphere_machine,
        machine,
        cluster,
        vsphere_cluster: cached.vsphere_cluster.clone(),
    })
}

/// The kinds whose CRD's deletion could have begun this one: that of the highest object that is
/// leaving or, with no Machine to show which that is, all of them.
fn causes(family: &Family, above: Option<ApiResource>) -> Vec<ApiResource> {
    let (cluster, machine) =
        (ApiResource::erase::<Cluster>(&()), ApiResource::erase::<Machine>(&()));
    let (vsphere_machine, vm) =
        (ApiResource::erase::<VSphereMachine>(&()), ApiResource::erase::<VSphereVM>(&()));
    let Some(own) = family.machine.as_deref() else {
        let set = ApiResource::erase::<MachineSet>(&());
        return vec![
            cluster,
            ApiResource::erase::<MachineDeployment>(&()),
            set,
            machine,
            vsphere_machine,
            vm,
        ];
    };
    let cluster = family.cluster.as_deref().is_some_and(capi::is_deleting).then_some(cluster);
    let is_from_above = family.vsphere_machine.as_deref().is_none_or(capi::is_deleting);
    let below = if is_from_above { vsphere_machine } else { vm };
    if !capi::is_deleting(own) {
        return cluster.into_iter().chain([below]).collect();
    }
    // Until the hooks are past, it is not the Machine that deletes what is below it. Waiting for
    // them would hold the CRD, and with it the new machines that they may be waiting for.
    let is_early = !own.deletion_phase().is_some_and(capi::DeletionPhase::is_past_hooks);
    [cluster.or(above).unwrap_or(machine)].into_iter().chain(is_early.then_some(below)).collect()
}

/// A CRD stays, as being deleted, until its last object has gone.
async fn deleted_crd(
    context: &Context<impl World>,
    kinds: Vec<ApiResource>,
    older_than: Option<Time>,
) -> Result<Option<String>, ApiError> {
    let definitions = ApiResource::erase::<CustomResourceDefinition>(&());
    for kind in kinds {
        let name = format!("{}.{}", kind.plural, kind.group);
        let found = context.world.read_metadata(&definitions, &Key::global(&name)).await?;
        let is_new = |crd: &ObjectMeta| older_than.is_some() && crd.creation_timestamp > older_than;
        if found.is_none_or(|crd| crd.deletion_timestamp.is_some() || is_new(&crd)) {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

async fn read_quorum(
    context: &Context<impl World>,
    family: &Family,
) -> Result<Option<Quorum>, ApiError> {
    let (Some(machine), Some(cluster)) = (family.machine.as_deref(), family.cluster.as_deref())
    else {
        return Ok(None);
    };
    if !machine.is_control_plane() || capi::is_deleting(machine) || family.vsphere_machine.is_none()
    {
        return Ok(None);
    }
    let mut others = vec![];
    for other in context.objects.machines.find(&IndexKey::Cluster(Key::of(cluster))) {
        if other.is_control_plane() && other.name_any() != machine.name_any() {
            let vm = context.objects.vm_for(&other);
            let vm_state =
                vm.as_ref().map(|vm| context.vm_states.get(&Key::of(&**vm))).unwrap_or_default();
            let mut member = Member { machine: other, vm, vm_state, ..Member::default() };
            member.read_again(context).await?;
            others.push(member);
        }
    }
    Ok(Some(Quorum::among(others.iter(), quorum::has_external_etcd(context, cluster).await?)))
}
