//! Which datastore a clone goes to.

use std::collections::BTreeMap;

use anyhow::Result;
use futures::future::try_join_all;
use mooring_lab::{GatewayEnv, vcenter};
use mooring_proto::v1::*;
use serde_json::json;

use crate::client::{Client, clone_of, govc, refused};

/// In the lab, only datastores named `vvol*` satisfy it.
const POLICY: &str = "VVol No Requirements Policy";

fn onto(name: &str, datastore: &str, policy: &str) -> CloneVirtualMachineRequest {
    let placement = Placement {
        resource_pool: vcenter::RESOURCE_POOL.into(),
        datastore: datastore.into(),
        ..Default::default()
    };
    let (placement, storage_policy) = (Some(placement), policy.to_owned());
    CloneVirtualMachineRequest { placement, storage_policy, ..clone_of(name) }
}

/// How many of a burst of clones each datastore holds.
async fn deal(client: &Client, count: usize, datastore: &str, policy: &str) -> Result<String> {
    let clones = (0..count).map(async |n| {
        let vm = client.make(&onto(&format!("{datastore}-{n}"), datastore, policy)).await?;
        anyhow::Ok(client.vm(&vm).await?.disks.remove(0).file)
    });
    let mut dealt = BTreeMap::new();
    for file in try_join_all(clones).await? {
        *dealt.entry(file.split(['[', ']']).nth(1).unwrap().to_owned()).or_insert(0) += 1;
    }
    Ok(json!(dealt).to_string())
}

pub async fn clones_are_dealt_by_free_space_among_datastores_that_will_do(
    env: &GatewayEnv,
) -> Result<()> {
    govc(env, "host.add -hostname alone -username u -password p -noverify").await?;
    let (ours, theirs) = ("/DC0/host/DC0_C0/DC0_C0_H0", "/DC0/host/alone/alone");
    for (name, host, free_gib, more) in [
        ("vvol-small", ours, 1000, json!({})),
        ("vvol-large", ours, 2100, json!({})),
        ("vvol-resting", ours, 9000, json!({"cluster": "pod", "maintenance": true})),
        ("vvol-far", theirs, 9000, json!({"cluster": "pod"})),
        ("plain-a", ours, 5000, json!({"cluster": "pod"})),
        ("plain-b", ours, 5100, json!({"cluster": "pod"})),
    ] {
        env.vcenter.add_datastore(name, host, free_gib, more).await?;
    }
    let client = Client::of(env);
    assert_eq!(deal(&client, 6, "", POLICY).await?, r#"{"vvol-large":4,"vvol-small":2}"#);
    assert_eq!(deal(&client, 4, "pod", "").await?, r#"{"plain-a":2,"plain-b":2}"#);
    assert_eq!(deal(&client, 1, "vvol-small", POLICY).await?, r#"{"vvol-small":1}"#);

    for (datastore, policy, reason, words) in [
        ("plain-a", POLICY, ErrorReason::PlacementMismatch, "\"plain-a\" does not satisfy"),
        ("pod", POLICY, ErrorReason::PlacementMismatch, "\"vvol-resting\" is in maintenance"),
        ("", "Gold", ErrorReason::StoragePolicyNotFound, "\"Gold\""),
        ("", "", ErrorReason::LocatorAmbiguous, "placement.datastore is not set"),
    ] {
        let problem = refused(client.start_clone(&onto("no", datastore, policy)).await, reason);
        assert!(problem.message.contains(words), "{problem}");
    }
    Ok(())
}
