//! Machines on a host that vCenter cannot reach. Each goes once its Node is silent too, and its
//! VM is then owed.

use std::{collections::BTreeMap, time::Duration};

use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, DeletionPhase},
    status::{
        conditions::{HOSTS_REACHABLE, REPAIR_PENDING},
        reason::Reason,
        wait::Wait,
    },
    stored::{annotations, ledger::Kind, left},
};
use mooring_proto::v1::host_status::Connection;

use super::{
    Repair,
    lost_machines::withdraw_request,
    plan::{Act, Notice, Plan},
    replacement,
};
use crate::{
    rules::{
        permit::{Ground, WRITTEN_OFF, WrittenOff, to_write_off},
        view::{Member, View},
    },
    runtime::{
        settings::{RepairKind, Settings},
        world::Event,
    },
    state::{Key, Stranding},
};

/// A write-off lasts only as long as the read that it rests on.
const RENEW_AFTER: Duration = Duration::from_secs(10);
const MOST_NAMES: usize = 12;

pub fn decide(view: &View, settings: &Settings, plan: &mut Plan) {
    view.members.iter().for_each(|member| restore_drain(member, plan));
    for (member, stranding) in stranded(view).filter(|(member, _)| !member.is_untouchable()) {
        let what = format!("vCenter cannot reach the Machine's host {}", stranding.host.name);
        let lead = format!("{what}. The Machine is kept");
        let repairs = plan.repairs.len();
        match WrittenOff::of(view, member, stranding, settings, plan.now) {
            Ok(evidence) if member.is_deleting() => let_go(view, member, &evidence, &lead, plan),
            Ok(evidence) => replacement::replace(
                view,
                member,
                &Ground::WrittenOff(evidence),
                &what,
                settings,
                plan,
            ),
            Err(lack) => {
                plan.denied(view, member, &lead, lack);
                if !member.is_deleting() {
                    withdraw_request(member, plan);
                }
            }
        }
        if plan.repairs[repairs..].iter().any(|repair| repair.kind.is_some()) {
            plan.record(view, Kind::Loss, stranding.host.id, stranding.host.name.clone());
        }
        advise(view, member, plan);
    }
}

fn stranded(view: &View) -> impl Iterator<Item = (&Member, &Stranding)> {
    view.members.iter().filter_map(|member| Some((member, member.vm_state.stranding()?)))
}

fn let_go(view: &View, member: &Member, evidence: &WrittenOff, lead: &str, plan: &mut Plan) {
    let permit = match to_write_off(view, member, evidence) {
        Ok(permit) => permit,
        Err(denial) => return plan.denied(view, member, lead, denial),
    };
    let write_off = member.vm.clone().zip(permit.expires());
    plan.write_offs
        .extend(write_off.map(|(vm, expires)| (vm, permit.evidence().to_owned(), expires)));
    plan.requeue_by(plan.now + RENEW_AFTER);
    if !member.machine.is_released() {
        let note = format!(
            "The deletion skips the drain and the wait for volumes, since {}",
            permit.evidence()
        );
        let event = Event::new(&*member.machine, Reason::DeletionReleased, note);
        plan.repair(RepairKind::WriteOff, Act::Machine(permit), event);
    }
}

/// A hook can hold a deletion until its VM is back, and its Node has pods again.
fn restore_drain(member: &Member, plan: &mut Plan) {
    let machine = &member.machine;
    let is_back = member.vm_state.guest().is_some_and(|guest| guest.powered_on)
        && !machine.deletion_phase().is_some_and(DeletionPhase::is_past_hooks)
        && !member.is_untouchable();
    let is_ours = |key: &&str| annotations::get(&**machine, key) == Some(WRITTEN_OFF);
    if let Some(key) =
        capi::EXCLUDE_DRAIN_AND_VOLUME_WAIT.into_iter().find(is_ours).filter(|_| is_back)
        && plan.confirms(member)
    {
        let event = Event::new(
            &**machine,
            Reason::ReplacementWithdrawn,
            "The Machine's VM runs again, so it is drained as usual",
        );
        plan.repairs.push(Repair { act: Act::Withdraw(machine.clone(), key), kind: None, event });
    }
}

/// The usual advice is to delete the Machine, which would only wait for the host too.
fn advise(view: &View, member: &Member, plan: &mut Plan) {
    let Some(notice) = plan.notices.get_mut(&(Key::of(&*member.machine), REPAIR_PENDING)) else {
        return;
    };
    let Key { namespace, name } = Key::of(&*view.vsphere_cluster);
    notice.wait.command = match notice.reason {
        Reason::Braked => return,
        Reason::ReportOnly => Some(format!(
            "kubectl -n {namespace} annotate --overwrite vspherecluster {name} {}=replace",
            annotations::REPAIR
        )),
        _ if member.is_deleting() => {
            Some(format!("mooring abandon -n {namespace} {}", member.name()))
        }
        Reason::NoOwner => return,
        Reason::WaitingForKeeper => Some(format!(
            "mooring abandon -n {namespace} {0} && kubectl -n {namespace} delete machine {0}",
            member.name()
        )),
        _ => None,
    };
}

/// One condition tells of each host that is away, with its machines and its owed VMs.
pub fn describe(view: &View, plan: &mut Plan) {
    let mut hosts: BTreeMap<String, (Vec<_>, Vec<_>)> = BTreeMap::new();
    for (member, stranding) in stranded(view) {
        hosts.entry(stranding.host.name.clone()).or_default().0.push((member, stranding));
    }
    for owed in left::owed_by(&view.vsphere_cluster) {
        hosts.entry(owed.debt.unwrap_or_default().host).or_default().1.push(owed.name);
    }
    if hosts.is_empty() {
        return;
    }
    let mut sentences = vec![];
    for (host, (machines, owed)) in hosts {
        if let Some((_, first)) = machines.first() {
            let restartable =
                machines.iter().filter(|(_, stranding)| stranding.ha_protected).count();
            sentences.push(format!(
                "The host {host} is {}. {}",
                connection(first),
                high_availability(first, restartable)
            ));
            sentences.push(format!(
                "These machines are on it: {}",
                listed(machines.iter().map(|(member, _)| member.name()))
            ));
        }
        if !owed.is_empty() {
            sentences.push(format!(
                "These VMs on the host {host} are owed, and have yet to be destroyed: {}",
                listed(owed.into_iter())
            ));
        }
    }
    let waits = stranded(view).filter_map(|(member, _)| {
        Some((member, &plan.notices.get(&(Key::of(&*member.machine), REPAIR_PENDING))?.wait))
    });
    // One that needs a person speaks for all.
    let wait = match waits.min_by_key(|(member, wait)| (wait.next.is_some(), member.machine.name_any())) {
        Some((member, wait)) => Wait { what: format!("{}. For {}: {}", sentences.join(". "), member.name(), wait.what), ..wait.clone() },
        None => Wait::on(sentences.join(". ")).then("Each owed VM is destroyed when its host returns. If the host will never return, `mooring abandon` ends the wait"),
    };
    plan.cluster_notices.insert(HOSTS_REACHABLE, Notice { reason: Reason::HostNotConnected, wait });
}

fn connection(stranding: &Stranding) -> &'static str {
    match stranding.status.connection() {
        Connection::NotResponding => "not responding",
        _ => "disconnected",
    }
}

fn high_availability(stranding: &Stranding, restartable: usize) -> String {
    let state = match stranding.status.ha_state.as_str() {
        "" => return "vSphere HA does not watch it".into(),
        "hostDown" => "down".to_owned(),
        "networkIsolated" => "isolated from the other hosts".to_owned(),
        "master" | "connectedToMaster" => "alive".to_owned(),
        other => format!("{other:?}"),
    };
    format!(
        "vSphere HA reports it as {state}, and protects {restartable} of this cluster's VMs there"
    )
}

fn listed(names: impl Iterator<Item = String>) -> String {
    let mut names: Vec<_> = names.collect();
    names.sort();
    if names.len() > MOST_NAMES {
        let more = names.split_off(MOST_NAMES).len();
        names.push(format!("and {more} more"));
    }
    names.join(", ")
}
