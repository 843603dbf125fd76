//! Watches one credentials Secret, so that a new password is tried at once. No other Secret is cached.

use std::{pin::pin, sync::Arc};

use futures::StreamExt;
use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api,
    runtime::watcher::{self, Event, watcher},
};

use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::{Signal, reconnect_delays, root_cause};
use crate::state::Key;

#[derive(Clone, PartialEq)]
pub enum Contents {
    Loading,
    /// Why there is none. It continues the sentence "The Secret ...".
    Unavailable(String),
    Found(Arc<Secret>),
}

pub struct SecretWatch {
    pub name: String,
    contents: Arc<Mutex<Contents>>,
    _task: AbortOnDropHandle<()>,
}

impl SecretWatch {
    pub fn start(
        client: kube::Client,
        cluster: Key,
        name: String,
        signals: mpsc::Sender<Signal>,
    ) -> Self {
        let contents = Arc::new(Mutex::new(Contents::Loading));
        let task = tokio::spawn(run(client, cluster, name.clone(), contents.clone(), signals));
        Self { name, contents, _task: AbortOnDropHandle::new(task) }
    }

    pub fn contents(&self) -> Contents {
        self.contents.lock().clone()
    }
}

async fn run(
    client: kube::Client,
    cluster: Key,
    name: String,
    contents: Arc<Mutex<Contents>>,
    signals: mpsc::Sender<Signal>,
) {
    let api = Api::<Secret>::namespaced(client, &cluster.namespace);
    let config = watcher::Config::default().fields(&format!("metadata.name={name}"));
    let absent = || Contents::Unavailable("does not exist".into());
    let set = async |new: Contents| {
        if std::mem::replace(&mut *contents.lock(), new.clone()) != new {
            // The receiver goes only at shutdown.
            let _ = signals.send(Signal::AccessChanged(cluster.clone())).await;
        }
    };
    for delay in reconnect_delays() {
        let mut events = pin!(watcher(api.clone(), config.clone()));
        let mut listed = absent();
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => listed = absent(),
                Ok(Event::InitApply(secret)) => listed = Contents::Found(Arc::new(secret)),
                Ok(Event::InitDone) => set(listed.clone()).await,
                Ok(Event::Apply(secret)) => set(Contents::Found(Arc::new(secret))).await,
                Ok(Event::Delete(_)) => set(absent()).await,
                Err(error) => {
                    // Credentials that were read stay in use through trouble with the API.
                    if !matches!(*contents.lock(), Contents::Found(_)) {
                        set(Contents::Unavailable(format!(
                            "cannot be read: {}",
                            root_cause(&error)
                        )))
                        .await;
                    }
                    break;
                }
            }
        }
        tokio::time::sleep(delay).await;
    }
}
