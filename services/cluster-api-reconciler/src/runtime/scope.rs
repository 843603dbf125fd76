//! Which objects this process is responsible for.

use clap::Args;
use kube::{Resource, ResourceExt};
use mooring_api::{external::capi, stored::annotations};

const SERVICE_ACCOUNT_NAMESPACE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Scope")]
pub struct Scope {
    /// Reconcile only the objects in this namespace. Empty means all namespaces.
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true)]
    #[arg(value_parser = namespace)]
    pub namespace: String,

    /// Reconcile only the clusters, zones and identities whose label cluster.x-k8s.io/watch-filter
    /// has this value. Empty means all.
    #[arg(long, value_name = "VALUE", default_value = "", hide_default_value = true)]
    #[arg(value_parser = label_value)]
    pub watch_filter: String,

    /// Where the Secrets of VSphereClusterIdentities are. The default is the pod's own namespace,
    /// or outside a pod capv-system.
    #[arg(long, value_name = "NAME", env = "POD_NAMESPACE", value_parser = namespace)]
    #[arg(default_value_t = own_namespace("capv-system"), hide_default_value = true)]
    pub identity_namespace: String,

    /// Where to record the VMs, disks and addresses that deletions leave behind. The default is the
    /// pod's own namespace, or outside a pod `default`.
    #[arg(long, value_name = "NAME", env = "POD_NAMESPACE", value_parser = namespace)]
    #[arg(default_value_t = own_namespace("default"), hide_default_value = true)]
    pub records_namespace: String,
}

impl Scope {
    /// Whether the filter lets through an object with this label, if it has one.
    pub fn admits(&self, label: Option<&str>) -> bool {
        self.watch_filter.is_empty() || label == Some(&self.watch_filter)
    }

    /// Whether a zone or an identity is ours to write. Of several reconcilers with a namespace
    /// each, it falls to the first whose clusters use it, so that they do not undo each other.
    pub fn keeps(&self, object: &impl Resource, is_used: bool) -> bool {
        self.namespace.is_empty()
            || match annotations::get(object, annotations::KEPT_FROM) {
                Some(keeper) => keeper == self.namespace,
                None => is_used || capi::is_deleting(object),
            }
    }

    /// Records what [`Self::keeps`] has found.
    pub fn mark(&self, object: &mut impl Resource) {
        match self.namespace.as_str() {
            "" => drop(
                object
                    .meta_mut()
                    .annotations
                    .as_mut()
                    .map(|all| all.remove(annotations::KEPT_FROM)),
            ),
            own => annotations::set(object, annotations::KEPT_FROM, own),
        }
    }
}

pub fn filter_label(object: &impl Resource) -> Option<String> {
    object.labels().get(capi::WATCH_FILTER_LABEL).cloned()
}

fn own_namespace(outside_a_pod: &str) -> String {
    std::fs::read_to_string(SERVICE_ACCOUNT_NAMESPACE).unwrap_or_else(|_| outside_a_pod.into())
}

pub fn namespace(text: &str) -> Result<String, String> {
    let name = text.trim();
    let legal = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if name.len() <= 63 && name.chars().all(legal) {
        Ok(name.to_owned())
    } else {
        Err("a namespace has up to 63 lower-case letters, digits and dashes".into())
    }
}

pub fn label_value(text: &str) -> Result<String, String> {
    let value = text.trim();
    let legal = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if value.len() <= 63 && value.chars().all(legal) {
        Ok(value.to_owned())
    } else {
        Err("use up to 63 letters, digits, dots, dashes and underscores".into())
    }
}
