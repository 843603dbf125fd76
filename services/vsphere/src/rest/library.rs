//! Content Libraries.

use std::time::Duration;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{Call, Endpoint, RestSession, sentences};
use crate::{Error, Fault, ObjectRef};

const LIBRARY: Endpoint = Endpoint::new("content/library", "com/vmware/content/library");
const ITEM: Endpoint = Endpoint::new("content/library/item", "com/vmware/content/library/item");
const SUBSCRIBED_ITEM: Endpoint =
    Endpoint::new("content/library/subscribed-item", "com/vmware/content/library/subscribed-item");
const VM_TEMPLATE: Endpoint =
    Endpoint::new("vcenter/vm-template/library-items", "vcenter/vm-template/library-items");
const OVF: Endpoint =
    Endpoint::new("vcenter/ovf/library-item", "com/vmware/vcenter/ovf/library-item");
/// The call lasts for as long as the copy does.
const DEPLOY_TIMEOUT: Duration = Duration::from_secs(2 * 3600);

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct LibraryItemInfo {
    pub id: String,
    /// Such as `ovf`, `vm-template` or `iso`.
    #[serde(rename = "type", default)]
    pub kind: String,
    /// False while a subscribed library has not fetched its files.
    #[serde(default)]
    pub cached: bool,
    #[serde(default)]
    pub content_version: String,
}

/// Where an OVF item is to become a VM, which is left off.
pub struct Deployment {
    pub name: String,
    pub annotation: String,
    /// Becomes the [`crate::TaskInfo::activation_id`] of its task.
    pub activation_id: String,
    pub folder: ObjectRef,
    pub pool: ObjectRef,
    pub datastore: ObjectRef,
    /// For all of its adapters. With none, vCenter chooses.
    pub network: Option<ObjectRef>,
}

impl RestSession {
    /// The ids of the libraries with this name, in any letter case.
    pub async fn find_libraries(&self, name: &str) -> Result<Vec<String>, Error> {
        self.find("Library.find", LIBRARY, json!({"name": name})).await
    }

    pub async fn find_library_items(
        &self,
        library: &str,
        name: &str,
    ) -> Result<Vec<String>, Error> {
        self.find("Item.find", ITEM, json!({"library_id": library, "name": name})).await
    }

    async fn find(
        &self,
        name: &str,
        endpoint: Endpoint,
        spec: Value,
    ) -> Result<Vec<String>, Error> {
        self.call(name, self.post(endpoint, None, Some("find"), self.dialect.spec(spec))).await
    }

    pub async fn library_item(&self, id: &str) -> Result<LibraryItemInfo, Error> {
        self.call("Item.get", self.get(ITEM, Some(id))).await
    }

    /// Has a subscribed library start to fetch an item's files.
    pub async fn fetch_library_item(&self, id: &str) -> Result<(), Error> {
        let request =
            self.post(SUBSCRIBED_ITEM, Some(id), Some("sync"), json!({"force_sync_content": true}));
        self.call::<IgnoredAny>("SubscribedItem.sync", request).await.map(drop)
    }

    /// The template in the inventory that holds the latest version of a `vm-template` item.
    pub async fn backing_template(&self, item: &str) -> Result<Option<ObjectRef>, Error> {
        let info: Value = self.call("LibraryItems.get", self.get(VM_TEMPLATE, Some(item))).await?;
        // The Automation API may add the vCenter's id to a reference.
        let id = info["vm_template"].as_str().and_then(|id| id.split(':').next());
        Ok(id.filter(|id| !id.is_empty()).map(ObjectRef::vm))
    }

    /// Returns the VM, or the vApp, once all of it has been copied.
    pub async fn deploy(&self, item: &str, to: &Deployment) -> Result<ObjectRef, Error> {
        let target = json!({"resource_pool_id": to.pool.id, "folder_id": to.folder.id});
        let mut spec = json!({
            "name": to.name,
            "annotation": to.annotation,
            "accept_all_EULA": true,
            "default_datastore_id": to.datastore.id,
            "storage_provisioning": "thin",
        });
        if let Some(network) = &to.network {
            let request = self.post(OVF, Some(item), Some("filter"), json!({"target": target}));
            let summary: Value = self.call("LibraryItem.filter", request).await?;
            let names =
                summary["networks"].as_array().into_iter().flatten().filter_map(Value::as_str);
            spec["network_mappings"] =
                self.dialect.map(names.map(|name| (name, network.id.as_str())));
        }
        let call = self.post(
            OVF,
            Some(item),
            Some("deploy"),
            json!({"target": target, "deployment_spec": spec}),
        );
        let request =
            call.request.timeout(DEPLOY_TIMEOUT).header("vapi-ctx-actid", &to.activation_id);
        let result: Value = self.call("LibraryItem.deploy", Call { request, ..call }).await?;

        let made = &result["resource_id"];
        match (result["succeeded"].as_bool(), made["type"].as_str().zip(made["id"].as_str())) {
            (Some(true), Some((kind, id))) => {
                Ok(ObjectRef::new(kind, id.split(':').next().unwrap_or(id)))
            }
            (Some(false), _) => Err(Fault::plain("DeploymentFailed", self.causes(&result)).into()),
            _ => Err(Error::lacking("outcome")),
        }
    }

    /// Each kind of error keeps its words in another place.
    fn causes(&self, result: &Value) -> String {
        let errors = result["error"]["errors"].as_array().into_iter().flatten();
        let messages = errors.flat_map(|error| {
            let issues =
                error["issues"].as_array().into_iter().flatten().map(|issue| &issue["message"]);
            error["error"]["messages"]
                .as_array()
                .into_iter()
                .flatten()
                .chain([&error["message"]])
                .chain(issues)
        });
        sentences(&messages.cloned().collect(), &self.client.secrets)
    }
}
