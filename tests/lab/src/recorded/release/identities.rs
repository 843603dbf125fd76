//! What differs from one lab to the next, and would not across an upgrade.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use crate::{
    ClusterEnv,
    kubernetes::kind,
    recorded::rewrite::Renames,
    vcenter::{TEMPLATE, VCenter},
};

/// Values by what they are.
pub(super) type Identities = BTreeMap<String, String>;

pub(super) async fn of_vcenter(vcenter: &VCenter) -> Result<Identities> {
    let mut all = Identities::from([
        ("vCenter address".into(), vcenter.address.clone()),
        ("vCenter instance UUID".into(), vcenter.instance_uuid.clone()),
        ("vCenter SHA-1".into(), vcenter.trust.sha1.clone()),
        ("vCenter SHA-256".into(), vcenter.trust.sha256.clone()),
    ]);
    for name in [TEMPLATE, "kubernetes", "DC0_C0_H0", "DC0_C0_H1", "DC0_C0_H2"] {
        let found = vcenter.govc(&["find", "-i", "/", "-name", name]).await?;
        let (_, reference) = found.trim().split_once(':').with_context(|| format!("no {name}"))?;
        all.insert(format!("reference of {name}"), reference.to_owned());
    }
    Ok(all)
}

pub(super) async fn of_installation(env: &ClusterEnv) -> Result<Identities> {
    let mut all = of_vcenter(&env.vcenter).await?;
    let system = env.kube.get(kind::NAMESPACE, "kube-system").await?;
    all.insert("uid of kube-system".into(), system.text("/metadata/uid").to_owned());
    all.insert("namespace".into(), env.kube.namespace.clone());
    Ok(all)
}

pub(super) fn renames(recorded: &Identities, current: &Identities) -> Renames {
    let pair = |(what, old): (&String, &String)| Some((old.clone(), current.get(what)?.clone()));
    recorded.iter().filter_map(pair).collect()
}
