//! What is read from vCenter about a VM only when a caller asks.

use std::{collections::BTreeMap, sync::Arc};

use futures::future::join_all;
use mooring_proto::v1::{
    DiagnoseVirtualMachineRequest, DiagnoseVirtualMachineResponse, ErrorReason, Problem,
    VirtualMachine, virtual_machine::PowerState,
};
use mooring_vsphere::{Element, Error, ObjectRef};

use crate::{
    access::Caller,
    connection::{Connection, LiveSession},
    history,
    identity::Identity,
    operation::{Operations, find_present, read_all},
    placement::host_ties,
    problem::invalid,
};

/// Both in MHz.
const CPU_USED: &str = "summary.quickStats.overallCpuUsage";
const CPU_ALLOWED: &str = "runtime.maxCpuUsage";
const ALARMS: &str = "triggeredAlarmState";

pub async fn diagnose(
    connection: &Arc<Connection>,
    operations: &Operations,
    identity: Identity,
    request: &DiagnoseVirtualMachineRequest,
) -> Result<DiagnoseVirtualMachineResponse, Problem> {
    let (vm, vcenter) = find_present(connection, operations, identity).await?;
    let live = connection.with_inventory(Some(&vcenter), |_, live| Ok(live.clone())).await?;
    let read =
        read_all(&live, &ObjectRef::vm(&vm.reference), &[CPU_USED, CPU_ALLOWED, ALARMS]).await?;

    let megahertz = |path| read.value(path).and_then(Element::value::<i64>);
    let cpu = megahertz(CPU_USED).zip(megahertz(CPU_ALLOWED).filter(|allowed| *allowed > 0));
    let states = read.value(ALARMS).map_or(&[][..], Element::children);
    let alarms = states.iter().filter_map(|state| state.reference_at("alarm"));
    let mut policy = None;
    if request.with_storage_policy {
        policy = live
            .session
            .storage_policy_of(&read.object)
            .await
            .map_err(|error| connection.problem(&error))?;
    }
    let ties = if request.with_host_ties { host_ties(connection, &vm).await? } else { vec![] };
    let events =
        if request.with_events { history::of_vm(&live, &read.object).await } else { Ok(vec![]) };
    Ok(DiagnoseVirtualMachineResponse {
        events: events.map_err(|error| connection.problem(&error))?,
        image_properties: image_properties(&live, &read.object, &request.image_properties).await?,
        host_ties: ties.into_iter().map(Into::into).collect(),
        storage_policy: policy.map(|policy| policy.name).unwrap_or_default(),
        cpu_percent: cpu
            .map(|(used, allowed)| (used.saturating_mul(100) / allowed).clamp(0, 100) as i32),
        alarms: join_all(alarms.map(|alarm| name_of(&live, alarm))).await,
    })
}

/// An alarm is defined on some ancestor, which the account may not be allowed to read.
async fn name_of(live: &LiveSession, alarm: ObjectRef) -> String {
    let read = read_all(live, &alarm, &["info.name"]).await.ok();
    read.and_then(|read| Some(read.value("info.name")?.text().to_owned())).unwrap_or(alarm.id)
}

async fn image_properties(
    live: &LiveSession,
    vm: &ObjectRef,
    ids: &[String],
) -> Result<BTreeMap<String, String>, Problem> {
    const PATH: &str = "config.vAppConfig";
    if ids.is_empty() {
        return Ok(BTreeMap::new());
    }
    let read = read_all(live, vm, &[PATH]).await?;
    let all = read.value(PATH).into_iter().flat_map(|config| config.children_named("property"));
    let fixed = all.filter(|it| {
        !it.at("userConfigurable").is_some_and(Element::is_true)
            && it.text_at("type") != Some("password")
    });
    let pairs = fixed.filter_map(|it| {
        Some((it.text_at("id")?.to_owned(), it.text_at("defaultValue")?.to_owned()))
    });
    Ok(pairs.filter(|(id, _)| ids.contains(id)).collect())
}

pub async fn add_usage(live: &LiveSession, vms: &mut [VirtualMachine]) -> Result<(), Error> {
    const PATH: &str = "summary.storage.committed";
    let objects: Vec<_> = vms.iter().map(|vm| ObjectRef::vm(&vm.reference)).collect();
    let read = live.observe(live.session.read_each(&objects, ("VirtualMachine", &[PATH])).await)?;
    let used: BTreeMap<_, _> =
        read.iter().filter_map(|it| Some((&it.object.id, it.value(PATH)?.value()?))).collect();
    vms.iter_mut().for_each(|vm| vm.used_bytes = used.get(&vm.reference).copied());
    Ok(())
}

pub async fn capture_screen(
    connection: &Arc<Connection>,
    operations: &Operations,
    caller: &Caller,
    identity: Identity,
) -> Result<Vec<u8>, Problem> {
    let (vm, vcenter) = find_present(connection, operations, identity).await?;
    caller.check_vm(&vm.display_name, vm.mark.as_ref(), vm.instance_uuid.parse().ok())?;
    if vm.power_state() != PowerState::On {
        return Err(invalid(
            "identity",
            format!("{} is not running, so its console shows nothing", vm.display_name),
        ));
    }
    let live = connection.with_inventory(Some(&vcenter), |_, live| Ok(live.clone())).await?;
    // Not passed to `observe`: this page's trouble is no reason to rebuild the inventory.
    match live.session.capture_screen(&ObjectRef::vm(&vm.reference)).await {
        Ok(png) if png.starts_with(b"\x89PNG") => Ok(png),
        other => {
            let cause =
                other.map_or_else(|error| error.to_string(), |_| "it is not a PNG file".to_owned());
            let message = format!(
                "vCenter gave no picture ({cause}); the account needs VirtualMachine.Interact.ConsoleInteract"
            );
            Err(Problem::new(ErrorReason::VcenterFault, message))
        }
    }
}
