//! Which credentials a cluster uses, and where they may be sent.

use std::collections::BTreeSet;

use mooring_api::{
    stored::{annotations, trust::Trust, vm_record::VmRecord},
    v1beta2::{IdentityKind, VSphereCluster, VSphereClusterIdentity, VSphereVM},
};
use mooring_proto::v1::{ErrorReason, Problem};
use mooring_syntax::same_server;

use super::zones;
use crate::{
    runtime::{
        context::Context,
        metadata::selects,
        settings::Settings,
        world::{Access, ConnectionOverride, CredentialSource, Login, World},
    },
    state::{Key, Objects},
};

pub fn login(objects: &Objects, settings: &Settings, cluster: &VSphereCluster) -> Login {
    let source = match &cluster.spec.identity_ref {
        None => Ok(CredentialSource::Default),
        Some(secret) if secret.kind == IdentityKind::Secret => {
            Ok(CredentialSource::Secret(Key::beside(cluster, &secret.name)))
        }
        // A broken reference never falls back on the default credentials.
        Some(named) => (objects.identities.get(&Key::global(&named.name)))
            .ok_or_else(|| "does not exist".to_owned())
            .and_then(|identity| {
                admission(objects, &identity, cluster)?;
                let secret =
                    Key::new(&settings.scope.identity_namespace, &identity.spec.secret_name);
                Ok(CredentialSource::Secret(secret))
            })
            .map_err(|why| {
                format!("The VSphereClusterIdentity {} of spec.identityRef {why}", named.name)
            }),
    };
    Login {
        server: cluster.spec.server.clone(),
        zone_servers: zone_servers(objects, cluster),
        trust: Trust::of(cluster),
        must_verify: settings.require_certificate_check,
        source,
    }
}

fn zone_servers(objects: &Objects, cluster: &VSphereCluster) -> BTreeSet<String> {
    let zones = zones::selected(objects, cluster).unwrap_or_default();
    zones.iter().filter_map(|zone| zone.spec.server.clone()).collect()
}

/// An error continues the sentence "The identity ...".
pub fn admission(
    objects: &Objects,
    identity: &VSphereClusterIdentity,
    cluster: &VSphereCluster,
) -> Result<(), String> {
    let name = Key::of(cluster).namespace;
    let allowed = identity.spec.allowed_namespaces.as_ref();
    let selector = &allowed.ok_or("has no spec.allowedNamespaces, so nobody may use it")?.selector;
    let admitted = match (selector, objects.namespaces.get(&Key::global(&name))) {
        (None, _) => Ok(true),
        (Some(selector), Some(namespace)) => selects(selector, &*namespace),
        (Some(_), None) => Ok(false),
    };
    match admitted {
        Ok(true) => Ok(()),
        Ok(false) => Err(format!("does not select the namespace {name} in spec.allowedNamespaces")),
        Err(why) => Err(format!("has a spec.allowedNamespaces.selector that is wrong: {why}")),
    }
}

/// The access, unless it leads to another vCenter than the cluster's VMs are in.
pub fn pinned(access: Access, cluster: &VSphereCluster) -> Access {
    match (&access, annotations::get(cluster, annotations::VCENTER)) {
        (Access::Ready(session), Some(recorded))
            if !recorded.eq_ignore_ascii_case(&session.vcenter) =>
        {
            let message = format!(
                "spec.server now leads to vCenter {}, but this cluster's VMs are in {recorded}. If they were moved on purpose, set the annotation {} to the new id",
                session.vcenter,
                annotations::VCENTER
            );
            Access::Failing(Problem::new(ErrorReason::VcenterMismatch, message))
        }
        _ => access,
    }
}

/// The way to a cluster's own vCenter.
pub fn access(context: &Context<impl World>, cluster: &VSphereCluster) -> Access {
    pinned(context.world.access(&Key::of(cluster), &ConnectionOverride::default()), cluster)
}

/// The way to a VM's vCenter. Whoever may write a machine, a cluster's credentials go only to its
/// own server, or to that of a zone which it selects.
pub fn access_to(
    context: &Context<impl World>,
    cluster: &VSphereCluster,
    vm: &VSphereVM,
) -> Access {
    let (key, spec) = (Key::of(cluster), &vm.spec.vm);
    let mut overrides = ConnectionOverride { server: None, thumbprint: spec.thumbprint.clone() };
    if let Some(own) = spec.server.as_ref().filter(|own| !same_server(own, &cluster.spec.server)) {
        let mut servers = zone_servers(&context.objects, cluster).into_iter();
        overrides.server = servers.find(|server| same_server(server, own));
        if overrides.server.is_some() {
            return context.world.access(&key, &overrides);
        }
        // Once its vCenter is recorded, that tells more than a name that may have been changed.
        if !VmRecord::of(vm).is_ok_and(|record| record.vcenter.is_some()) {
            let message = format!(
                "spec.server is {own:?}, but the cluster's credentials are for {:?} and the zones that its failureDomainSelector selects",
                cluster.spec.server
            );
            return Access::Failing(Problem::new(ErrorReason::InvalidArgument, message));
        }
    }
    pinned(context.world.access(&key, &overrides), cluster)
}
