//! A stand-in for an IPAM provider, with one pool of addresses.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::{
    Kube, Object,
    kind::{IP_ADDRESS, IP_ADDRESS_CLAIM},
};

/// Binds its namespace's claims on the pool, until it is dropped.
pub struct AddressPool(JoinHandle<()>);

impl AddressPool {
    const GATEWAY: &str = "198.51.100.1";

    pub fn start(kube: &Kube) -> Self {
        let kube = kube.clone();
        Self(tokio::spawn(async move {
            loop {
                // A claim can go at any moment, so a failed round is just repeated.
                let _ = bind_claims(&kube).await;
                tokio::time::sleep(Duration::from_millis(300)).await;
            }
        }))
    }

    /// An entry of `addressesFromPools`.
    pub fn reference() -> Value {
        json!({"apiGroup": "ipam.mooring.test", "kind": "LabPool", "name": "lab"})
    }
}

impl Drop for AddressPool {
    fn drop(&mut self) {
        self.0.abort();
    }
}

async fn bind_claims(kube: &Kube) -> Result<()> {
    let is_waiting = |claim: &&Object| {
        claim["spec"]["poolRef"] == AddressPool::reference()
            && claim.text("/status/addressRef/name").is_empty()
            && !claim.is_deleting()
    };
    for claim in kube.list(IP_ADDRESS_CLAIM).await?.iter().filter(is_waiting) {
        if is_paused(kube, claim).await {
            continue;
        }
        // After a move, the address is there and only the claim's status is lost.
        let given = kube.list(IP_ADDRESS).await?;
        if !given.iter().any(|address| address.name() == claim.name()) {
            kube.create(&next_address(claim, &given)?).await?;
        }
        let bound = json!({"status": {"addressRef": {"name": claim.name()}}});
        kube.patch(IP_ADDRESS_CLAIM, &format!("{}/status", claim.name()), bound).await?;
    }
    Ok(())
}

/// In a move, a claim can arrive before its Cluster.
async fn is_paused(kube: &Kube, claim: &Object) -> bool {
    let cluster = kube.get(super::kind::CLUSTER, claim.text("/spec/clusterName")).await;
    cluster.map_or(true, |cluster| cluster["spec"]["paused"] == true)
}

fn next_address(claim: &Object, given: &[Object]) -> Result<Value> {
    let mut all = (10..255).map(|host| format!("198.51.100.{host}"));
    let free = all.find(|it| !given.iter().any(|address| address.text("/spec/address") == it));
    let owner = json!({
        "apiVersion": IP_ADDRESS_CLAIM.api_version,
        "kind": IP_ADDRESS_CLAIM.name,
        "name": claim.name(),
        "uid": claim["metadata"]["uid"],
    });
    Ok(json!({
        "apiVersion": IP_ADDRESS.api_version,
        "kind": IP_ADDRESS.name,
        "metadata": {"name": claim.name(), "ownerReferences": [owner]},
        "spec": {
            "claimRef": {"name": claim.name()},
            "poolRef": AddressPool::reference(),
            "address": free.context("the pool is empty")?,
            "prefix": 24,
            "gateway": AddressPool::GATEWAY,
        },
    }))
}
