//! Keeps the notable Events of each cluster in a ConfigMap, so that no reconcile waits for that.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, ListParams, Patch, PatchParams, PostParams, Preconditions},
};
use mooring_api::stored::history::{self, Entry};
use mooring_syntax::text::clipped;
use serde_json::{Value, json};
use tokio::{
    sync::mpsc,
    time::{interval, sleep, timeout},
};

use crate::{adapters::root_cause, runtime::world::Event};

const BACKLOG: usize = 4096;
const MAX_ENTRIES: usize = 400;
const MAX_NOTE_BYTES: usize = 600;
/// A burst of deletions is then a few writes.
const BATCH_TIME: Duration = Duration::from_secs(1);
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);
const ATTEMPTS: u32 = 5;
const DAY: Duration = Duration::from_secs(24 * 3600);
/// After its latest entry.
const RETENTION: Duration = DAY.saturating_mul(90);

#[derive(Clone)]
pub struct Recorder(mpsc::Sender<Entry>);

/// What has been noted and not yet written.
pub struct Backlog(mpsc::Receiver<Entry>);

impl Backlog {
    pub fn start(self, client: kube::Client, namespace: &str) {
        let (api, mut entries) = (Api::<ConfigMap>::namespaced(client, namespace), self.0);
        tokio::spawn(async move {
            let mut daily = interval(DAY);
            loop {
                let mut batch = vec![];
                tokio::select! {
                    _ = daily.tick() => drop(attempt("expire", expire(&api)).await),
                    received = entries.recv_many(&mut batch, BACKLOG) => {
                        if received == 0 {
                            return;
                        }
                        write(&api, batch).await;
                        sleep(BATCH_TIME).await;
                    }
                }
            }
        });
    }
}

impl Recorder {
    pub fn new() -> (Self, Backlog) {
        let (sender, entries) = mpsc::channel(BACKLOG);
        (Self(sender), Backlog(entries))
    }

    pub fn note(&self, event: &Event) {
        let Some(cluster) = event.cluster.as_ref().filter(|_| history::is_notable(&event.reason))
        else {
            return;
        };
        let entry = Entry {
            time: Timestamp::now(),
            namespace: cluster.namespace.to_string(),
            cluster: cluster.name.to_string(),
            subject: event.about.name.clone().unwrap_or_default(),
            reason: event.reason.clone(),
            note: clipped(&event.note, MAX_NOTE_BYTES),
        };
        if self.0.try_send(entry).is_err() {
            tracing::warn!("an entry of the history was dropped: too many are waiting");
        }
    }
}

async fn write(api: &Api<ConfigMap>, batch: Vec<Entry>) {
    let mut by_name: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for (index, entry) in batch.iter().enumerate() {
        let digest = mooring_proto::sha256_hex(&format!("{}/{}", entry.namespace, entry.cluster));
        // Keys sort by time.
        let data = by_name.entry(format!("history-{digest:.20}")).or_default();
        data.insert(
            format!("{}-{index:04}", entry.time.as_microsecond()),
            json!(entry).to_string(),
        );
        if data.len() > MAX_ENTRIES {
            data.pop_first();
        }
    }
    for (name, data) in by_name {
        for tried in 1..=ATTEMPTS {
            if attempt("write", append(api, &name, &data)).await {
                break;
            }
            sleep(BATCH_TIME * tried).await;
        }
    }
}

/// Returns whether it succeeded.
async fn attempt(verb: &str, call: impl Future<Output = kube::Result<()>>) -> bool {
    let error = match timeout(WRITE_TIMEOUT, call).await {
        Ok(Ok(())) => return true,
        Ok(Err(error)) => root_cause(&error),
        Err(_) => "no answer in time".to_owned(),
    };
    tracing::warn!(error, "could not {verb} a cluster's history");
    false
}

async fn append(
    api: &Api<ConfigMap>,
    name: &str,
    data: &BTreeMap<String, String>,
) -> kube::Result<()> {
    let metadata = json!({"name": name, "labels": {history::LABEL: ""}, "annotations": {history::UPDATED: Timestamp::now()}});
    let (addition, params) = (json!({"metadata": metadata, "data": data}), PatchParams::default());
    let stored = match api.patch(name, &params, &Patch::Merge(&addition)).await {
        Err(kube::Error::Api(status)) if status.code == 404 => {
            let new = serde_json::from_value(addition).map_err(kube::Error::SerdeError)?;
            api.create(&PostParams::default(), &new).await?
        }
        patched => patched?,
    };
    let keys = stored.data.unwrap_or_default().into_keys();
    let oldest: BTreeMap<_, _> =
        keys.rev().skip(MAX_ENTRIES).map(|key| (key, Value::Null)).collect();
    if !oldest.is_empty() {
        api.patch_metadata(name, &params, &Patch::Merge(json!({"data": oldest}))).await?;
    }
    Ok(())
}

async fn expire(api: &Api<ConfigMap>) -> kube::Result<()> {
    for stored in api.list_metadata(&ListParams::default().labels(history::LABEL)).await? {
        let updated = stored
            .annotations()
            .get(history::UPDATED)
            .and_then(|time| time.parse::<Timestamp>().ok());
        if updated.is_some_and(|time| time < Timestamp::now() - RETENTION) {
            let unchanged =
                Preconditions { resource_version: stored.resource_version(), uid: None };
            api.delete(&stored.name_any(), &DeleteParams::default().preconditions(unchanged))
                .await?;
        }
    }
    Ok(())
}
