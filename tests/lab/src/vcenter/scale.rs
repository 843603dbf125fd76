//! Shortcuts into the simulator, for inventories too large to clone.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::{VCenter, Vm};

impl VCenter {
    /// Copies a running VM under these names, each with its own UUIDs, MAC and address.
    /// The copies have no guest, and are returned without their extraConfig.
    pub async fn replicate(&self, model: &Vm, names: &[String]) -> Result<Vec<Vm>> {
        self.control.post("/replicas", &json!({"model": model.reference, "names": names})).await
    }

    /// The same, as other people's VMs with the devices and guest networks of real ones.
    pub async fn add_strangers(&self, model: &Vm, names: &[String]) -> Result<Vec<Vm>> {
        let order = json!({"model": model.reference, "names": names, "strangers": true});
        self.control.post("/replicas", &order).await
    }

    /// Has so many of the strangers' guests change their networks each second, for a time.
    pub async fn start_churn(&self, per_second: usize, time: Duration) -> Result<()> {
        self.control
            .post("/churn", &json!({"perSecond": per_second, "seconds": time.as_secs()}))
            .await
    }

    /// Has a lenient vCenter compress its replies, as a strict one does.
    pub async fn compress(&self) -> Result<()> {
        self.control.post("/compression", &()).await
    }

    /// Starts to destroy a VM, with no power-off to give it away.
    pub async fn destroy_running(&self, vm: &Vm) -> Result<()> {
        self.control.post("/destructions", &vm.reference).await
    }
}
