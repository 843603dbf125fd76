//! What is done once to a VM that already runs. A lookup shows neither tags nor guestinfo, so
//! each counts as done when its own operation has succeeded, and is repeated if that is forgotten.

use mooring_api::{
    status::{reason::Reason, wait::Wait},
    stored::vm_record::VmRecord,
};
use mooring_proto::v1::{
    PowerOnVirtualMachineRequest, Prerequisites, ReconfigureVirtualMachineRequest, VirtualMachine,
    operation::{Kind, State},
};

use super::clone;
use crate::{
    controllers::vm::{
        Action,
        decide::Need,
        situation::Situation,
        spec::{
            bootstrap::{self, Bootstrap},
            hardware,
        },
        state::ChangeKind,
        step::{Progress, Step},
    },
    runtime::world::Event,
};

/// These lead the request ids, by which the operations are recognised.
const TAG: &str = "tag-";
const WIPE: &str = "wipe-";

fn has_succeeded(situation: &Situation, label: &str) -> bool {
    let latest = situation.seen.finding.operation.as_ref();
    latest.is_some_and(|op| op.state() == State::Succeeded && op.request_id.starts_with(label))
}

/// CAPV tags a VM after it has powered it on, so one taken over in between has none.
pub fn tag(situation: &Situation, found: &VirtualMachine, meanwhile: Progress) -> Option<Step> {
    let tag_ids = hardware::prerequisites(&situation.vm.spec.vm).tag_ids;
    if tag_ids.is_empty()
        || found.own_mark().is_some()
        || clone::is_unwanted(situation)
        || has_succeeded(situation, TAG)
    {
        return None;
    }
    let request = PowerOnVirtualMachineRequest {
        request_id: format!("{TAG}{}", situation.seen.request_id),
        prerequisites: Some(Prerequisites { tag_ids, ..Prerequisites::default() }),
        ..Default::default()
    };
    Some(situation.change(ChangeKind::PowerOn, situation.ours()?.to_power_on(request), meanwhile))
}

/// Bootstrap data holds a join token or the cluster's CA keys, and anyone who can read the VM,
/// or run a program in it, can read that. A guest whose Node has joined has no more use for it.
pub fn wipe(situation: &Situation, found: &VirtualMachine) -> Option<Step> {
    let Situation { seen, vm, record, settings, .. } = situation;
    let key = record.to_wipe.as_deref().filter(|key| bootstrap::is_user_data(key));
    let has_joined = seen.family.machine.as_ref()?.status.node_ref.is_some();
    if key.is_none() && !record.to_trim && !record.may_hold_data
        || !settings.wipe_bootstrap_data
        || !has_joined
        || found.own_mark().is_none()
    {
        return None;
    }
    let needs_no_trim = record.may_hold_data
        && matches!(&seen.bootstrap, Some(Ok(data)) if data.disposable_key().is_some());
    if has_succeeded(situation, WIPE) || needs_no_trim {
        let wiped =
            VmRecord { to_wipe: None, to_trim: false, may_hold_data: false, ..record.clone() };
        return Some(Step::doing(Action::Save(situation.saved(&wiped))));
    }
    let not_wiped = |wait: Wait| Event::new(*vm, Reason::BootstrapDataNotWiped, wait);
    let because =
        |why: &str| Wait::on(format!("The bootstrap data may still be in guestinfo: {why}"));
    let extra_config = match (key, &seen.bootstrap) {
        (Some(key), _) => bootstrap::removal(key),
        (None, None) => return Some(Step::doing(Action::Observe(Need::Bootstrap))),
        (None, Some(read)) => {
            match read.as_ref().map_err(String::as_str).and_then(Bootstrap::trimmed) {
                Ok(entries) => entries,
                Err(why) => {
                    let wait = because(&format!(
                        "{why}. The command removes all the user data, including what cloud-init would run at later boots"
                    ));
                    let command = format!(
                        "govc vm.change -vm.uuid {} -e guestinfo.userdata=",
                        found.bios_uuid
                    );
                    return Some(Step::default().telling([not_wiped(wait.command(command))]));
                }
            }
        }
    };
    let request = ReconfigureVirtualMachineRequest {
        request_id: format!("{WIPE}{}", seen.request_id),
        extra_config,
        ..Default::default()
    };
    let step = situation.change(
        ChangeKind::Reconfigure,
        situation.ours()?.to_reconfigure(request),
        Progress::Provisioned,
    );
    // The machine is healthy, so no condition tells of this. Each new attempt does.
    let failure = situation.failure_of(Kind::Reconfigure).filter(|_| step.action.is_some());
    Some(step.telling(failure.map(|problem| not_wiped(because(&problem.message)))))
}
