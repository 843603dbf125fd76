//! `mooring check -f`: every mistake of a manifest, before it is applied.

use anyhow::{Result, anyhow, ensure};
use k8s_openapi::api::core::v1::Secret;
use mooring_api::{
    stored::{policy::Policy, secrets, trust},
    v1beta2::VSphereCluster,
};
use mooring_proto::v1::{Credential, RegisterConnectionRequest, Trust};
use mooring_syntax::same_server;

use super::{
    capacity, login,
    manifest::{Manifest, Plan, Planned},
    report::{Report, Verdict},
};
use crate::gateway::Gateway;

pub async fn run(gateway: &Gateway, manifest: &Manifest, report: &mut Report) -> Result<()> {
    let plan = Plan::of(manifest);
    ensure!(
        plan.clusters.len() + plan.pools.len() + plan.unknown.len() > 0,
        "the manifest has no vSphere cluster or machine to check"
    );
    let mut parts = Parts::default();
    for (title, mistake) in manifest.mistakes() {
        parts.about(&title).add(Verdict::Failed, "manifest", mistake)?;
    }
    for Planned { title, what: (verdict, why), .. } in &plan.unknown {
        parts.about(title).add(*verdict, "manifest", why)?;
    }

    let mut ways = vec![];
    for Planned { title, cluster, what: (own, secret) } in &plan.clusters {
        let part = parts.about(title);
        let registration = secret.as_ref().map(|secret| registration(own, secret)).transpose();
        let registration = registration
            .or_else(|error| part.add(Verdict::Failed, "login", error).map(|()| None))?;
        ways.push((
            cluster,
            &own.spec.server,
            login::find_way(gateway, Some(&own.spec.server), registration, part).await?,
        ));
    }

    let mut demands = vec![];
    for Planned { title, cluster, what: pool } in &plan.pools {
        let (part, server) = (parts.about(title), pool.spec.server.as_deref());
        let fitting = || {
            ways.iter().filter(|(_, own, _)| server.is_none_or(|server| same_server(own, server)))
        };
        let way = match fitting().find(|(name, ..)| *name == cluster).or_else(|| fitting().next()) {
            Some((.., way)) => way.clone(),
            None => login::find_way(gateway, server, None, part).await?,
        };
        match way {
            Some(way) => demands.push(pool.check(&way, part).await?.demand),
            None => part.add(Verdict::Skipped, "placement", "its vCenter cannot be asked")?,
        }
    }
    report.merge(parts.0)?;
    capacity::check(gateway, &demands, report).await
}

/// What was found of each object, held back so that a result that several share is told once.
#[derive(Default)]
struct Parts(Vec<(String, Report)>);

impl Parts {
    fn about(&mut self, title: &str) -> &mut Report {
        let index = self.0.len();
        self.0.push((title.to_owned(), Report::silent()));
        &mut self.0[index].1
    }
}

fn registration(own: &VSphereCluster, secret: &Secret) -> Result<RegisterConnectionRequest> {
    let (username, password) =
        secrets::vcenter_login(secret).map_err(|why| anyhow!("its Secret {why}"))?;
    let trust = trust::Trust::of(own);
    let insecure = trust.names_nothing() && Policy::of(own).skip_certificate_check;
    let trust::Trust { thumbprints, ca_bundle } = trust;
    Ok(RegisterConnectionRequest {
        address: own.spec.server.clone(),
        trust: Some(Trust { thumbprints, ca_bundle, insecure }),
        credential: Some(Credential { username, password }),
    })
}
