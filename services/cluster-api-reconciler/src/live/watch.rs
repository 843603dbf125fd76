//! Keeps one kind's cache filled.

use std::{pin::pin, sync::Arc};

use futures::StreamExt;
use kube::{
    Api,
    core::DeserializeGuard,
    runtime::watcher::{self, Event, watcher},
};
use tokio::{sync::oneshot, task::JoinSet};

use super::{Live, reconnect_delays, root_cause};
use crate::{context::Context, wakes::Wakes, world::Reach};

#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    Required,
    /// A missing CRD counts as an empty list: CAPV's installations lack Mooring's own kinds.
    Optional,
}

/// Starts the watch. The result resolves once the cache holds a complete list.
pub fn start<K: Wakes>(
    context: &Arc<Context<Live>>,
    namespace: &str,
    presence: Presence,
    tasks: &mut JoinSet<()>,
) -> oneshot::Receiver<()> {
    let client = context.world.client.clone();
    let api = K::Scope::api(client, namespace);
    let (listed, receiver) = oneshot::channel();
    tasks.spawn(run::<K>(context.clone(), api, presence, Some(listed)));
    receiver
}

async fn run<K: Wakes>(
    context: Arc<Context<Live>>,
    api: Api<DeserializeGuard<K>>,
    presence: Presence,
    mut listed: Option<oneshot::Sender<()>>,
) {
    let (cache, kind) = (K::cache(&context.objects), K::kind(&()).into_owned());
    let mut delays = reconnect_delays();
    // Any error starts a fresh list: after a restore of etcd, our version would never come.
    loop {
        let mut events = pin!(watcher(api.clone(), watcher::Config::default()));
        let mut list = vec![];
        let error = loop {
            match events.next().await {
                Some(Ok(Event::Init)) => list.clear(),
                Some(Ok(Event::InitApply(object))) => list.extend(readable(object).map(K::trimmed)),
                Some(Ok(Event::InitDone)) => {
                    context.changed(cache.listed(std::mem::take(&mut list)));
                    listed.take().map(|listed| listed.send(()));
                }
                Some(Ok(Event::Apply(object))) => {
                    delays = reconnect_delays();
                    context.changed(readable(object).and_then(|object| cache.watched(object)));
                }
                Some(Ok(Event::Delete(object))) => context.changed(cache.watched_deletion(&object)),
                Some(Err(error)) => break error,
                None => return,
            }
        };
        let undefined = matches!(&error, watcher::Error::InitialListFailed(kube::Error::Api(status)) if status.code == 404);
        if undefined && presence == Presence::Optional {
            context.changed(cache.listed(vec![]));
            listed.take().map(|listed| listed.send(()));
        } else {
            tracing::warn!(kind, error = root_cause(&error), "the watch broke; listing again");
        }
        tokio::time::sleep(delays.next().unwrap_or_default()).await;
    }
}

/// One unreadable object must not stop the watch for all the others.
fn readable<K: Wakes>(object: DeserializeGuard<K>) -> Option<K> {
    let log = |invalid: &kube::core::error_boundary::InvalidObject| {
        let (namespace, name) =
            (invalid.metadata.namespace.as_deref(), invalid.metadata.name.as_deref());
        tracing::error!(kind = %K::kind(&()), namespace, name, error = invalid.error, "skipping an unreadable object");
    };
    object.0.inspect_err(log).ok()
}
