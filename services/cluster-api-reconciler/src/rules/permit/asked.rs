//! **Asked**: someone meant this deletion. The garbage collector tidying up a restore did not.

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, DeletionPhase, Machine},
    status::{reason::Reason, wait::Wait},
    stored::{
        annotations,
        ledger::{Kind, Ledger},
        vm_record::{self, Stage, VmRecord},
    },
    v1beta2::{VSphereMachine, VSphereVM},
};
use mooring_proto::v1::{DestroyVirtualMachineRequest, PowerOffVirtualMachineRequest};

use super::{Chain, Lineage, Now, Permit, Settled, VmAct, claim};
use crate::state::{Family, is_owned_by};

/// What the deletion of a VSphereVM means for its VM.
#[derive(Debug, Clone, PartialEq)]
pub enum Intent {
    Asked(Asked),
    /// The object and its VM stay for now.
    Kept(Reason, Wait),
    /// The object may go, and its VM stays.
    Leaves(Leaving),
    /// Only the VM can show whether it was cloned for this object, and it has not been seen.
    Undecided,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Asked {
    evidence: String,
    read: Now,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Leaving {
    /// A clause that continues "The VM was left, since ...".
    pub why: String,
    /// Whether no controller may remain to look after what is left.
    pub is_uninstall: bool,
}

impl Intent {
    /// The first row that fits applies. See [`claim`].
    ///
    /// | Its Machine | And | The VM |
    /// |---|---|---|
    /// | Any | The deletion comes from that of a CRD | Is left |
    /// | Is gone | So are the Cluster and the VSphereCluster | Is left |
    /// | Is gone or being deleted | It was seen to be collected | Is left |
    /// | Is being deleted | The VM was left earlier in that deletion | Is left |
    /// | Is gone | There is a claim | Is destroyed |
    /// | Is being deleted | An owner has another uid | Is left |
    /// | Is being deleted | Its owners are whole, or there is a claim | Is destroyed, after hooks and drain |
    /// | Is gone or being deleted | | Is left |
    /// | Stays | Someone deleted the objects below it, and quorum holds | Is destroyed |
    /// | Stays | | Is kept until the Machine is deleted |
    pub fn of(vm: &VSphereVM, record: &VmRecord, lineage: &Lineage) -> Self {
        let leaves = |why: String| Self::Leaves(Leaving { why, is_uninstall: false });
        let asked = |evidence: String| Self::Asked(Asked { evidence, read: lineage.now });
        let unclaimed = |why: String| {
            if record.may_be_capvs() { Self::Undecided } else { leaves(why) }
        };
        if let Some(crd) = &lineage.deleted_crd {
            let why =
                format!("the CRD {crd} was deleted, which is not a request to destroy any VM");
            return Self::Leaves(Leaving { why, is_uninstall: true });
        }
        if let Family { machine: None, cluster: None, vsphere_cluster: None, .. } = lineage.family {
            return leaves("its cluster is gone, and with it the credentials".into());
        }
        if record.was_collected(vm)
            && lineage.family.machine.as_deref().is_none_or(capi::is_deleting)
        {
            return leaves(
                "the garbage collector may have deleted its Machine or its Cluster, as it does when one is restored with a missing or stale owner".into(),
            );
        }
        let (Some(machine), Some(chain)) = (lineage.family.machine.as_deref(), &lineage.chain)
        else {
            return if record.has_claim(vm) {
                asked(
                    "its Machine is gone, and Mooring had seen that this object belonged to it"
                        .into(),
                )
            } else {
                unclaimed("this object was restored without its Machine".into())
            };
        };
        let name = machine.name_any();
        if !capi::is_deleting(machine) {
            return match below(machine, vm, record, lineage) {
                Ok(evidence) => asked(evidence),
                Err(kept) => kept,
            };
        }
        if was_left_meanwhile(vm, machine, &lineage.family) {
            return leaves(
                "an earlier VSphereVM left it while its Machine was being deleted".into(),
            );
        }
        let owners = match chain {
            Chain::Whole => "all its owners exist".to_owned(),
            Chain::Unverified(_) if record.has_claim(vm) => {
                "was seen in its Cluster before that was deleted".to_owned()
            }
            Chain::Unverified(owner) => {
                return unclaimed(format!(
                    "its Cluster may have been restored with a stale reference to its {owner}"
                ));
            }
            Chain::Gone(owner) if record.has_claim(vm) => {
                format!("was seen to belong to its {owner}")
            }
            Chain::Gone(owner) => {
                return unclaimed(format!("its Machine was restored without its {owner}"));
            }
            Chain::Stale(owner) => {
                return leaves(format!(
                    "its Machine was restored with a stale reference to its {owner}"
                ));
            }
        };
        if machine.deletion_phase().is_some_and(DeletionPhase::is_past_hooks) {
            asked(format!(
                "the Machine {name} is being deleted, is past its hooks and its drain, and {owners}"
            ))
        } else {
            let wait = Wait::on(format!(
                "The Machine {name} is being deleted, and is not past its hooks and its drain"
            ));
            Self::Kept(
                Reason::WaitingForMachine,
                wait.then("The VM is destroyed once the hooks and the drain are over"),
            )
        }
    }
}

/// A VSphereVM that is made again has lost what the one before it knew.
fn was_left_meanwhile(vm: &VSphereVM, machine: &Machine, family: &Family) -> bool {
    let (Some(cluster), Some(uuid), Some(began)) =
        (&family.vsphere_cluster, vm_record::bios_uuid(vm), &machine.metadata.deletion_timestamp)
    else {
        return false;
    };
    Ledger::of(cluster).get(Kind::Abandoned, uuid).is_some_and(|entry| entry.time >= began.0)
}

/// The evidence that a person deleted the VSphereMachine or the VSphereVM of a Machine that stays.
fn below(
    machine: &Machine,
    vm: &VSphereVM,
    record: &VmRecord,
    lineage: &Lineage,
) -> Result<String, Intent> {
    let name = machine.name_any();
    let owner = lineage.family.vsphere_machine.as_deref();
    let Some(owner) = owner.filter(|&owner| {
        lineage.chain == Some(Chain::Whole) && is_in_use(owner, machine, vm, record)
    }) else {
        return Err(Intent::Kept(Reason::MachineExists, kept_for(machine, vm, record, lineage)));
    };
    let deleted = if capi::is_deleting(owner) { "VSphereMachine" } else { "VSphereVM" };
    let evidence =
        format!("the {deleted} was deleted under the Machine {name}, whose owners all exist");
    let has_never_run =
        record.stage < Stage::Provisioned && !record.copied && machine.status.node_ref.is_none();
    if !machine.is_control_plane() || has_never_run {
        return Ok(evidence);
    }
    match lineage.quorum.unwrap_or_default().after_removal() {
        Ok(count) => Ok(format!("{evidence}, and {count}")),
        Err(why) => {
            let what = format!(
                "The {deleted} of the control plane machine {name} was deleted. Its VM is kept, since {why}"
            );
            Err(Intent::Kept(Reason::QuorumAtRisk, Wait::on(what).then("It is destroyed once enough of the others are healthy, or when that Machine is deleted")))
        }
    }
}

/// Says what the Machine's deletion would do to the VM that is kept for it.
fn kept_for(machine: &Machine, vm: &VSphereVM, record: &VmRecord, lineage: &Lineage) -> Wait {
    let what = format!("This object lost its owner, but its Machine {} exists", machine.name_any());
    let is_in_doubt = |chain: &Chain| {
        *chain != Chain::Whole && !record.has_claim(vm)
            || claim::suggests_collection(vm, record, machine, chain)
    };
    if lineage.chain.as_ref().is_some_and(is_in_doubt) {
        Wait::on(format!(
            "{what}. That Machine's own owners are missing or in doubt, as during a restore, so deleting it now may leave the VM in vCenter"
        ))
        .then("The VM is kept. Once the Machine's owners exist, deleting the Machine destroys the VM")
    } else {
        Wait::on(what).then("The VM is destroyed when that Machine is deleted")
    }
}

/// Whether the garbage collector had no cause to delete either object. Cluster API mends a stale
/// reference even after the collector has acted on it, so the reference alone does not show that.
fn is_in_use(owner: &VSphereMachine, machine: &Machine, vm: &VSphereVM, record: &VmRecord) -> bool {
    let was_seen_owned =
        annotations::get(owner, annotations::OWNED_AS) == owner.metadata.uid.as_deref();
    let is_capvs_own = record.instance_uuid.map(|uuid| uuid.to_string()) == vm.metadata.uid;
    // While its VSphereMachine was missing, a VSphereVM may have been given to the Machine.
    let parents = [("VSphereMachine", &owner.metadata.uid), ("Machine", &machine.metadata.uid)];
    let has_live_owners = parents
        .iter()
        .all(|(kind, uid)| capi::owner(vm, kind).is_none_or(|by| Some(&by.uid) == uid.as_ref()));
    is_owned_by(owner, machine)
        && (was_seen_owned || is_capvs_own)
        && (has_live_owners || capi::is_deleting(owner))
}

impl Asked {
    pub fn to_power_off(
        &self,
        ours: &Settled,
        request: PowerOffVirtualMachineRequest,
        now: Timestamp,
    ) -> Permit<VmAct> {
        let (parent, identity) = ours.target();
        let lease = self.read.lease(now);
        self.permit(
            ours,
            VmAct::PowerOff(PowerOffVirtualMachineRequest { parent, identity, lease, ..request }),
        )
    }

    pub fn to_destroy(
        &self,
        ours: &Settled,
        request: DestroyVirtualMachineRequest,
        now: Timestamp,
    ) -> Permit<VmAct> {
        let (parent, identity) = ours.target();
        let lease = self.read.lease(now);
        self.permit(
            ours,
            VmAct::Destroy(DestroyVirtualMachineRequest { parent, identity, lease, ..request }),
        )
    }

    pub fn to_renew(&self, ours: &Settled, operation: &str) -> Permit<VmAct> {
        self.permit(ours, VmAct::Renew(operation.to_owned()))
    }

    fn permit(&self, ours: &Settled, act: VmAct) -> Permit<VmAct> {
        Permit::new(act, format!("{}; and {}", self.evidence, ours.evidence()))
            .resting_on(self.read)
    }
}
