//! Watches one credentials Secret, so that a new password is tried at once. No other Secret is cached.

use std::{pin::pin, sync::Arc};

use futures::StreamExt;
use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api,
    runtime::watcher::{self, Event, watcher},
};
use mooring_proto::v1::Credential;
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

/// The error continues the sentence "The Secret ...".
pub fn credential(secret: &Secret) -> Result<Credential, String> {
    let field = |key: &str| {
        let bytes = secret
            .data
            .as_ref()
            .and_then(|data| data.get(key))
            .ok_or(format!("has no key {key}"))?;
        let text =
            str::from_utf8(&bytes.0).map_err(|_| format!("has a {key} that is not UTF-8"))?;
        // `echo` and editors add these, and no vCenter account has them.
        match text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']) {
            "" => Err(format!("has an empty {key}")),
            value => Ok(value.to_owned()),
        }
    };
    Ok(Credential { username: field("username")?.trim().to_owned(), password: field("password")? })
}

#[cfg(test)]
mod tests {
    use k8s_openapi::ByteString;

    use super::*;

    fn read(fields: &[(&str, &str)]) -> Result<(String, String), String> {
        let data =
            fields.iter().map(|&(key, value)| (key.to_owned(), ByteString(value.into()))).collect();
        credential(&Secret { data: Some(data), ..Secret::default() })
            .map(|c| (c.username, c.password))
    }

    #[test]
    fn line_endings_are_dropped_and_a_passwords_spaces_kept() {
        let read =
            read(&[("username", "\u{feff}admin@vsphere.local \n"), ("password", " p<w> \r\n")]);
        assert_eq!(read, Ok(("admin@vsphere.local".into(), " p<w> ".into())));
    }

    #[test]
    fn a_missing_or_empty_key_is_named() {
        assert_eq!(
            read(&[("username", "u"), ("Password", "p")]),
            Err("has no key password".into())
        );
        assert_eq!(
            read(&[("username", "\n"), ("password", "p")]),
            Err("has an empty username".into())
        );
    }
}
