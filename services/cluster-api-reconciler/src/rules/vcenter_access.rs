//! Which credentials a cluster uses, and where they may be sent.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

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

use super::{other_vcenters, shared_credentials};
use crate::{
    runtime::{
        context::Context,
        metadata::selects,
        settings::Settings,
        world::{
            Access, ConnectionOverride, CredentialSource, Fallback, Login, Logins, Session, World,
        },
    },
    state::{IndexKey, Key, Objects},
};

/// The key, in a problem's metadata, of the command that mends it.
pub const COMMAND: &str = "command";

pub fn logins(objects: &Objects, settings: &Settings, cluster: &VSphereCluster) -> Logins {
    let own = login(objects, settings, cluster);
    Logins { others: other_vcenters::logins(objects, settings, cluster, &own), own }
}

pub fn login(objects: &Objects, settings: &Settings, cluster: &VSphereCluster) -> Login {
    let source = match &cluster.spec.identity_ref {
        None => Ok(CredentialSource::Default),
        Some(secret) if secret.kind == IdentityKind::Secret => {
            Ok(CredentialSource::Secret(Key::beside(cluster, &secret.name)))
        }
        // A broken reference never falls back on the default credentials.
        Some(named) => secret_of(objects, settings, &named.name, cluster).map_err(|why| {
            Problem::new(
                ErrorReason::LoginFailed,
                format!("The VSphereClusterIdentity {} of spec.identityRef {why}", named.name),
            )
        }),
    };
    Login {
        server: cluster.spec.server.clone(),
        zone: None,
        trust: Trust::of(cluster),
        fallback: fallback(settings, cluster),
        source,
        binding: shared_credentials::binding(objects, &settings.scope, cluster),
    }
}

/// An error continues the sentence "The identity ...".
pub(super) fn secret_of(
    objects: &Objects,
    settings: &Settings,
    identity: &str,
    cluster: &VSphereCluster,
) -> Result<CredentialSource, String> {
    let identity = admitted(objects, identity, cluster)?;
    Ok(CredentialSource::Secret(Key::new(
        &settings.scope.identity_namespace,
        &identity.spec.secret_name,
    )))
}

pub fn admitted(
    objects: &Objects,
    identity: &str,
    cluster: &VSphereCluster,
) -> Result<Arc<VSphereClusterIdentity>, String> {
    let identity = objects.identities.get(&Key::global(identity)).ok_or("does not exist")?;
    admission(objects, &identity, cluster).map(|()| identity)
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

/// The servers, of those that the cluster may use, on which a clone has been attempted with its own login.
pub fn servers_with_vms(objects: &Objects, cluster: &VSphereCluster) -> BTreeSet<String> {
    let zones = other_vcenters::zones(objects, cluster);
    let vms = objects.cluster_key_of(cluster).map(|key| objects.vms.find(&IndexKey::Cluster(key)));
    let attempted = vms.iter().flatten().filter(|vm| {
        !VmRecord::of(vm).is_ok_and(|it| it.stage == Stage::NotAttempted || it.zone_identity)
    });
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
        servers.extend(named.filter(|named| zones.contains_key(named)));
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

/// The way to a VM's vCenter. Whoever may write a machine, that is the cluster's own or a zone's.
pub fn access_to(
    context: &Context<impl World>,
    cluster: &VSphereCluster,
    vm: &VSphereVM,
) -> Access {
    let (key, spec) = (Key::of(cluster), &vm.spec.vm);
    let mut overrides = ConnectionOverride { server: None, thumbprint: spec.thumbprint.clone() };
    if let Some(own) = spec.server.as_ref().filter(|own| !same_server(own, &cluster.spec.server)) {
        overrides.server = other_vcenters::server_of(&context.objects, cluster, vm);
        if overrides.server.is_some() {
            return context.world.access(&key, &overrides);
        }
        // Once its vCenter is recorded, that tells more than a name that may have been changed.
        let Some(recorded) = VmRecord::of(vm).ok().and_then(|record| record.vcenter) else {
            let message = format!(
                "spec.server is {own:?}, but the cluster may use only {:?} and the servers of the zones that its failureDomainSelector selects",
                cluster.spec.server
            );
            return Access::Failing(Problem::new(ErrorReason::InvalidArgument, message));
        };
        let leads_there = |access: &Access| matches!(access, Access::Ready(session) if session.vcenter.eq_ignore_ascii_case(&recorded));
        if let Some(renamed) = other_accesses(context, cluster).into_values().find(leads_there) {
            return renamed;
        }
    }
    pinned(context.world.access(&key, &overrides), cluster)
}

/// The way to each other vCenter that the cluster has VMs on, or is offered a zone of.
pub fn other_accesses(
    context: &Context<impl World>,
    cluster: &VSphereCluster,
) -> BTreeMap<String, Access> {
    let in_use = other_vcenters::in_use(&context.objects, cluster).into_iter();
    let accesses = in_use.map(|(server, thumbprint)| {
        let overrides = ConnectionOverride { server: Some(server.clone()), thumbprint };
        (server, context.world.access(&Key::of(cluster), &overrides))
    });
    accesses.collect()
}

/// A session with each of the cluster's vCenters, its own first, or `None` for one that is away.
pub fn sessions(context: &Context<impl World>, cluster: &VSphereCluster) -> Vec<Option<Session>> {
    let all = [access(context, cluster)]
        .into_iter()
        .chain(other_accesses(context, cluster).into_values());
    all.map(|access| if let Access::Ready(session) = access { Some(session) } else { None })
        .collect()
}
