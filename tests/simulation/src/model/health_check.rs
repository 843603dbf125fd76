//! A MachineHealthCheck, which either has the MachineSet replace or asks for our remediation.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::{Resource, ResourceExt};
use mooring_api::{
    external::capi::{self, Machine, MachineHealthCheck, UnhealthyCondition},
    stored::annotations,
    v1beta2::VSphereRemediation,
};

use super::{
    Model,
    cluster_api::{set_condition, truth},
    manifests::{WORKER_LABEL, metadata},
};
use crate::{
    event_queue::{MINUTE, Millis, millis},
    journal::note,
};

const UNREADY_NODE_TIMEOUT: Millis = 2 * MINUTE;
const NODE_STARTUP_TIMEOUT: Millis = 9 * MINUTE;

#[derive(Debug, Clone, Copy)]
pub struct HealthCheck {
    /// `triggerIf.unhealthyLessThanOrEqualTo`.
    pub most_unhealthy: Option<usize>,
    /// Whether it makes VSphereRemediations. Only then does it select the control plane too.
    pub remediates: bool,
}

impl HealthCheck {
    pub fn selector(self) -> Option<BTreeMap<String, String>> {
        (!self.remediates).then(|| [(WORKER_LABEL.into(), String::new())].into())
    }
}

impl Model {
    pub fn create_health_check(&mut self, site: usize, check: HealthCheck) {
        self.sites[site].health_check = Some(check);
        let name = self.sites[site].name.clone();
        let mut object =
            MachineHealthCheck { metadata: metadata(&name, &name), ..Default::default() };
        object.spec.cluster_name = name;
        object.spec.selector.match_labels = check.selector();
        object.spec.remediation.template_ref = check.remediates.then(Default::default);
        object.spec.checks.unhealthy_node_conditions =
            vec![UnhealthyCondition { type_: "Ready".into(), status: "False".into() }];
        object.spec.remediation.trigger_if.unhealthy_less_than_or_equal_to =
            check.most_unhealthy.map(|most| IntOrString::Int(most as i32));
        self.create(object);
    }

    pub(super) fn run_health_check(&mut self, site: usize) {
        let is_blind = self.sites[site].initialized && !self.cluster_api_reaches(site);
        let is_off = self.api.health_checks.get(&self.sites[site].name).is_none_or(|it| {
            capi::is_paused(&*it, None) || self.sites[site].unchecked_since.is_some()
        });
        let Some(check) = self.sites[site]
            .health_check
            .filter(|_| !is_blind && !is_off && self.api.deleted_crd.is_none())
        else {
            return;
        };
        let mut machines = self.api.machines.of_cluster(&self.sites[site].name);
        machines.retain(|machine| check.remediates || !machine.is_control_plane());
        let unhealthy = machines
            .iter()
            .filter(|m| m.status.node_ref.is_none() || self.is_sick(site, m))
            .count();
        let triggers = check.most_unhealthy.is_none_or(|most| unhealthy <= most);
        for machine in machines.iter().filter(|machine| !capi::is_deleting(&***machine)) {
            let (name, sick, now) = (machine.name_any(), self.is_sick(site, machine), self.now());
            let type_ = Machine::HEALTH_CHECK_SUCCEEDED;
            if (sick || machine.condition(type_).is_some())
                && !machine.condition_is(type_, truth(!sick))
            {
                self.edit(&name, |m: &mut Machine| {
                    set_condition(&mut m.status.conditions, type_, !sick, now)
                });
            }
            let requested = self.api.remediations.has(&name);
            if !sick && requested {
                note!(self, "health check: {name} is healthy again");

                self.erase::<VSphereRemediation>(&name);
            } else if sick && triggers && !check.remediates {
                note!(self, "health check: has Machine {name} deleted");
                self.journal.count("health check replaced");
                self.delete_machine(&name);
            } else if sick && triggers && requested {
                // Cluster API stops at the first request that stands.
                return;
            } else if sick && triggers {
                note!(self, "health check: asks for the remediation of {name}");
                self.witness.remediation_asked.insert(name.clone());
                let metadata = metadata(&name, &self.sites[site].name);
                let mut request = VSphereRemediation { metadata, ..Default::default() };
                request.owner_references_mut().extend(machine.owner_ref(&()));
                self.create(request);
            }
        }
    }

    fn is_sick(&self, site: usize, machine: &Machine) -> bool {
        let is_down = |name: &str| {
            self.sites[site].nodes.iter().find(|node| node.name == name).is_none_or(|node| {
                node.lacks_cni
                    || node
                        .silent_since
                        .is_some_and(|since| since + UNREADY_NODE_TIMEOUT <= self.now())
            })
        };
        let created = machine.creation_timestamp().map_or(0, |time| millis(time.0));
        let may_join = self.sites[site].initialized || machine.is_control_plane();
        let is_late = may_join
            && machine.status.node_ref.is_none()
            && created + NODE_STARTUP_TIMEOUT <= self.now();
        is_late
            || annotations::has(machine, capi::REMEDIATE_MACHINE)
            || machine.status.node_ref.as_ref().is_some_and(|node| is_down(&node.name))
    }
}
