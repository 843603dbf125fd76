//! Checks all that one set of like machines names.

use anyhow::Result;
use cluster_api_reconciler::rules::fit;
use mooring_api::v1beta2::CloneSpec;
use mooring_proto::v1::{
    CheckPlacementRequest, CheckPlacementResponse, CheckPrivilegesRequest, MissingPrivilege,
    Placement,
};

use super::{
    capacity::Demand,
    image,
    report::{Report, Verdict},
};
use crate::{
    gateway::{Gateway, answer},
    vm::{Place, Template},
};

/// Machines of one spec, such as those of a MachineDeployment.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Pool {
    pub spec: CloneSpec,
    pub replicas: i64,
    /// How many more there are during a rollout.
    pub surge: i64,
    /// Of Kubernetes.
    pub version: Option<String>,
}

pub struct Checked {
    pub template: Option<Template>,
    pub demand: Demand,
}

impl Pool {
    pub async fn check(&self, gateway: &Gateway, report: &mut Report) -> Result<Checked> {
        let mut checked = Checked { template: None, demand: Demand::of(self, gateway) };
        let place = Place::of(&self.spec);
        let datacenter = place.placement().datacenter;
        let base = CheckPlacementRequest {
            parent: gateway.parent.clone(),
            datacenter: datacenter.clone(),
            ..Default::default()
        };
        let shown = if datacenter.is_empty() { "the only one".to_owned() } else { datacenter };
        if report.note("datacenter", ask(gateway, base.clone()).await, |_| shown)?.is_none() {
            report.add(
                Verdict::Skipped,
                "placement",
                "all else is looked for in the datacenter",
            )?;
            return Ok(checked);
        }
        checked.template = self.check_template(gateway, &place, report).await?;
        let image = checked.template.as_ref().and_then(|template| template.vm.as_ref());
        let networks = place.networks(image);
        self.check_places(gateway, base, &networks, &mut checked.demand, report).await?;
        checked.demand.footprint = fit::footprint(&self.spec, image);
        if let Some(image) = image {
            for mismatch in fit::mismatches(&self.spec, image) {
                report.add(Verdict::Failed, "disks", mismatch)?;
            }
            if let Some(version) = &self.version {
                image::check(gateway, image, version, report).await?;
            }
        }
        let template =
            checked.template.as_ref().map(|_| self.spec.template.clone()).unwrap_or_default();
        check_privileges(gateway, template, place.placement(), networks, report).await?;
        Ok(checked)
    }

    async fn check_template(
        &self,
        gateway: &Gateway,
        place: &Place,
        report: &mut Report,
    ) -> Result<Option<Template>> {
        let name = self.spec.template.as_str();
        if name.is_empty() {
            return report
                .add(Verdict::Skipped, "template", "none is named; pass --template")
                .map(|()| None);
        }
        report.note("template", place.template(gateway, name).await, |template| {
            match &template.vm {
                Some(vm) => format!("{} ({})", vm.display_name, vm.reference),
                None => format!("{name}, an OVF item that its first clone will import"),
            }
        })
    }

    /// The gateway stops at the first thing that is wrong, so each is asked about alone.
    async fn check_places(
        &self,
        gateway: &Gateway,
        base: CheckPlacementRequest,
        networks: &[String],
        demand: &mut Demand,
        report: &mut Report,
    ) -> Result<()> {
        let mut check =
            async |what: &str,
                   value: Option<&String>,
                   set: fn(&mut CheckPlacementRequest, String)| {
                let (mut request, value) = (base.clone(), value.filter(|value| !value.is_empty()));
                set(&mut request, value.cloned().unwrap_or_default());
                let found = ask(gateway, request).await;
                match value {
                    Some(value) => report.note(what, found, |_| value.clone()),
                    None => report
                        .add(Verdict::Skipped, what, "not given, so a clone takes the default")
                        .map(|()| found.ok()),
                }
            };
        let spec = &self.spec;
        check("folder", spec.folder.as_ref(), |it, value| it.folder = value).await?;
        let pool = check("resource pool", spec.resource_pool.as_ref(), |it, value| {
            it.resource_pool = value
        })
        .await?;
        let datastore =
            check("datastore", spec.datastore.as_ref(), |it, value| it.datastore = value).await?;
        for network in networks {
            check("network", Some(network), |it, value| it.networks = vec![value]).await?;
        }
        if let Some(policy) = &spec.storage_policy_name {
            check("storage policy", Some(policy), |it, value| it.storage_policy = value).await?;
        }
        let policy_chooses = spec.datastore.is_none() && spec.storage_policy_name.is_some();
        demand.datastore = datastore.and_then(|found| found.datastore).filter(|_| !policy_chooses);
        demand.resource_pool = pool.and_then(|found| found.resource_pool);
        Ok(())
    }
}

async fn ask(gateway: &Gateway, request: CheckPlacementRequest) -> Result<CheckPlacementResponse> {
    let mut found = answer(gateway.placement().check_placement(request).await)?;
    found.problem.take().map_or(Ok(found), |problem| Err(problem.into()))
}

async fn check_privileges(
    gateway: &Gateway,
    template: String,
    placement: Placement,
    networks: Vec<String>,
    report: &mut Report,
) -> Result<()> {
    let request = CheckPrivilegesRequest {
        parent: gateway.parent.clone(),
        template,
        placement: Some(placement),
        networks,
    };
    let found = match answer(gateway.placement().check_privileges(request).await) {
        Ok(found) => found,
        Err(error) => return report.add(Verdict::Failed, "privileges", error),
    };
    if found.missing.is_empty() {
        let names: Vec<_> = found.checked.iter().map(|object| &*object.name).collect();
        report.add(Verdict::Ok, "privileges", format!("on {}", names.join(", ")))?;
    }
    found.missing.into_iter().try_for_each(|missing| {
        let MissingPrivilege { privilege, object, needed_for, essential } = missing;
        let detail = format!(
            "{privilege} is missing on {}, for {needed_for}",
            object.unwrap_or_default().name
        );
        report.add(if essential { Verdict::Failed } else { Verdict::Warning }, "privilege", detail)
    })
}
