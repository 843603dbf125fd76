//! **Ill**: the guest is seen to need a remedy now. A request that is merely lying there is no
//! evidence of that.

use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    external::capi,
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
    },
    stored::{annotations, ledger::Kind},
    v1beta2::{Condition, VSphereRemediation},
};

use super::Lack;
use crate::{
    rules::{
        health_checks,
        view::{Member, View},
    },
    runtime::{
        settings::{RepairKind, Settings},
        time::{after, clock},
    },
    state::{Guest, Outage},
};

const DEFAULT_RECOVERY_TIME: Duration = Duration::from_secs(300);
const PEGGED_CPU_PERCENT: i32 = 90;
/// CPU use raises no event.
const CPU_RECHECK: Duration = Duration::from_secs(60);
/// How often the first machine of a control plane that never comes up is replaced.
const MOST_FALSE_STARTS: usize = 3;

#[derive(Debug, Clone, PartialEq)]
pub struct Ill {
    /// What was seen, as a clause.
    pub(super) evidence: String,
    /// Whether it is known to serve nobody, so that a restart cannot cost quorum.
    pub(super) is_down: bool,
    /// Whether it has had a restart, which is then why it booted lately.
    pub(super) was_restarted: bool,
}

impl Ill {
    pub fn evidence(&self) -> &str {
        &self.evidence
    }

    /// A health check that is in force asks for a remedy, and the Machine still shows why.
    pub fn by_health_check(
        view: &View,
        member: &Member,
        request: &VSphereRemediation,
        settings: &Settings,
        now: Timestamp,
    ) -> Result<Self, Lack> {
        if annotations::has(&*member.machine, capi::SKIP_REMEDIATION) {
            return Err(Lack::new(
                Reason::RemediationSkipped,
                format!("it is annotated {}", capi::SKIP_REMEDIATION),
            ));
        }
        let checks: Vec<_> = health_checks::in_force(view, &member.machine)
            .filter(|check| health_checks::has_template(check))
            .collect();
        if checks.is_empty() {
            let why =
                "the health check that asked is paused or gone, or no longer selects the Machine";
            return Err(Lack::new(Reason::NoHealthCheck, why)
                .then("Remediation goes on if an active health check asks for it"));
        }

        let guest = running_or_stopped(member)?;
        let false_start = member.is_control_plane() && view.has_never_come_up();
        if false_start {
            limit_false_starts(view, member)?;
        } else if !view.is_connected() {
            let lack = Lack::new(
                Reason::WaitingForWorkloadAPI,
                "the health check cannot see whether it has recovered",
            );
            return Err(lack.then("Remediation goes on once the workload API answers"));
        }
        let found = checks.iter().find_map(|check| {
            Some((check.name_any(), health_checks::symptom(view, member, check)?))
        });
        let Some((check, symptom)) = found else {
            let lack = Lack::new(
                Reason::NoSymptom,
                "its Node shows nothing that the health check looks for",
            );
            return Err(lack
                .then("The health check withdraws its request once it finds the Machine healthy"));
        };
        // Only now, since these come with the advice to replace the Machine by hand.
        view.allows(RepairKind::Remediate, settings)?;
        view.passes(view.remediation_brake_for(member), &member.name(), settings)?;
        // A VM that someone powered off is not powered on, but gets the same time to come back.
        let off_since =
            request.creation_timestamp().filter(|_| !guest.powered_on).map(|time| time.0);
        if let Some(deadline) =
            Self::recovery_deadline(view, request, off_since).filter(|&deadline| now < deadline)
        {
            let lack = Lack::new(
                Reason::WaitingForRecovery,
                format!("it may yet recover, though {symptom}"),
            );
            return Err(lack
                .then(format!("It has until {} to recover", clock(deadline)))
                .until(deadline));
        }
        Ok(Self {
            evidence: format!("the MachineHealthCheck {check} asks for a remedy, and {symptom}"),
            is_down: false_start || !guest.offline_networks.is_empty(),
            was_restarted: request
                .status
                .as_ref()
                .is_some_and(|status| status.last_remediated.is_some()),
        })
    }

    /// Time in which the health check could not see the cluster does not count.
    pub fn recovery_deadline(
        view: &View,
        request: &VSphereRemediation,
        otherwise_from: Option<Timestamp>,
    ) -> Option<Timestamp> {
        let restarted = request.status.as_ref().and_then(|status| status.last_remediated.as_ref());
        let from = restarted.map(|time| time.0).or(otherwise_from)?;
        let probe = view.cluster.condition(capi::Cluster::REMOTE_CONNECTION_PROBE);
        let seconds = request.spec.timeout_seconds.and_then(|seconds| u64::try_from(seconds).ok());
        let from = probe.map_or(from, |probe| from.max(probe.last_transition_time.0));
        Some(after(from, seconds.map_or(DEFAULT_RECOVERY_TIME, Duration::from_secs)))
    }

    /// A control plane VM has had this trouble for long enough, while the workload API is unreachable.
    pub fn off_the_network(
        view: &View,
        member: &Member,
        trouble: &Condition,
        outage: &Outage,
        settings: &Settings,
        now: Timestamp,
    ) -> Result<Self, Lack> {
        view.allows(RepairKind::RestartGuest, settings)?;
        if trouble.has_reason(Reason::NetworkOutage) {
            let why =
                "other VMs on its network have lost their addresses too: DHCP is probably down";
            return Err(Lack::new(Reason::NetworkOutage, why));
        }
        let Some(guest) = member.vm_state.guest().filter(|guest| guest.host_connected) else {
            return Err(Lack::new(Reason::HostNotConnected, "its host is not connected"));
        };
        if let Some(restart) =
            member.bios_uuid.and_then(|uuid| view.ledger.get(Kind::Restarted, uuid))
        {
            return Err(match &guest.restart_failure {
                Some(failure) => Lack::new(
                    Reason::RestartFailed,
                    format!("the one attempt of this outage failed: {failure}"),
                ),
                None => Lack::new(
                    Reason::AlreadyRestarted,
                    format!("it was restarted at {} in this outage already", clock(restart.time)),
                ),
            });
        }
        if trouble.has_reason(Reason::ToolsSilent)
            && member.cpu_percent.is_none_or(|percent| percent < PEGGED_CPU_PERCENT)
        {
            let lack = Lack::new(
                Reason::ToolsSilent,
                "silent VMware Tools alone do not show that the guest is stuck",
            );
            return Err(lack.until(now + CPU_RECHECK.min(settings.restart_guest_after)));
        }
        let last_restart = view.ledger.entries(Kind::Restarted).map(|entry| entry.time);
        let since =
            last_restart.chain([trouble.last_transition_time.0]).fold(outage.since, Timestamp::max);
        let graced = member
            .boot_time()
            .map_or(Timestamp::MIN, |booted| after(booted, settings.guest_boot_grace));
        let deadline = after(since, settings.restart_guest_after).max(graced);
        if now < deadline {
            let lack = Lack::new(Reason::WaitingToRestart, "it may yet come back");
            return Err(lack
                .then(format!("It is restarted at {}", clock(deadline)))
                .until(deadline));
        }
        let evidence = format!(
            "the workload API is unreachable, and this control plane VM is off the network: {}",
            trouble.message
        );
        Ok(Self { evidence, is_down: true, was_restarted: false })
    }
}

/// The condition of a running control plane VM whose guest has no known address.
pub fn network_trouble(member: &Member) -> Option<&Condition> {
    let candidate = member.is_control_plane()
        && member.is_running()
        && !member.ghost
        && !member.is_untouchable();
    let condition =
        member.vm.as_ref().filter(|_| candidate)?.condition(conditions::GUEST_NETWORK_HEALTHY)?;
    let is_current = match condition.known_reason()? {
        Reason::ToolsSilent => true,
        // The condition is written a little late; the VM's state is not.
        Reason::AddressesLost | Reason::NetworkOutage => {
            !member.vm_state.offline_networks().is_empty()
        }
        _ => false,
    };
    is_current.then_some(condition)
}

fn running_or_stopped(member: &Member) -> Result<&Guest, Lack> {
    let is_being_made = || {
        Lack::new(Reason::WaitingForProvisioning, "its VM is still being made")
            .then("The VM is given its time to boot after that")
    };
    match member.vm_state.guest() {
        Some(guest) if !guest.powered_on && !member.is_provisioned() => Err(is_being_made()),
        Some(guest) if guest.host_connected => Ok(guest),
        None if member.bios_uuid.is_none() => Err(is_being_made()),
        _ => Err(Lack::new(Reason::VMNotSeen, "its VM cannot be seen on a connected host")),
    }
}

fn limit_false_starts(view: &View, member: &Member) -> Result<(), Lack> {
    let earlier = view
        .ledger
        .entries(Kind::FalseStart)
        .filter(|entry| Some(entry.vm) != member.bios_uuid)
        .count();
    if earlier < MOST_FALSE_STARTS || view.policy.released.contains(&member.name()) {
        return Ok(());
    }
    let why = format!(
        "the first control plane machine has been replaced {earlier} times, and none has come up. Look at its console, and at the control plane's address"
    );
    Err(Lack::new(Reason::FalseStarts, why))
}
