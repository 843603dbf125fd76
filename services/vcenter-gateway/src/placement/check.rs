//! `CheckPlacement`: the first thing that is wrong with a set of places.

use std::sync::Arc;

use mooring_proto::v1::{
    CheckPlacementRequest, CheckPlacementResponse, ErrorReason, Problem, TagRequirement,
    check_placement_response::Check, tag_requirement::Bearer,
};
use mooring_vsphere::{ClusterConfig, ObjectRef};

use super::{no_such_group, read_config, tags::first_without_tag};
use crate::{
    connection::{Connection, RestLogin},
    inventory::{Inventory, Place},
    locator::Locators,
    lookup::inaccessible,
    operation::find_policy,
    problem::{invalid, mismatch},
    request::check_length,
};

/// Why the checks ended early.
enum Stop {
    Failed(Check, Problem),
    /// vCenter could not be asked, which says nothing about the placement.
    Trouble(Problem),
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Trouble(problem)
    }
}

fn failing(check: Check) -> impl Fn(Problem) -> Stop {
    move |problem| Stop::Failed(check, problem)
}

/// What the inventory alone can tell.
struct ResolvedPlacement {
    datacenter: Place,
    cluster: Option<Place>,
    /// The checks that come after those of the tags.
    later: Result<(), Stop>,
}

pub async fn check(
    connection: &Arc<Connection>,
    request: &CheckPlacementRequest,
) -> Result<CheckPlacementResponse, Problem> {
    validate(request)?;
    let mut response = CheckPlacementResponse::default();
    match run(connection, request, &mut response.warnings).await {
        Ok(()) => connection
            .with_inventory(None, |inventory, _| Ok(describe(inventory, request, response.clone())))
            .await
            .map(|described| response = described)?,
        Err(Stop::Trouble(problem)) => return Err(problem),
        Err(Stop::Failed(check, problem)) => {
            (response.failed_check, response.problem) = (check.into(), Some(problem));
        }
    }
    Ok(response)
}

/// Adds what the locators lead to, or that the template is wrong.
fn describe(
    inventory: &Inventory,
    request: &CheckPlacementRequest,
    response: CheckPlacementResponse,
) -> CheckPlacementResponse {
    let locators = Locators::new(inventory, "datacenter", &request.datacenter);
    let template = (!request.template.is_empty()).then(|| {
        let found = locators.vm("template", &request.template)?;
        inaccessible(found).map_or_else(|| Ok(inventory.render(found)), Err)
    });
    match template.transpose() {
        Err(problem) => CheckPlacementResponse {
            failed_check: Check::Template.into(),
            problem: Some(problem),
            ..response
        },
        Ok(template) => CheckPlacementResponse {
            template,
            datastore: locators
                .datastore("", &request.datastore)
                .ok()
                .map(|place| inventory.resource(place)),
            resource_pool: locators
                .pool("", &request.resource_pool)
                .ok()
                .map(|place| inventory.resource(place)),
            ..response
        },
    }
}

fn tag_checks(
    request: &CheckPlacementRequest,
) -> impl Iterator<Item = (Check, &'static str, &TagRequirement)> {
    [(Check::Region, "region", &request.region), (Check::Zone, "zone", &request.zone)]
        .into_iter()
        .filter_map(|(check, field, wanted)| Some((check, field, wanted.as_ref()?)))
}

fn validate(request: &CheckPlacementRequest) -> Result<(), Problem> {
    check_length("networks", &request.networks)?;
    let require = |field: &str, value: &str, by: &str| match value {
        "" => Err(invalid(field, format!("is required by {by}"))),
        _ => Ok(()),
    };
    for (_, field, wanted) in tag_checks(request) {
        require(&format!("{field}.category"), &wanted.category, field)?;
        require(&format!("{field}.tag"), &wanted.tag, field)?;
        match wanted.bearer() {
            Bearer::Unspecified => return Err(invalid(&format!("{field}.bearer"), "is required")),
            Bearer::Datacenter => {}
            Bearer::ComputeCluster => require("compute_cluster", &request.compute_cluster, field)?,
            Bearer::HostGroup => require("host_group", &request.host_group, field)?,
        }
    }
    if !request.vm_group.is_empty() {
        require("host_group", &request.host_group, "vm_group")?;
    }
    if !request.host_group.is_empty() {
        require("compute_cluster", &request.compute_cluster, "host_group")?;
    }
    Ok(())
}

async fn run(
    connection: &Arc<Connection>,
    request: &CheckPlacementRequest,
    warnings: &mut Vec<String>,
) -> Result<(), Stop> {
    let (located, live) = connection
        .with_inventory(None, |inventory, live| Ok((locate(inventory, request), live.clone())))
        .await?;
    let ResolvedPlacement { datacenter, cluster, later } = located?;
    let groups = match cluster.as_ref().filter(|_| !request.host_group.is_empty()) {
        Some(cluster) => read_config(&live, &cluster.reference()).await?,
        None => ClusterConfig::default(),
    };
    let cluster_name = cluster.as_ref().map_or("", |cluster| &cluster.name);

    let mut login: Option<Arc<RestLogin>> = None;
    for (check, field, wanted) in tag_checks(request) {
        let bearers = match wanted.bearer() {
            Bearer::HostGroup => {
                hosts(&groups, &request.host_group, cluster_name).map_err(failing(check))?
            }
            Bearer::ComputeCluster => cluster.iter().map(Place::reference).collect(),
            Bearer::Datacenter | Bearer::Unspecified => vec![datacenter.reference()],
        };
        let rest = match &login {
            Some(held) => held,
            None => login.insert(connection.rest().await?),
        };
        let untagged = first_without_tag(rest, wanted, &bearers).await;
        if let Some(object) = untagged.map_err(|error| connection.problem(&error))? {
            let name = connection.state().inventory.name_of(&object.id).to_owned();
            let message = format!(
                "{name:?} has no tag {:?} of the category {:?} that the vCenter account can see",
                wanted.tag, wanted.category
            );
            let problem = mismatch(field, &wanted.tag, message).with("object", object.to_string());
            return Err(Stop::Failed(check, problem));
        }
    }
    later?;
    check_rule(&groups, request, cluster_name, warnings).map_err(failing(Check::HostRule))?;
    match find_policy(&live, "storage_policy", request.storage_policy.trim()).await {
        Err(problem)
            if matches!(
                problem.reason(),
                ErrorReason::StoragePolicyNotFound | ErrorReason::PlacementMismatch
            ) =>
        {
            Err(Stop::Failed(Check::StoragePolicy, problem))
        }
        found => Ok(found.map(drop)?),
    }
}

fn locate(
    inventory: &Inventory,
    request: &CheckPlacementRequest,
) -> Result<ResolvedPlacement, Stop> {
    fn given(locator: &str) -> Option<&str> {
        Some(locator).filter(|locator| !locator.is_empty())
    }
    let locators = Locators::new(inventory, "datacenter", &request.datacenter);
    let datacenter = locators.datacenter().map_err(failing(Check::Datacenter))?;
    let pool = given(&request.resource_pool).map(|pool| locators.pool("resource_pool", pool));
    let pool = pool.transpose().map_err(failing(Check::ResourcePool))?;
    let folder = given(&request.folder).map(|folder| locators.folder("folder", folder));
    folder.transpose().map_err(failing(Check::Folder))?;
    let cluster = given(&request.compute_cluster)
        .map(|cluster| locators.compute_cluster("compute_cluster", cluster));
    let cluster = cluster.transpose().map_err(failing(Check::ComputeCluster))?;

    let later = || {
        if let Some((pool, cluster)) = pool.zip(cluster) {
            let owner =
                inventory.compute_resource_of(&pool.id).map_err(failing(Check::PoolOwner))?;
            if owner.id != cluster.id {
                let message = format!(
                    "the resource pool {:?} belongs to {:?}, not to the compute cluster {:?}",
                    request.resource_pool, owner.name, cluster.name
                );
                let problem = mismatch("resource_pool", &request.resource_pool, message);
                return Err(Stop::Failed(Check::PoolOwner, problem));
            }
        }
        let datastore = given(&request.datastore).map(|name| locators.datastore("datastore", name));
        datastore.transpose().map_err(failing(Check::Datastore))?;
        for (index, network) in request.networks.iter().enumerate() {
            let field = format!("networks[{index}]");
            locators.network(&field, network).map_err(failing(Check::Networks))?;
        }
        Ok(())
    };
    Ok(ResolvedPlacement {
        datacenter: datacenter.clone(),
        cluster: cluster.cloned(),
        later: later(),
    })
}

fn hosts(groups: &ClusterConfig, name: &str, cluster: &str) -> Result<Vec<ObjectRef>, Problem> {
    let group =
        groups.host_group(name).ok_or_else(|| no_such_group("host_group", name, cluster))?;
    let hosts: Vec<_> = group.members().collect();
    if hosts.is_empty() {
        return Err(mismatch("host_group", name, format!("the host group {name:?} has no host")));
    }
    Ok(hosts)
}

fn check_rule(
    groups: &ClusterConfig,
    request: &CheckPlacementRequest,
    cluster: &str,
    warnings: &mut Vec<String>,
) -> Result<(), Problem> {
    let CheckPlacementRequest { vm_group, host_group, .. } = request;
    if !host_group.is_empty() && groups.host_group(host_group).is_none() {
        return Err(no_such_group("host_group", host_group, cluster));
    } else if vm_group.is_empty() {
        return Ok(());
    }
    groups.vm_group(vm_group).ok_or_else(|| no_such_group("vm_group", vm_group, cluster))?;
    let purpose = format!("keeps the VM group {vm_group:?} on the host group {host_group:?}");
    let enabled = groups.affinity(vm_group, host_group).ok_or_else(|| {
        let message = format!("the compute cluster {cluster:?} has no rule that {purpose}");
        Problem::new(ErrorReason::PlacementMismatch, message).with("field", "vm_group")
    })?;
    warnings.extend((!enabled).then(|| format!("The rule that {purpose} is disabled.")));
    Ok(())
}
