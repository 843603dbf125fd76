//! What the gateway is asked about a zone, and what its answer means.

use std::time::Duration;

use jiff::Timestamp;
use mooring_api::{
    status::{
        conditions::{FAILURE_DOMAIN_VALIDATED, PLACEMENT_CONSTRAINT_READY},
        reason::Reason,
    },
    stored::{annotations, zone_settings::ZoneSettings},
    v1beta2::{DomainTag, DomainType, VSphereDeploymentZone, VSphereFailureDomain},
};
use mooring_proto::v1::{
    CheckPlacementRequest, CheckPlacementResponse, Problem, TagRequirement,
    check_placement_response::Check as Part, tag_requirement::Bearer,
};

/// Tags and rules are not watched, so a zone that has failed is checked again.
const RETRY: Duration = Duration::from_secs(15);

#[derive(Debug, Clone)]
pub struct Check {
    request: CheckPlacementRequest,
    pub outcome: Result<CheckPlacementResponse, Problem>,
    /// A check that passed stands until the zone or the connection changes.
    pub expires: Option<Timestamp>,
}

impl Check {
    pub fn new(
        request: CheckPlacementRequest,
        outcome: Result<CheckPlacementResponse, Problem>,
        now: Timestamp,
    ) -> Self {
        let passed = outcome.as_ref().is_ok_and(|answer| failure(answer).is_none());
        Self { request, outcome, expires: (!passed).then(|| now + RETRY) }
    }

    pub fn answers(&self, request: &CheckPlacementRequest, now: Timestamp) -> bool {
        self.request == *request && self.expires.is_none_or(|expires| now < expires)
    }
}

pub fn request(
    connection: &str,
    zone: &VSphereDeploymentZone,
    domain: &VSphereFailureDomain,
) -> CheckPlacementRequest {
    let topology = domain.spec.topology.clone();
    let constraint = zone.spec.placement_constraint.clone().unwrap_or_default();
    let hosts = topology.hosts.unwrap_or_default();
    let configured = topology.network_configurations.into_iter().map(|nic| nic.network_name);
    CheckPlacementRequest {
        parent: connection.to_owned(),
        datacenter: topology.datacenter,
        resource_pool: constraint.resource_pool.unwrap_or_default(),
        folder: constraint.folder.unwrap_or_default(),
        region: Some(requirement(&domain.spec.region)),
        zone: Some(requirement(&domain.spec.zone)),
        compute_cluster: topology.compute_cluster.unwrap_or_default(),
        datastore: topology.datastore.unwrap_or_default(),
        networks: topology.networks.into_iter().chain(configured).collect(),
        host_group: hosts.host_group_name,
        vm_group: hosts.vm_group_name,
        storage_policy: ZoneSettings::of(zone).storage_policy.unwrap_or_default(),
        template: String::new(),
    }
}

fn requirement(tag: &DomainTag) -> TagRequirement {
    let bearer = match tag.type_ {
        DomainType::Datacenter => Bearer::Datacenter,
        DomainType::ComputeCluster => Bearer::ComputeCluster,
        DomainType::HostGroup => Bearer::HostGroup,
    };
    TagRequirement {
        category: tag.tag_category.clone(),
        tag: tag.name.clone(),
        bearer: bearer.into(),
    }
}

pub struct Failure {
    pub condition: &'static str,
    pub reason: Reason,
    pub what: String,
}

pub fn failure(answer: &CheckPlacementResponse) -> Option<Failure> {
    let problem = answer.problem.as_ref()?;
    let (constraint, domain) = (PLACEMENT_CONSTRAINT_READY, FAILURE_DOMAIN_VALIDATED);
    let (condition, reason, field) = match answer.failed_check() {
        Part::ResourcePool => {
            (constraint, Reason::ResourcePoolNotFound, "placementConstraint.resourcePool")
        }
        Part::Folder => (constraint, Reason::FolderNotFound, "placementConstraint.folder"),
        Part::PoolOwner => (domain, Reason::ResourcePoolNotFound, "topology.computeCluster"),
        Part::Datacenter => (domain, Reason::ValidationFailed, "topology.datacenter"),
        Part::ComputeCluster => (domain, Reason::ComputeClusterNotFound, "topology.computeCluster"),
        Part::Region => (domain, Reason::RegionMisconfigured, "region"),
        Part::Zone => (domain, Reason::ZoneMisconfigured, "zone"),
        Part::Datastore => (domain, Reason::DatastoreNotFound, "topology.datastore"),
        Part::Networks => (domain, Reason::NetworkNotFound, "topology.networks"),
        Part::HostRule => (domain, Reason::HostsMisconfigured, "topology.hosts"),
        Part::StoragePolicy => {
            let what = format!("The annotation {}: {problem}", annotations::STORAGE_POLICY);
            return Some(Failure { condition: constraint, reason: Reason::ValidationFailed, what });
        }
        Part::Template | Part::Unspecified => (domain, Reason::ValidationFailed, "topology"),
    };
    let whose = if condition == domain { " of the VSphereFailureDomain" } else { "" };
    Some(Failure { condition, reason, what: format!("spec.{field}{whose}: {problem}") })
}
