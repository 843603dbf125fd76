//! Machines whose VSphereMachine is gone.
//!
//! Such a Machine gets a stand-in VSphereVM, unless its own has survived. The VM
//! controller then watches its VM like any other, and destroys it once the Machine
//! is deleted. No finalizer of ours on the Machine is needed for that.

use kube::ResourceExt;
use mooring_api::{
    external::capi,
    finalizers,
    status::{reason::Reason, wait::Wait},
    stored::{
        annotations,
        ledger::Kind,
        vm_record::{Stage, VmRecord},
    },
    v1beta2::{CloneSpec, PowerOffMode, VSphereVM, VSphereVMSpec},
};
use uuid::Uuid;

use super::{Act, Plan, Repair};
use crate::{
    rules::view::{Member, View},
    runtime::{
        metadata::{set_owner, with_finalizer},
        world::Event,
    },
};

pub fn decide(view: &View, plan: &mut Plan) {
    for ghost in view.members.iter().filter(|member| member.ghost && !member.is_untouchable()) {
        let is_ownerless =
            |vm: &VSphereVM| vm.owner_references().is_empty() && !capi::is_deleting(vm);
        let needs_object = ghost.vm.as_deref().map_or(ghost.bios_uuid.is_some(), is_ownerless);
        if needs_object && !plan.confirms(ghost) {
            continue;
        }
        match (&ghost.vm, ghost.bios_uuid) {
            (None, Some(bios_uuid)) => plan.repairs.push(Repair {
                act: Act::CreateStandIn {
                    vm: Box::new(stand_in(view, ghost, bios_uuid)),
                    has_claim: ghost.has_whole_chain,
                },
                kind: None,
                event: Event::new(
                    &*ghost.machine,
                    Reason::GhostMachine,
                    "Its VSphereMachine is gone; its VM is looked up by provider id",
                ),
            }),
            // A restore that strips owners leaves one, which would outlive the Machine.
            (Some(vm), _) if is_ownerless(vm) => {
                let mut new = Box::new((**vm).clone());
                set_owner(&mut *new, &*ghost.machine);
                let note = "Its VSphereMachine is gone; its VSphereVM will go with it";
                let event = Event::new(&*ghost.machine, Reason::GhostMachine, note);
                plan.repairs.push(Repair {
                    act: Act::Adopt { old: vm.clone(), new },
                    kind: None,
                    event,
                });
            }
            _ if ghost.is_deleting() || ghost.vm_state.is_gone() || ghost.is_empty_ghost() => {}
            _ => {
                let what = "The Machine's VSphereMachine is gone, and its VM may still exist. A restore in progress looks the same, so the Machine and the VM are kept until you delete the Machine. Its VM is then destroyed, unless the Machine was restored without its own owners";
                plan.pending(
                    ghost,
                    Reason::GhostMachine,
                    Wait { command: view.delete_advice(ghost), ..Wait::on(what) },
                );
            }
        }
    }
}

fn stand_in(view: &View, ghost: &Member, bios_uuid: Uuid) -> VSphereVM {
    let machine = &*ghost.machine;
    let spec = VSphereVMSpec {
        // The schema needs a template. With a BIOS UUID, nothing is ever cloned.
        vm: CloneSpec {
            template: "unknown".into(),
            server: ghost.zone_server.clone(),
            power_off_mode: Some(PowerOffMode::TrySoft),
            ..CloneSpec::default()
        }
        .into(),
        bios_uuid: Some(bios_uuid.to_string()),
        bootstrap_ref: None,
    };
    // The name leaves room for the Machine's own VSphereVM to be restored.
    let mut vm = with_finalizer(
        &VSphereVM::new(&format!("{}-stand-in", machine.name_any()), spec),
        finalizers::VM,
    );
    vm.metadata.namespace = machine.namespace();
    vm.labels_mut().insert(capi::CLUSTER_NAME_LABEL.into(), machine.spec.cluster_name.clone());
    annotations::set(&mut vm, annotations::MACHINE, machine.name_any());
    annotations::set(&mut vm, annotations::STAND_IN, "true");
    if annotations::abandons_vm(machine) || view.ledger.get(Kind::Abandoned, bios_uuid).is_some() {
        annotations::set(&mut vm, annotations::ABANDON_VM, "true");
    }
    VmRecord { stage: Stage::Provisioned, copied: true, ..VmRecord::default() }.store(&mut vm);
    set_owner(&mut vm, machine);
    vm
}
