//! The fields of Cluster API's address management that Mooring reads and writes.

use kube::CustomResource;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::v1beta2::PoolRef;

#[skip_serializing_none]
#[derive(CustomResource, Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[kube(group = "ipam.cluster.x-k8s.io", version = "v1beta2", kind = "IPAddressClaim")]
#[kube(namespaced, schema = "disabled", derive = "PartialEq", derive = "Default")]
#[kube(status = "IPAddressClaimStatus")]
#[serde(default, rename_all = "camelCase")]
pub struct IPAddressClaimSpec {
    pub cluster_name: Option<String>,
    pub pool_ref: PoolRef,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IPAddressClaimStatus {
    pub address_ref: Named,
    pub conditions: Vec<ClaimCondition>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClaimCondition {
    #[serde(rename = "type")]
    pub type_: String,
    pub status: String,
    pub reason: String,
    pub message: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Named {
    pub name: String,
}

#[derive(CustomResource, Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[kube(group = "ipam.cluster.x-k8s.io", version = "v1beta2", kind = "IPAddress")]
#[kube(plural = "ipaddresses", namespaced, schema = "disabled")]
#[kube(derive = "PartialEq", derive = "Default")]
#[serde(default, rename_all = "camelCase")]
pub struct IPAddressSpec {
    pub claim_ref: Named,
    pub address: String,
    pub prefix: i32,
    pub gateway: String,
}

impl IPAddressClaim {
    /// The name of its IPAddress, once it is bound.
    pub fn address_name(&self) -> Option<&str> {
        Some(self.status.as_ref()?.address_ref.name.as_str()).filter(|name| !name.is_empty())
    }

    /// Why its pool has given it nothing, if the pool says.
    pub fn refusal(&self) -> Option<&str> {
        let mut conditions = self.status.iter().flat_map(|status| &status.conditions);
        let ready = conditions.find(|ready| ready.type_ == "Ready" && ready.status == "False")?;
        Some(if ready.message.is_empty() { &ready.reason } else { &ready.message })
    }
}

/// CAPV's name for the claim on a pool of one of a VSphereVM's devices.
pub fn claim_name(vm: &str, device: usize, pool: usize) -> String {
    format!("{vm}-{device}-{pool}")
}

/// The VSphereVM that a claim is named for. Unlike an owner reference, this survives any restore.
pub fn claimant(claim: &str) -> Option<&str> {
    let mut parts = claim.rsplitn(3, '-');
    let indexed = parts.by_ref().take(2).all(|index| index.parse::<u16>().is_ok());
    parts.next().filter(|_| indexed)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn other_claims_have_no_claimant() {
        for name in ["vip", "web-0", "web-a-0", "web-0-a", "0-0"] {
            assert_eq!(claimant(name), None, "{name}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_claim_leads_back_to_its_vm(vm in "[a0-9-]{1,9}", device in 0..128usize, pool in 0..128usize) {
            let name = claim_name(&vm, device, pool);
            prop_assert_eq!(claimant(&name), Some(vm.as_str()));
        }
    }
}
