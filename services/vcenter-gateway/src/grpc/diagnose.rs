//! `DiagnoseVirtualMachine`: what changes too often to be watched.

use std::sync::Arc;

use futures::future::join_all;
use mooring_proto::v1::{DiagnoseVirtualMachineRequest, DiagnoseVirtualMachineResponse, Problem};
use mooring_vsphere::{Element, ObjectRef};

use crate::{
    connection::{Connection, LiveSession},
    identity::Identity,
    operation::{Operations, find_present, read_all},
    placement::host_ties,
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
    Ok(DiagnoseVirtualMachineResponse {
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
