//! The permits to drop the finalizer of a VSphereVM or a VSphereMachine.

use mooring_api::{
    external::capi::{self, Machine},
    stored::{
        annotations,
        ledger::{Kind, Ledger},
        vm_record::{Stage, VmRecord},
    },
    v1beta2::{VSphereCluster, VSphereMachine, VSphereVM},
};
use uuid::Uuid;

use super::{Intent, Leaving, Permit};
use crate::{
    rules::absence::{Gone, Verdict},
    state::{Family, is_unclaimed_copy},
};

/// What becomes of the VM of a VSphereVM that is let go.
#[derive(Debug, Clone, PartialEq)]
pub enum Parting {
    /// It stays, for the object's copy.
    Moving,
    NeverAttempted,
    Gone(Gone),
    /// It stays, as a person asked.
    Abandoned,
    Left(Leaving),
    /// It is destroyed later, since its host cannot be reached.
    Owed,
}

pub fn is_abandoned(vm: &VSphereVM, family: &Family) -> bool {
    annotations::abandons_vm(vm)
        || family.vsphere_machine.as_deref().is_some_and(annotations::abandons_vm)
        || family.machine.as_deref().is_some_and(annotations::abandons_vm)
}

/// For a VSphereVM that is being deleted. With no permit, its VM must be destroyed first.
pub fn to_let_vm_go(
    vm: &VSphereVM,
    record: &VmRecord,
    family: &Family,
    verdict: &Verdict,
    intent: Option<&Intent>,
) -> Option<Permit<Parting>> {
    let (parting, evidence) = match (verdict, record.refused(vm), intent) {
        _ if capi::is_moving(vm) => (Parting::Moving, "clusterctl is moving the object".to_owned()),
        _ if record.stage == Stage::NotAttempted => {
            (Parting::NeverAttempted, "no clone was ever sent".to_owned())
        }
        (Verdict::Gone(gone @ Gone::Destroyed { .. }), ..) | (Verdict::Gone(gone), None, _) => {
            (Parting::Gone(gone.clone()), gone.describe())
        }
        (_, Some(why), _) => {
            let why = format!("it is not this object's: {why}");
            (Parting::Left(Leaving { why: why.clone(), is_uninstall: false }), why)
        }
        _ if is_abandoned(vm, family) => (
            Parting::Abandoned,
            format!("the annotation {} asks for that", annotations::ABANDON_VM),
        ),
        (.., Some(Intent::Leaves(leaving))) => {
            (Parting::Left(leaving.clone()), leaving.why.clone())
        }
        _ => return None,
    };
    Some(Permit::new(parting, evidence))
}

/// A VSphereMachine that is being deleted.
pub struct MachineCase<'a> {
    pub own: &'a VSphereMachine,
    pub machine: Option<&'a Machine>,
    pub vsphere_cluster: Option<&'a VSphereCluster>,
    pub has_vsphere_vm: bool,
    /// The BIOS UUID in its provider id.
    pub published: Option<Uuid>,
    /// Whether that VM's VSphereVM is known to have been let go.
    pub is_finished: bool,
    /// Why no VSphereVM can be made for it, if none can.
    pub obstacle: Option<&'static str>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum MachineParting {
    /// It has no VM, or something else answers for it.
    Clear,
    /// The VM with this BIOS UUID may exist, and no object will look after it.
    Left(Uuid),
}

/// With no permit, it needs a VSphereVM that sees its VM go. The first row that fits applies.
///
/// | Case | Its VM |
/// |---|---|
/// | It is being moved | Stays, for its copy |
/// | It is a restored copy that was collected, and its Machine stays | Is its VSphereVM's, or a stand-in's |
/// | It has a VSphereVM | No permit |
/// | It never published a provider id, or its VSphereVM was let go | Is dealt with |
/// | It was abandoned, has never had a Machine, or can have no VSphereVM | Is left |
pub fn to_let_machine_go(case: &MachineCase) -> Option<Permit<MachineParting>> {
    let clear = |evidence| Some(Permit::new(MachineParting::Clear, evidence));
    let (own, machine_is_deleting) = (case.own, case.machine.is_some_and(capi::is_deleting));
    let was_collected = is_unclaimed_copy(own) && !machine_is_deleting;
    if capi::is_moving(own) {
        return clear("clusterctl is moving the object");
    }
    if case.has_vsphere_vm {
        return clear("it is a restored copy, and its VSphereVM still looks after the VM")
            .filter(|_| was_collected);
    }
    let Some(uuid) = case.published else { return clear("it never had a VM") };
    let left = |evidence| Some(Permit::new(MachineParting::Left(uuid), evidence));
    let is_listed_as_abandoned = case
        .vsphere_cluster
        .is_some_and(|cluster| Ledger::of(cluster).get(Kind::Abandoned, uuid).is_some());
    if case.is_finished || is_listed_as_abandoned {
        clear("the deletion of its VSphereVM has finished")
    } else if annotations::abandons_vm(own) || case.machine.is_some_and(annotations::abandons_vm) {
        left("it was abandoned")
    } else if was_collected || !machine_is_deleting && !annotations::has(own, annotations::OWNED_AS)
    {
        match case.machine {
            Some(_) => clear("it is a restored copy, and the VM stays with its Machine"),
            None => left("its VSphereMachine was restored without its Machine"),
        }
    } else if case.vsphere_cluster.is_none() {
        left("its VSphereCluster, which names the credentials, is gone")
    } else {
        left(case.obstacle?)
    }
}
