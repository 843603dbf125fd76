//! Which credentials a cluster uses, and where they may be sent.

use std::collections::BTreeSet;

use mooring_api::{
    status::{
        conditions::{self, HasConditions},
        wait::Wait,
    },
    stored::{
        annotations,
        policy::Policy,
        trust::{FirstCertificates, Trust},
        vm_record::{Stage, VmRecord},
    },
    v1beta2::{ConditionStatus, IdentityKind, VSphereCluster, VSphereClusterIdentity, VSphereVM},
};
use mooring_proto::v1::{ErrorReason, Problem};
use mooring_syntax::{canonical_server, same_server};

use super::{shared_credentials, zones};
use crate::{
    runtime::{
        context::Context,
        metadata::selects,
        settings::Settings,
        world::{Access, ConnectionOverride, CredentialSource, Fallback, Login, World},
    },
    state::{IndexKey, Key, Objects},
};

/// The key, in a problem's metadata, of the command that mends it.
pub const COMMAND: &str = "command";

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
        fallback: fallback(settings, cluster),
        source,
        binding: shared_credentials::binding(objects, &settings.scope, cluster),
    }
}

fn fallback(settings: &Settings, cluster: &VSphereCluster) -> Fallback {
    if settings.require_certificate_check {
        Fallback::Verify(FirstCertificates::default())
    } else if Policy::of(cluster).skip_certificate_check {
        Fallback::Skip
    } else {
        Fallback::Verify(FirstCertificates::of(cluster).unwrap_or_default())
    }
}

/// The servers, of those that the cluster may use, on which a clone has been attempted for it.
pub fn servers_with_vms(objects: &Objects, cluster: &VSphereCluster) -> BTreeSet<String> {
    let zones: Vec<_> =
        zone_servers(objects, cluster).iter().map(|it| canonical_server(it)).collect();
    let vms = objects.cluster_key_of(cluster).map(|key| objects.vms.find(&IndexKey::Cluster(key)));
    let attempted = vms
        .iter()
        .flatten()
        .filter(|vm| !VmRecord::of(vm).is_ok_and(|it| it.stage == Stage::NotAttempted));
    // A VM keeps the name that its vCenter had. Only a login since then shows that the cluster's is no new server.
    let own = canonical_server(&cluster.spec.server);
    let has_logged_in = cluster.condition(conditions::VCENTER_AVAILABLE).is_some_and(|it| {
        it.status == ConditionStatus::True && it.observed_generation == cluster.metadata.generation
    });
    let mut servers = BTreeSet::new();
    for named in attempted.map(|vm| vm.spec.vm.server.as_deref().map(canonical_server)) {
        if has_logged_in || named.as_ref().is_none_or(|named| *named == own) {
            servers.insert(own.clone());
        }
        servers.extend(named.filter(|named| zones.contains(named)));
    }
    servers
}

/// A wait for a login that fails, with the command that mends it if there is one.
pub fn wait_for(what: impl Into<String>, problem: &Problem) -> Wait {
    let wait = Wait::on(what);
    match problem.metadata.get(COMMAND) {
        Some(command) => wait.command(command),
        None => wait,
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
