//! The management cluster: reaching it, and reading and annotating its objects.

mod access;
mod commands;
mod fleet;
mod rollouts;

use std::{
    collections::BTreeMap,
    fmt::{self, Debug},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use k8s_openapi::{
    NamespaceResourceScope,
    api::core::v1::{ConfigMap, Namespace},
};
use kube::{
    Api, Client, Config, Resource, ResourceExt,
    api::{ApiResource, DynamicObject, ListParams, Patch, PatchParams},
    config::Kubeconfig,
};
use mooring_api::{
    kubeconfig,
    stored::keeper,
    v1beta1,
    v1beta2::{GROUP, VSphereCluster, VSphereMachine, VSphereVM},
};
use serde::de::DeserializeOwned;
use serde_json::json;

pub use access::connection_to;
pub use fleet::{Family, Fleet, Group};
pub use rollouts::MachineOwner;

pub const CALL_TIMEOUT: Duration = Duration::from_secs(30);
const PAGE_SIZE: u32 = 500;

/// A namespaced kind.
pub trait Object:
    Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + DeserializeOwned + Debug
{
}

impl<K> Object for K where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>
        + Clone
        + DeserializeOwned
        + Debug
{
}

#[derive(clap::Args)]
pub struct KubeFlags {
    /// The namespace. That of the kubeconfig's context if left out.
    #[arg(short, long, global = true, value_name = "NAME")]
    namespace: Option<String>,

    /// The management cluster's kubeconfig. As for kubectl if left out.
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context to use.
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
}

pub struct Management {
    pub client: Client,
    pub namespace: String,
    pub address: String,
}

impl KubeFlags {
    /// The namespace, if one was given.
    pub fn chosen_namespace(&self) -> Option<&str> {
        self.namespace.as_deref().map(str::trim).filter(|name| !name.is_empty())
    }

    pub async fn connect(&self) -> Result<Management> {
        let unusable =
            "no usable kubeconfig for the management cluster; set --kubeconfig or KUBECONFIG";
        let config = self.config().await.context(unusable)?;
        let namespace = self.chosen_namespace().unwrap_or(&config.default_namespace).to_owned();
        let address = config.cluster_url.to_string();
        Ok(Management { client: config.try_into().context(unusable)?, namespace, address })
    }

    async fn config(&self) -> Result<Config> {
        let file = match (&self.kubeconfig, &self.context) {
            (Some(path), _) => Kubeconfig::read_from(path),
            (None, None) => match Kubeconfig::read() {
                Err(error) => return Config::incluster().map_err(|_| unreadable(&error)),
                file => file,
            },
            (None, Some(_)) => Kubeconfig::read(),
        };
        Ok(kubeconfig::load(file.map_err(|error| unreadable(&error))?, self.context.clone())
            .await?)
    }
}

/// A parser's message may quote the file, and with it a key.
fn unreadable(error: &kube::config::KubeconfigError) -> anyhow::Error {
    match error {
        kube::config::KubeconfigError::ReadConfig(..) => anyhow!("{error}"),
        _ => anyhow!("the file is not a kubeconfig"),
    }
}

/// For a list, it means that the kind is not served in that version.
#[derive(Debug)]
struct NotFound(String);

impl fmt::Display for NotFound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.trim())
    }
}

/// Runs a call with a deadline, and reduces a failure to its cause.
pub async fn within<T>(limit: Duration, call: impl Future<Output = kube::Result<T>>) -> Result<T> {
    match tokio::time::timeout(limit, call).await {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(kube::Error::Api(status))) if status.code == 404 => {
            Err(anyhow::Error::msg(NotFound(status.message)))
        }
        Ok(Err(kube::Error::Api(status))) => Err(anyhow!("{}", status.message.trim())),
        Ok(Err(error)) => Err(anyhow!("{}", anyhow::Error::from(error).root_cause())),
        Err(_) => Err(anyhow!("no answer within {}", humantime::format_duration(limit))),
    }
}

async fn list_all<K: Clone + DeserializeOwned + Debug>(
    api: &Api<K>,
    params: ListParams,
    limit: Duration,
) -> Result<Vec<K>> {
    let (mut all, mut params) = (Vec::new(), params.limit(PAGE_SIZE));
    loop {
        let page = within(limit, api.list(&params)).await?;
        all.extend(page.items);
        match page.metadata.continue_.filter(|token| !token.is_empty()) {
            Some(token) => params = params.continue_token(&token),
            None => return Ok(all),
        }
    }
}

/// `Kind/name`, as kubectl takes it.
pub fn title<K: Object>(object: &K) -> String {
    format!("{}/{}", K::kind(&()), object.name_any())
}

/// A machine's name, with or without the kind that [`title`] and kubectl put before it.
pub fn plain_name(typed: &str) -> &str {
    const KINDS: [&str; 4] = ["Machine", "Node", "VSphereMachine", "VSphereVM"];
    let is_a_kind = |kind: &str| {
        let kind = kind.split('.').next().unwrap_or_default().trim_end_matches(['s', 'S']);
        KINDS.iter().any(|known| known.eq_ignore_ascii_case(kind))
    };
    typed
        .trim()
        .split_once('/')
        .filter(|(kind, _)| is_a_kind(kind))
        .map_or(typed.trim(), |(_, name)| name)
}

/// The namespace and the name in `NAMESPACE/NAME`, `Kind/NAME` or `NAME`. No namespace has a capital or a dot.
pub fn qualified_name(typed: &str) -> (Option<&str>, &str) {
    match typed.trim().split_once('/') {
        Some((kind, name)) if kind.contains(|c: char| c.is_uppercase() || c == '.') => (None, name),
        Some((namespace, name)) => (Some(namespace), name),
        None => (None, typed.trim()),
    }
}

impl Management {
    fn api<K: Object>(&self, namespace: Option<&str>) -> Api<K> {
        match namespace {
            Some(namespace) => Api::namespaced(self.client.clone(), namespace),
            None => Api::all(self.client.clone()),
        }
    }

    pub async fn has_none_of_ours(&self) -> Result<bool> {
        let all = ListParams::default;
        Ok(self.list::<VSphereCluster>(None, all()).await?.is_empty()
            && self.list::<VSphereMachine>(None, all()).await?.is_empty()
            && self.list::<VSphereVM>(None, all()).await?.is_empty())
    }

    /// With no namespace, lists them all.
    pub async fn list<K: Object>(
        &self,
        namespace: Option<&str>,
        params: ListParams,
    ) -> Result<Vec<K>> {
        let listed = match list_all(&self.api(namespace), params.clone(), CALL_TIMEOUT).await {
            Err(error) if error.is::<NotFound>() && K::group(&()) == GROUP => {
                self.list_v1beta1(namespace, params).await
            }
            Err(error) if error.is::<NotFound>() && K::group(&()).ends_with("cluster.x-k8s.io") => {
                Err(anyhow!("v1beta2 is not served; Mooring needs Cluster API 1.11 or later"))
            }
            listed => listed,
        };
        listed.with_context(|| format!("cannot list {} at {}", K::plural(&()), self.address))
    }

    /// Objects with every field, where a type of ours would keep only some.
    pub async fn list_whole(
        &self,
        kind: &ApiResource,
        namespace: Option<&str>,
    ) -> Result<Vec<DynamicObject>> {
        let api = match namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, kind),
            None => Api::all_with(self.client.clone(), kind),
        };
        match list_all(&api, ListParams::default(), CALL_TIMEOUT).await {
            Err(error) if error.is::<NotFound>() => Ok(vec![]),
            listed => listed.with_context(|| format!("cannot list {}", kind.plural)),
        }
    }

    /// An empty list if there is none of that name.
    pub async fn list_named<K: Object>(
        &self,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Vec<K>> {
        self.list(namespace, ListParams::default().fields(&format!("metadata.name={name}"))).await
    }

    /// CAPV serves nothing newer up to 1.15.
    async fn list_v1beta1<K: Object>(
        &self,
        namespace: Option<&str>,
        params: ListParams,
    ) -> Result<Vec<K>> {
        let older = ApiResource {
            version: "v1beta1".into(),
            api_version: v1beta1::API_VERSION.into(),
            ..ApiResource::erase::<K>(&())
        };
        let api: Api<DynamicObject> = match namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, &older),
            None => Api::all_with(self.client.clone(), &older),
        };
        let convert = |object| {
            let converted = v1beta1::convert(json!(object), &K::api_version(&()));
            Ok(serde_json::from_value(converted.map_err(anyhow::Error::msg)?)?)
        };
        list_all(&api, params, CALL_TIMEOUT).await?.into_iter().map(convert).collect()
    }

    pub async fn get<K: Object>(&self, namespace: &str, name: &str) -> Result<K> {
        let read = within(CALL_TIMEOUT, self.api(Some(namespace)).get(name)).await;
        read.with_context(|| format!("cannot read the {} {name}", K::kind(&())))
    }

    /// Deletes one record, once the other is in its place.
    pub async fn replace_record(&self, old: &ConfigMap, new: &ConfigMap) -> Result<()> {
        let api = self.api::<ConfigMap>(old.namespace().as_deref());
        let calls = async {
            api.patch(&new.name_any(), &PatchParams::apply("mooring").force(), &Patch::Apply(new))
                .await?;
            api.delete(&old.name_any(), &Default::default()).await.map(drop)
        };
        match within(CALL_TIMEOUT, calls).await {
            Err(error) if !error.is::<NotFound>() => {
                Err(error.context(format!("cannot replace {}", title(old))))
            }
            _ => Ok(()),
        }
    }

    pub async fn remove_annotation<K: Object>(&self, object: &K, key: &str) -> Result<()> {
        let patch = Patch::Merge(json!({"metadata": {"annotations": {key: null}}}));
        let (api, name, params) = (
            self.api::<K>(object.namespace().as_deref()),
            object.name_any(),
            PatchParams::default(),
        );
        let patched = within(CALL_TIMEOUT, api.patch(&name, &params, &patch)).await;
        patched.map(drop).with_context(|| format!("cannot annotate {}", title(object)))
    }

    /// What tells this management cluster from any other, in a VM's keeper label.
    pub async fn uid(&self) -> Result<String> {
        let namespaces = Api::<Namespace>::all(self.client.clone());
        let read = within(CALL_TIMEOUT, namespaces.get(keeper::SYSTEM_NAMESPACE)).await;
        let namespace = read
            .with_context(|| format!("cannot read the namespace {}", keeper::SYSTEM_NAMESPACE))?;
        Ok(namespace.uid().unwrap_or_default())
    }

    /// Whether the namespace is known not to exist. Not everyone may read namespaces.
    pub async fn lacks_namespace(&self, name: &str) -> bool {
        let namespaces = Api::<Namespace>::all(self.client.clone());
        within(CALL_TIMEOUT, namespaces.get(name)).await.is_err_and(|error| error.is::<NotFound>())
    }

    /// Sets annotations on this very object, never on a namesake made since it was read.
    pub async fn annotate<K: Object>(
        &self,
        object: &K,
        annotations: &[(&str, &str)],
        guard: Guard,
    ) -> Result<Annotated> {
        let annotations: BTreeMap<_, _> = annotations.iter().copied().collect();
        let mut metadata = json!({"uid": object.uid(), "annotations": annotations});
        if guard == Guard::Unchanged {
            metadata["resourceVersion"] = object.resource_version().into();
        }
        let (api, patch) = (
            self.api::<K>(object.namespace().as_deref()),
            Patch::Merge(json!({"metadata": metadata})),
        );
        let call = async {
            match api.patch(&object.name_any(), &PatchParams::default(), &patch).await {
                Err(kube::Error::Api(status)) if status.code == 404 => Ok(Annotated::Gone),
                Err(kube::Error::Api(status))
                    if status.code == 409 && guard == Guard::Unchanged =>
                {
                    Ok(Annotated::Changed)
                }
                patched => patched.map(|_| Annotated::Done),
            }
        };
        within(CALL_TIMEOUT, call)
            .await
            .with_context(|| format!("cannot annotate {}", title(object)))
    }
}

/// What must still be true of an object for it to be annotated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guard {
    SameObject,
    /// For a value that was made from the old one.
    Unchanged,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Annotated {
    Done,
    Gone,
    Changed,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namespace_is_never_taken_for_a_kind_nor_a_cluster_for_a_machine() {
        assert_eq!(qualified_name("clusters/prod"), (Some("clusters"), "prod"));
        assert_eq!(qualified_name(" VSphereCluster/prod\n"), (None, "prod"));
        assert_eq!(plain_name("machine.cluster.x-k8s.io/web-1"), "web-1");
        assert_eq!(plain_name("Cluster/web-1"), "Cluster/web-1");
    }
}
