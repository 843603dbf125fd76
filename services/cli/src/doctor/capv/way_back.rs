//! What CAPV would get wrong if it were started now.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Secret;
use kube::{ResourceExt, api::ListParams};
use mooring_api::{
    external::{
        capi,
        ipam::{self, IPAddressClaim},
    },
    finalizers, naming,
    status::{reason::Reason, wait::Wait},
    stored::{
        annotations,
        ledger::Ledger,
        secrets,
        trust::Trust,
        vm_record::{Stage, VmRecord},
    },
    v1beta2::{VSphereCluster, VSphereVM},
};
use mooring_proto::v1::{
    absent::Evidence, lookup_virtual_machine_response::Answer, virtual_machine::PowerState,
};

use super::other_thumbprint;
use crate::{
    doctor::{
        finding::{Finding, Source},
        observe::{Observation, evidence},
    },
    kubernetes::{Family, Group, Management, title},
};

/// The objects that matter only to a return.
#[derive(Default)]
pub struct Holdings {
    pub secret: Option<Secret>,
    pub claims: Vec<IPAddressClaim>,
}

impl Holdings {
    /// Adds what cannot be read to `blind_spots`.
    pub async fn read(
        group: &Group<'_>,
        management: &Management,
        blind_spots: &mut Vec<String>,
    ) -> Self {
        let of_cluster =
            ListParams::default().labels(&format!("{}={}", capi::CLUSTER_NAME_LABEL, group.name));
        let (secret, claims) = tokio::join!(
            group.credentials(management),
            management.list(Some(&group.namespace), of_cluster)
        );
        let mut miss = |what, error| blind_spots.push(format!("{what}: {error:#}"));
        Self {
            secret: secret.map_err(|error| miss("Credentials", error)).unwrap_or_default(),
            claims: claims.map_err(|error| miss("Address claims", error)).unwrap_or_default(),
        }
    }
}

pub fn findings(group: &Group, seen: &Observation, holdings: &Holdings) -> Vec<Finding> {
    let mut findings = stranded_claims(group, &holdings.claims);
    if let Some(own) = group.vsphere_cluster {
        findings.extend(certificate(group, own));
        findings.extend(holdings.secret.iter().flat_map(credentials));
        findings.extend(Ledger::of(own).owed_nodes().map(|entry| {
            let what = format!("CAPV will not delete the Node of {}, if it remains", entry.name);
            Finding::note(&title(own), Reason::NodeOwed, what)
        }));
    }
    for family in &group.families {
        let obstacles = obstacles(group, family, seen.vm_of(family)).into_iter();
        findings.extend(obstacles.map(|(reason, what)| obstacle(&family.title(), reason, what)));
    }
    findings
}

fn obstacle(subject: &str, reason: Reason, what: impl Into<String>) -> Finding {
    Finding::new(subject, Source::Doctor, reason, Wait::on(what))
}

fn obstacles(group: &Group, family: &Family, vm: Option<&Answer>) -> Vec<(Reason, &'static str)> {
    let stage =
        family.vm().and_then(|vm| VmRecord::of(vm).ok().filter(|r| r.instance_uuid.is_some()));
    let stage = stage.map(|record| record.stage);
    let outlives_object = |vm: &&VSphereVM| {
        annotations::has(*vm, annotations::STAND_IN)
            || capi::is_deleting(*vm) && !family.is_deleting()
    };
    let is_abandoned = family.machine.is_some_and(annotations::abandons_vm)
        || family.vsphere_machine.is_some_and(annotations::abandons_vm)
        || family.vm().is_some_and(annotations::abandons_vm);
    let is_off = matches!(vm, Some(Answer::Present(present))
        if present.vm.as_ref().is_some_and(|vm| vm.power_state() == PowerState::Off));
    let is_in_doubt = match vm {
        Some(Answer::Ambiguous(_)) => true,
        Some(answer) if matches!(evidence(answer), Some(Evidence::Missing(_))) => {
            family.is_deleting() && stage >= Some(Stage::Cloned)
        }
        _ => false,
    };
    let is_zoned = family.machine.is_some_and(|machine| machine.spec.failure_domain.is_some());
    let is_paused = family.vm().is_some_and(|vm| capi::is_paused(vm, None));
    let checks = [
        (
            stage == Some(Stage::Attempted),
            Reason::CloneUnfinished,
            "CAPV does not know the instance UUID of its clone, and would clone again or adopt any VM of that name. Let Mooring finish it",
        ),
        (
            family.vms.iter().any(outlives_object),
            Reason::GhostMachine,
            "A VSphereVM only holds its VM for it. CAPV would destroy the VM undrained, or never remove that finalizer. Delete the Machine, or restore its objects",
        ),
        (
            is_abandoned,
            Reason::VMAbandoned,
            "CAPV ignores abandon-vm, and would destroy the VM. Let Mooring finish the deletion",
        ),
        (
            is_off && stage == Some(Stage::Provisioned) && !family.is_deleting() && !is_paused,
            Reason::PoweredOff,
            "CAPV would power its VM on. Do that yourself, or pause the VSphereVM",
        ),
        (
            !has_name_capv_expects(family),
            Reason::NameDiffers,
            "CAPV would not arrive at the name that its VSphereVM has. Replace the Machine",
        ),
        (
            is_in_doubt,
            Reason::VMUncertain,
            "CAPV would take any VM with its BIOS UUID for its own, and would end a deletion if it found none. Let Mooring settle it",
        ),
        (
            group.other_server(family).is_some() && !is_zoned,
            Reason::OtherServer,
            "CAPV would look for its VM at the VSphereVM's server, which is not the cluster's. Replace the Machine",
        ),
    ];
    checks.into_iter().filter_map(|(holds, reason, what)| holds.then_some((reason, what))).collect()
}

/// CAPV works the name out on every reconcile, and would make a second VSphereVM under another.
fn has_name_capv_expects(family: &Family) -> bool {
    let (Some(machine), Some(own), Some(vm)) =
        (family.machine, family.vsphere_machine, family.vm())
    else {
        return true;
    };
    annotations::has(vm, annotations::STAND_IN)
        || naming::vm_name_under_capv(&own.spec, &machine.name_any()) == vm.metadata.name
}

/// CAPV releases only the claims that a VSphereVM's spec names.
fn stranded_claims(group: &Group, claims: &[IPAddressClaim]) -> Vec<Finding> {
    let mut named = BTreeSet::new();
    for vm in group.families.iter().flat_map(|family| &family.vms) {
        for (index, device) in vm.spec.vm.network.devices.iter().enumerate() {
            let pools = 0..device.addresses_from_pools.len();
            named.extend(pools.map(|pool| ipam::claim_name(&vm.name_any(), index, pool)));
        }
    }
    let is_stranded = |claim: &&IPAddressClaim| {
        claim.finalizers().iter().any(|finalizer| finalizer == finalizers::ADDRESS_CLAIM)
            && !named.contains(&claim.name_any())
    };
    let what = "No VSphereVM's spec names it, so CAPV would never remove its finalizer. Let Mooring release it with its VM";
    claims
        .iter()
        .filter(is_stranded)
        .map(|claim| obstacle(&title(claim), Reason::ClaimHeld, what))
        .collect()
}

fn certificate(group: &Group, own: &VSphereCluster) -> Vec<Finding> {
    let (subject, mut findings) = (title(own), vec![]);
    match own.spec.thumbprint.as_deref() {
        None if !Trust::of(own).names_nothing() => findings.push(obstacle(
            &subject,
            Reason::CertificateNotVerified,
            "CAPV reads neither the CA bundle nor the list of pins, and would accept any certificate. Set spec.thumbprint",
        )),
        Some(pin) if !is_spelt_for_capv(pin) => findings.push(obstacle(
            &subject,
            Reason::ThumbprintSpelling,
            "CAPV needs spec.thumbprint in upper case, in pairs joined by colons",
        )),
        _ => {}
    }
    let machines = group.families.iter().filter_map(|family| family.vsphere_machine);
    findings.extend(machines.filter(|machine| other_thumbprint(group, machine).is_some()).map(
        |machine| {
            let what = "CAPV would go by this object's own thumbprint, which is not the cluster's";
            Finding::note(&title(machine), Reason::ThumbprintsDiffer, what)
        },
    ));
    findings
}

fn is_spelt_for_capv(thumbprint: &str) -> bool {
    let is_pair = |pair: &str| {
        pair.len() == 2 && pair.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'A'..=b'F'))
    };
    thumbprint.split(':').all(is_pair)
}

fn credentials(secret: &Secret) -> Vec<Finding> {
    let (subject, mut findings) = (title(secret), vec![]);
    let owners = secret.owner_references().iter();
    if owners.filter(|owner| owner.kind == "VSphereCluster").count() > 1 {
        let what = "CAPV lets only one cluster use a Secret. Give each its own";
        findings.push(obstacle(&subject, Reason::SecretShared, what));
    }
    let is_stored_as = |key: &str, value: &str| {
        secret
            .data
            .as_ref()
            .and_then(|data| data.get(key))
            .is_some_and(|raw| raw.0 == value.as_bytes())
    };
    if let Ok((username, password)) = secrets::vcenter_login(secret)
        && !(is_stored_as("username", &username) && is_stored_as("password", &password))
    {
        let what =
            "CAPV would send the line end or space around its username or password. Remove that";
        findings.push(obstacle(&subject, Reason::SecretUntrimmed, what));
    }
    findings
}
