//! Where the API server finds the webhooks. The chart fills in its namespace and its authority.

use serde_json::{Value, json};

use super::guards::Guard;
use crate::{kind::Kind, v1beta2::GROUP};

pub const CONVERSION_PATH: &str = "/convert";

pub(crate) const PROVIDER_LABEL: (&str, &str) =
    ("cluster.x-k8s.io/provider", "infrastructure-vsphere");

/// A write that leaves the spec alone never waits for a webhook, so finalizers and annotations
/// can be changed while every replica is down. A topology's dry run needs its defaults even then.
const CONCERNS_SPEC: &str = "request.operation == 'CREATE' || (has(request.dryRun) && request.dryRun) \
    || has(object.spec) != has(oldObject.spec) || (has(object.spec) && object.spec != oldObject.spec)";

/// The service account's name alone would not do, since any tenant can make one of that name.
pub(super) const IS_RECONCILER: &str = "request.userInfo.username.endsWith(':mooring-reconciler') \
    && authorizer.group('infrastructure.cluster.x-k8s.io').resource('vspherevms').check('patch').allowed()";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hook {
    Mutate,
    Validate,
}

impl Hook {
    pub const ALL: [Self; 2] = [Self::Mutate, Self::Validate];

    pub fn kinds(self) -> impl Iterator<Item = Kind> {
        Kind::ALL.into_iter().filter(move |kind| match kind {
            Kind::ClusterIdentity => false,
            Kind::Cluster | Kind::DeploymentZone => self == Self::Mutate,
            _ => true,
        })
    }

    pub fn path(self, kind: Kind) -> String {
        let verb = if self == Self::Mutate { "mutate" } else { "validate" };
        format!("/{verb}-{}-v1beta2-{}", GROUP.replace('.', "-"), kind.name().to_lowercase())
    }

    /// The webhook configuration, with its file name in `charts/mooring/generated/webhooks`.
    pub fn configuration(self) -> (String, Value) {
        let (title, prefix) = match self {
            Self::Mutate => ("Mutating", "default"),
            Self::Validate => ("Validating", "validation"),
        };
        let webhook = |kind: Kind| {
            let mut conditions =
                vec![json!({"name": "concerns-spec", "expression": CONCERNS_SPEC})];
            if kind == Kind::Vm {
                // A deletion may need a VSphereVM for a VM that exists, and must not need the webhooks.
                let expression =
                    format!("!(has(object.spec) && has(object.spec.biosUUID) && {IS_RECONCILER})");
                conditions.push(json!({"name": "is-not-the-reconciler-watching-a-vm", "expression": expression}));
            }
            json!({
                "name": format!("{prefix}.{}.{GROUP}", kind.name().to_lowercase()),
                "admissionReviewVersions": ["v1"],
                "clientConfig": client_config(&self.path(kind)),
                "failurePolicy": "Fail",
                "matchPolicy": "Equivalent",
                "matchConditions": conditions,
                "sideEffects": "None",
                "rules": [{
                    "apiGroups": [GROUP],
                    "apiVersions": ["v1beta2"],
                    "operations": ["CREATE", "UPDATE"],
                    "resources": [kind.plural()],
                }],
            })
        };
        let guards =
            Guard::ALL.into_iter().filter(|guard| guard.hook() == self).map(Guard::webhook);
        let name = title.to_lowercase();
        let configuration = json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": format!("{title}WebhookConfiguration"),
            "metadata": {
                "name": "mooring",
                "labels": {PROVIDER_LABEL.0: PROVIDER_LABEL.1},
            },
            "webhooks": self.kinds().map(webhook).chain(guards).collect::<Vec<_>>(),
        });
        (format!("{name}.yaml"), configuration)
    }
}

pub(crate) fn client_config(path: &str) -> Value {
    // The port is spelt out so that it replaces any other on a CRD that is adopted.
    let service = json!({"namespace": "mooring-system", "name": "mooring-reconciler", "port": 443, "path": path});
    json!({"service": service})
}
