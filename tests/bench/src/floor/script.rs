//! Records what Mooring does for one machine, so that the floor does neither more nor less.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use mooring_lab::{
    kubernetes::{Kind, kind},
    vcenter::Vm,
};
use serde_json::{Map, Value, json};
use tokio::time::timeout;

use crate::{api::Event, bench_env::BenchEnv, life::Batch};

pub const CLONE: &str = "CloneVM_Task";
const KINDS: [Kind; 3] = [kind::MACHINE, kind::VSPHERE_MACHINE, kind::VSPHERE_VM];

pub struct Script {
    /// The machine that was recorded.
    pub vm: Vm,
    /// Of its objects, by kind.
    pub uids: BTreeMap<&'static str, String>,
    pub provisioning: Vec<Step>,
    pub deletion: Vec<Step>,
}

pub enum Step {
    Write {
        kind: Kind,
        verb: Verb,
        body: Value,
    },
    /// A SOAP request, and the wait for its task.
    Change {
        method: String,
        body: String,
    },
    AwaitAddress,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Create,
    Patch,
    Status,
    Delete,
}

impl Script {
    /// Mooring must be running, and have nothing else to do.
    pub async fn record(env: &BenchEnv, cluster: &str) -> Result<Self> {
        let batch = Batch::new(env, None, &[cluster], 1);
        let name = batch.names().next().context("the batch is empty")?;
        let mut watches = try_join_all(KINDS.map(|kind| env.api.watch(kind))).await?;
        let (mut objects, mut uids) = (BTreeMap::new(), BTreeMap::new());
        let mut changes_seen = changes(env).await?.len();
        let mut news = async || -> Result<_> {
            env.rest().await?;
            let mut events = vec![];
            for (kind, watch) in KINDS.into_iter().zip(&mut watches) {
                while let Ok(event) = timeout(Duration::from_millis(100), watch.next()).await {
                    events.push((kind, event?));
                }
            }
            // All kinds are in one etcd, so their versions tell the order.
            events.sort_by_key(|(_, it)| {
                it.object.text("/metadata/resourceVersion").parse::<u64>().ok()
            });
            let mut writes = vec![];
            for (kind, event) in events {
                uids.insert(kind.name, event.object.text("/metadata/uid").to_owned());
                let before = objects.insert(kind.name, content(&event.object));
                let (verb, body) = write_behind(&event, before.as_ref());
                if is_the_providers(kind, verb, &body) {
                    writes.push(Step::Write { kind, verb, body });
                }
            }
            let changes = changes(env).await?.split_off(changes_seen);
            changes_seen += changes.len();
            Ok((writes, changes))
        };

        batch.provision().await?;
        let (mut provisioning, mut changes) = news().await?;
        let vm = env.vcenter.vm(name).await?;
        ensure!(
            matches!(changes.first(), Some(Step::Change { method, .. }) if method == CLONE),
            "no clone came first"
        );
        // A change goes just before the first write that tells of its outcome.
        let (cloned, booted) =
            (telling(&provisioning, &vm.bios_uuid)?, telling(&provisioning, &vm.address)?);
        changes.push(Step::AwaitAddress);
        provisioning.splice(booted..booted, changes.split_off(1));
        provisioning.splice(cloned..cloned, changes);

        batch.delete().await?;
        let (mut deletion, changes) = news().await?;
        let released = telling(&deletion, r#""finalizers":null"#)?;
        deletion.splice(released..released, changes);
        Ok(Self { vm, uids, provisioning, deletion })
    }

    /// The steps in words.
    pub fn steps(&self) -> Vec<String> {
        let describe = |step: &Step| match step {
            Step::Write { kind, verb, .. } => format!("{verb:?} {kind}"),
            Step::Change { method, .. } => method.clone(),
            Step::AwaitAddress => "await the address".to_owned(),
        };
        self.provisioning.iter().chain(&self.deletion).map(describe).collect()
    }
}

async fn changes(env: &BenchEnv) -> Result<Vec<Step>> {
    let mut calls = env.vcenter.requests("").await?;
    calls.retain(|call| call.method.ends_with("_Task"));
    Ok(calls
        .into_iter()
        .map(|call| Step::Change { method: call.method, body: unconditional(&call.body) })
        .collect())
}

/// The floor reads no VM's version, so it cannot name one.
fn unconditional(request: &str) -> String {
    match (request.split_once("<changeVersion>"), request.split_once("</changeVersion>")) {
        (Some((before, _)), Some((_, after))) => format!("{before}{after}"),
        _ => request.to_owned(),
    }
}

fn telling(writes: &[Step], text: &str) -> Result<usize> {
    let tells =
        |step: &Step| matches!(step, Step::Write { body, .. } if body.to_string().contains(text));
    writes.iter().position(tells).with_context(|| format!("no write holds {text}"))
}

/// The benchmark itself creates and deletes both machines, and releases the Machine.
fn is_the_providers(kind: Kind, verb: Verb, body: &Value) -> bool {
    match kind.name {
        "Machine" => verb == Verb::Patch && body["metadata"].get("finalizers").is_none(),
        "VSphereMachine" => matches!(verb, Verb::Patch | Verb::Status),
        _ => true,
    }
}

/// An object, less what the API server adds to every write.
fn content(object: &Value) -> Value {
    let mut content = object.clone();
    if let Some(metadata) = content["metadata"].as_object_mut() {
        let added = ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"];
        metadata.retain(|field, _| !added.contains(&field.as_str()));
    }
    content
}

fn write_behind(event: &Event, before: Option<&Value>) -> (Verb, Value) {
    let after = content(&event.object);
    let Some(before) = before else { return (Verb::Create, after) };
    match difference(before, &after) {
        _ if event.r#type == "DELETED" => (Verb::Patch, json!({"metadata": {"finalizers": null}})),
        patch if patch["metadata"].get("deletionTimestamp").is_some() => {
            (Verb::Delete, Value::Null)
        }
        patch if patch.get("status").is_some() => (Verb::Status, patch),
        patch => (Verb::Patch, patch),
    }
}

/// As a merge patch.
fn difference(before: &Value, after: &Value) -> Value {
    let (Some(old), Some(new)) = (before.as_object(), after.as_object()) else {
        return after.clone();
    };
    let differing = old.keys().chain(new.keys()).filter(|key| before[key] != after[key]);
    Map::from_iter(differing.map(|key| (key.clone(), difference(&before[key], &after[key])))).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_event_gives_back_the_write_that_caused_it() {
        let before = json!({"metadata": {"name": "m"}, "spec": {"kept": 1, "dropped": 2}});
        let behind = |r#type: &str, field: &str, value: Value| {
            let mut object = before.clone();
            object[field] = value;
            object["metadata"]["resourceVersion"] = "7".into();
            let event = serde_json::from_value(json!({"type": r#type, "object": object})).unwrap();
            write_behind(&event, Some(&before))
        };
        let patch = json!({"spec": {"dropped": null, "new": 3}});
        assert_eq!(behind("MODIFIED", "spec", json!({"kept": 1, "new": 3})), (Verb::Patch, patch));
        assert_eq!(behind("MODIFIED", "status", json!(1)), (Verb::Status, json!({"status": 1})));
        let deleting = json!({"name": "m", "deletionTimestamp": "now"});
        assert_eq!(behind("MODIFIED", "metadata", deleting.clone()).0, Verb::Delete);
        assert_eq!(
            behind("DELETED", "metadata", deleting).1,
            json!({"metadata": {"finalizers": null}})
        );
    }
}
