//! An identity's password, and the default one, serve clusters that anyone may create. So each is
//! bound to its servers, and a cluster cannot have it sent to one of its own choice.

use std::collections::{BTreeMap, BTreeSet};

use kube::ResourceExt;
use mooring_api::{
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
    },
    stored::annotations,
    v1beta2::{IdentityKind, VSphereCluster},
};
use mooring_proto::v1::{ErrorReason, Problem};
use mooring_syntax::canonical_server;
use serde_json::json;

use super::{
    other_vcenters,
    vcenter_access::{self, COMMAND},
};
use crate::{
    runtime::{
        context::Context,
        scope::Scope,
        watch_filter,
        world::{Binding, World},
    },
    state::{Controller, Key, Objects},
};

const FIELD: &str = "servers";

/// The ConfigMap that lists servers. Reconcilers with different scopes have one each.
pub fn record(scope: &Scope) -> Key {
    let mut name = "mooring-credential-servers".to_owned();
    if !scope.namespace.is_empty() {
        name = format!("{name}.{}", scope.namespace);
    }
    if !scope.watch_filter.is_empty() {
        name = format!("{name}.{:.8}", mooring_proto::sha256_hex(&scope.watch_filter));
    }
    Key::new(&scope.records_namespace, name)
}

fn key_in_record(identity: Option<&str>) -> String {
    identity.map_or("default".to_owned(), |name| format!("identity.{name}"))
}

fn servers_in(list: &str) -> BTreeSet<String> {
    annotations::words(list).map(canonical_server).collect()
}

/// Whether a key adds to a list. With a key for each server, no command undoes another.
fn extends(key: &str, list: &str) -> bool {
    key.strip_prefix(list).is_some_and(|rest| rest.starts_with('.'))
}

pub fn binding(objects: &Objects, scope: &Scope, cluster: &VSphereCluster) -> Option<Binding> {
    let identity = match &cluster.spec.identity_ref {
        Some(own) if own.kind == IdentityKind::Secret => return None,
        named => named.as_ref().map(|identity| identity.name.clone()),
    };
    Some(binding_of(objects, scope, identity))
}

/// The servers that an object's annotations list.
pub fn listed_on(object: &impl kube::Resource) -> BTreeSet<String> {
    let is_list = |key: &str| key == annotations::SERVERS || extends(key, annotations::SERVERS);
    object
        .annotations()
        .iter()
        .filter(|(key, _)| is_list(key))
        .flat_map(|(_, list)| servers_in(list))
        .collect()
}

/// That of an identity, or of the default credentials.
pub fn binding_of(objects: &Objects, scope: &Scope, identity: Option<String>) -> Binding {
    let object = identity.as_ref().and_then(|name| objects.identities.get(&Key::global(name)));
    let own_key = key_in_record(identity.as_deref());
    // The names of identities may hold dots, so only the default's key has additions.
    let is_own = |key: &str| key == own_key || identity.is_none() && extends(key, &own_key);
    let recorded = objects.credential_servers.all().map(|lists| {
        lists.iter().filter(|(key, _)| is_own(key)).flat_map(|(_, list)| servers_in(list)).collect()
    });
    Binding {
        annotated: object.as_deref().map(listed_on).unwrap_or_default(),
        recorded,
        identity,
        record: record(scope),
    }
}

/// Where shared credentials have VMs already. It is recorded once, at the first start, so that a
/// takeover or an upgrade stops no cluster.
pub fn in_use(context: &Context<impl World>) -> BTreeMap<String, String> {
    let mut servers: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for cluster in context.objects.vsphere_clusters.all() {
        let login = vcenter_access::login(&context.objects, &context.settings, &cluster);
        let was_refused = cluster
            .condition(conditions::VCENTER_AVAILABLE)
            .is_some_and(|it| it.has_reason(Reason::ServerNotListed));
        let is_ours = watch_filter::admits(context, Controller::Cluster, &Key::of(&*cluster));
        if let Some(binding) =
            login.binding.filter(|_| login.source.is_ok() && is_ours && !was_refused)
        {
            let mut own = vcenter_access::servers_with_vms(&context.objects, &cluster);
            let others = other_vcenters::zones(&context.objects, &cluster);
            own.retain(|server| {
                others.get(server).is_none_or(|zone| zone.settings.identity.is_none())
            });
            servers.entry(key_in_record(binding.identity.as_deref())).or_default().extend(own);
        }
    }
    servers.retain(|_, servers| !servers.is_empty());
    servers.into_iter().map(|(key, servers)| (key, Vec::from_iter(servers).join(","))).collect()
}

/// Whether the credential may go to the server. `None` until the record has been read.
pub fn check(binding: &Binding, in_file: &[String], server: &str) -> Option<Result<(), Problem>> {
    let server = canonical_server(server);
    let is_listed = binding.annotated.contains(&server)
        || in_file.iter().any(|listed| canonical_server(listed) == server);
    Some(if is_listed || binding.recorded.as_ref()?.contains(&server) {
        Ok(())
    } else {
        Err(refusal(binding, &server))
    })
}

fn addition(list: &str, server: &str) -> String {
    format!("{list}.{:.8}", mooring_proto::sha256_hex(server))
}

/// A tenant chose the server, and an administrator will paste the command.
fn quoted(word: String) -> String {
    shlex::try_quote(&word).unwrap_or_default().into_owned()
}

fn listing(server: &str) -> String {
    quoted(format!("{}={server}", addition(annotations::SERVERS, server)))
}

pub fn own_secret_refusal(cluster: &VSphereCluster, server: &str, zone: &str) -> Problem {
    let Key { namespace, name } = Key::of(cluster);
    let message = format!(
        "The cluster's password is not sent to {server}, the vCenter of the zone {zone}. Give that zone the annotation {}, or list its server if it takes the same password",
        annotations::IDENTITY
    );
    let command = format!(
        "kubectl -n {namespace} annotate --overwrite vspherecluster {name} {}",
        listing(server)
    );
    Problem::new(ErrorReason::LoginFailed, message).with("field", FIELD).with(COMMAND, command)
}

fn refusal(binding: &Binding, server: &str) -> Problem {
    let (whose, command) = match &binding.identity {
        Some(name) => (
            format!("The password of the VSphereClusterIdentity {name}"),
            format!(
                "kubectl annotate --overwrite vsphereclusteridentity {name} {}",
                listing(server)
            ),
        ),
        None => {
            let Key { namespace, name } = &binding.record;
            let patch = json!({"data": {addition(&key_in_record(None), server): server}});
            (
                "The default password".to_owned(),
                format!(
                    "kubectl -n {namespace} patch configmap {name} --type merge -p {}",
                    quoted(patch.to_string())
                ),
            )
        }
    };
    let message = format!(
        "{whose} is not sent to {server}, which is not listed with it. If that is your own vCenter, an administrator can list it"
    );
    Problem::new(ErrorReason::LoginFailed, message).with("field", FIELD).with(COMMAND, command)
}

pub fn is_refusal(problem: &Problem) -> bool {
    problem.reason() == ErrorReason::LoginFailed
        && problem.metadata.get("field").is_some_and(|field| field == FIELD)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_identity(annotated: &str, recorded: Option<&str>) -> Binding {
        Binding {
            identity: Some("shared".into()),
            annotated: servers_in(annotated),
            recorded: recorded.map(servers_in),
            record: Key::new("ns", "record"),
        }
    }

    #[test]
    fn a_server_counts_wherever_and_however_it_is_listed() {
        let binding = of_identity("A.example,\r\n b.example", Some("https://c.example/sdk"));
        for server in ["https://a.example", "b.example:443", "c.example", "d.example"] {
            assert_eq!(check(&binding, &["D.example ".into()], server), Some(Ok(())), "{server}");
        }
        for server in ["a.example:8443", "a.example.test", "a.example/other", ""] {
            assert!(is_refusal(&check(&binding, &[], server).unwrap().unwrap_err()), "{server}");
        }
        assert_eq!(check(&of_identity("", None), &[], "a.example"), None);
    }

    #[test]
    fn a_tenant_s_server_stays_one_word_of_the_command() {
        let refusal =
            check(&of_identity("a", Some("")), &[], "b/';reboot;'$(id)").unwrap().unwrap_err();
        let words = shlex::split(&refusal.metadata[COMMAND]).unwrap();
        let [setting] = &words[5..] else { panic!("{words:?}") };
        let (key, server) = setting.split_once('=').unwrap();
        assert!(extends(key, annotations::SERVERS), "it must replace no list");
        assert_eq!(server, "https://b/';reboot;'$(id)");
    }
}
