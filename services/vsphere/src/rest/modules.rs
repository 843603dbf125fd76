//! Cluster modules. One that does not exist is the fault [`crate::Fault::REST_NOT_FOUND`].

use reqwest::Method;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;

use super::{Endpoint, RestSession};
use crate::Error;

const MODULES: Endpoint = Endpoint::only_rest("vcenter/cluster/modules");
const MEMBERS: Endpoint = Endpoint::only_rest("vcenter/cluster/modules/vm/*/members");

#[derive(Debug, Clone, Deserialize)]
pub struct Module {
    #[serde(rename = "module")]
    pub id: String,
    /// The id of its compute cluster.
    pub cluster: String,
}

impl RestSession {
    /// Returns the new module's id.
    pub async fn create_module(&self, cluster: &str) -> Result<String, Error> {
        let request = self.post(MODULES, None, None, json!({"spec": {"cluster": cluster}}));
        self.call("Modules.create", request).await
    }

    pub async fn modules(&self) -> Result<Vec<Module>, Error> {
        #[derive(Deserialize)]
        struct List {
            summaries: Option<Vec<Module>>,
        }
        let list: List = self.call("Modules.list", self.get(MODULES, None)).await?;
        Ok(list.summaries.unwrap_or_default())
    }

    pub async fn delete_module(&self, id: &str) -> Result<(), Error> {
        self.call::<IgnoredAny>(
            "Modules.delete",
            self.prepare(Method::DELETE, MODULES, Some(id), None),
        )
        .await
        .map(drop)
    }

    /// The ids of its VMs.
    pub async fn module_members(&self, id: &str) -> Result<Vec<String>, Error> {
        #[derive(Deserialize)]
        struct Members {
            vms: Option<Vec<String>>,
        }
        let request = self.get(MEMBERS, Some(id));
        Ok(self.call::<Members>("Modules.list_members", request).await?.vms.unwrap_or_default())
    }

    /// Returns whether vCenter added it.
    pub async fn add_module_member(&self, id: &str, vm: &str) -> Result<bool, Error> {
        #[derive(Deserialize)]
        struct Outcome {
            success: bool,
        }
        let body = json!({"vms": [vm]});
        let request = self.post(MEMBERS, Some(id), Some("add"), body);
        Ok(self.call::<Outcome>("Modules.add_members", request).await?.success)
    }
}
