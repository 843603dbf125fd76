//! Shortcuts into the simulator, for inventories too large to clone.

use anyhow::Result;
use serde_json::json;

use super::{VCenter, Vm};

impl VCenter {
    /// Copies a running VM under these names, each with its own UUIDs, MAC and address.
    /// The copies have no guest, and are returned without their extraConfig.
    pub async fn replicate(&self, model: &Vm, names: &[String]) -> Result<Vec<Vm>> {
        self.control.post("/replicas", &json!({"model": model.reference, "names": names})).await
    }

    /// Starts to destroy a VM, with no power-off to give it away.
    pub async fn destroy_running(&self, vm: &Vm) -> Result<()> {
        self.control.post("/destructions", &vm.reference).await
    }
}
