//! Follows one source of credentials, so that a new password is tried at once. No other Secret
//! is cached.

use std::{
    path::{Path, PathBuf},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use futures::StreamExt;
use k8s_openapi::api::core::v1::Secret;
use mooring_api::stored::secrets;
use mooring_proto::v1::Credential;
use parking_lot::Mutex;
use tokio::{io::AsyncReadExt, sync::mpsc};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    adapters::{Signal, follow::follow_one},
    runtime::world::CredentialSource,
    state::Key,
};

const FILE_CHECK_INTERVAL: Duration = Duration::from_secs(2);
const FILE_LIMIT: u64 = 64 * 1024;

#[derive(Clone, PartialEq)]
enum Contents {
    Loading,
    /// Why there are none. It continues the sentence "The Secret ..." or "The file ...".
    Unavailable(String),
    Found(Arc<Secret>),
    File(String),
}

pub struct CredentialWatch {
    pub source: CredentialSource,
    /// Such as "Secret login of spec.identityRef".
    pub origin: String,
    contents: Arc<Mutex<Contents>>,
    _task: AbortOnDropHandle<()>,
}

impl CredentialWatch {
    pub fn start(
        client: kube::Client,
        default_file: &Path,
        cluster: Key,
        source: CredentialSource,
        zone: Option<&str>,
        signals: mpsc::Sender<Signal>,
    ) -> Self {
        let contents = Arc::new(Mutex::new(Contents::Loading));
        let slot = Slot { cluster, contents: contents.clone(), signals };
        let (origin, task) = match &source {
            CredentialSource::Secret(key) => {
                let is_beside = key.namespace == slot.cluster.namespace;
                let name = if is_beside { key.name.to_string() } else { key.to_string() };
                let task = tokio::spawn(follow_secret(client, key.clone(), slot));
                let named_by = zone.map_or("spec.identityRef".to_owned(), |zone| {
                    format!("the identity of the zone {zone}")
                });
                (format!("Secret {name} of {named_by}"), task)
            }
            CredentialSource::Default => (
                format!(
                    "--credentials-file {}, used because spec.identityRef is not set,",
                    default_file.display()
                ),
                tokio::spawn(follow_file(default_file.to_owned(), slot)),
            ),
        };
        Self { source, origin, contents, _task: AbortOnDropHandle::new(task) }
    }

    pub fn secret(&self) -> Option<Arc<Secret>> {
        match &*self.contents.lock() {
            Contents::Found(secret) => Some(secret.clone()),
            _ => None,
        }
    }

    /// The servers that the file lists with its password.
    pub fn servers(&self) -> Result<Vec<String>, String> {
        match &*self.contents.lock() {
            Contents::File(text) => {
                secrets::default_servers(text).map_err(|why| format!("The {} {why}", self.origin))
            }
            _ => Ok(vec![]),
        }
    }

    /// Unset while it is loading.
    pub fn credential(&self) -> Option<Result<Credential, String>> {
        let login = match &*self.contents.lock() {
            Contents::Loading => return None,
            Contents::Unavailable(why) => Err(why.clone()),
            Contents::Found(secret) => secrets::vcenter_login(secret),
            Contents::File(text) => secrets::default_login(text),
        };
        let login = login.map_err(|why| format!("The {} {why}", self.origin));
        Some(login.map(|(username, password)| Credential { username, password }))
    }
}

struct Slot {
    cluster: Key,
    contents: Arc<Mutex<Contents>>,
    signals: mpsc::Sender<Signal>,
}

impl Slot {
    async fn set(&self, new: Contents) {
        if std::mem::replace(&mut *self.contents.lock(), new.clone()) != new {
            // The receiver goes only at shutdown.
            let _ = self.signals.send(Signal::AccessChanged(self.cluster.clone())).await;
        }
    }
}

async fn follow_file(path: PathBuf, slot: Slot) {
    loop {
        let read = async {
            let mut text = String::new();
            let file = tokio::fs::File::open(&path).await?;
            file.take(FILE_LIMIT + 1).read_to_string(&mut text).await.map(|_| text)
        };
        slot.set(match read.await {
            Ok(text) if text.len() as u64 <= FILE_LIMIT => Contents::File(text),
            Ok(_) => Contents::Unavailable(format!("is larger than {FILE_LIMIT} bytes")),
            Err(error) => Contents::Unavailable(format!("cannot be read: {error}")),
        })
        .await;
        tokio::time::sleep(FILE_CHECK_INTERVAL).await;
    }
}

async fn follow_secret(client: kube::Client, key: Key, slot: Slot) {
    let mut versions = pin!(follow_one::<Secret>(client, &key));
    while let Some(version) = versions.next().await {
        slot.set(match version {
            Ok(Some(secret)) => Contents::Found(Arc::new(secret)),
            Ok(None) => Contents::Unavailable("does not exist".into()),
            // Credentials that were read stay in use through trouble with the API.
            Err(_) if matches!(*slot.contents.lock(), Contents::Found(_)) => continue,
            Err(failure) => Contents::Unavailable(format!("cannot be read: {}", failure.cause)),
        })
        .await;
    }
}
