//! Keeps one kind's cache filled.

use std::sync::Arc;

use futures::{StreamExt, stream::BoxStream};
use kube::{
    Api, Resource,
    core::ApiResource,
    runtime::watcher::{self, Event as Watched, watcher},
};
use mooring_api::status::reason::Reason;
use tokio::{sync::oneshot, task::JoinSet};

use super::raw_object::{self, RawObject};
use crate::{
    adapters::{Live, reconnect_delays, root_cause},
    runtime::{context::Context, triggers::Triggers, world::Event},
    state::{Key, cached_kinds},
};

/// The memory that a page takes stays with the process.
const PAGE_SIZE: u32 = 100;

/// Starts every cached kind's watch. Each result resolves once that cache holds a complete list.
pub fn start_all(
    context: &Arc<Context<Live>>,
    tasks: &mut JoinSet<()>,
) -> Vec<oneshot::Receiver<()>> {
    macro_rules! start_each {
        ($($field:ident: $kind:ty,)*) => {
            vec![$(start::<$kind>(context, tasks)),*]
        };
    }
    cached_kinds!(start_each)
}

fn start<K: Triggers>(
    context: &Arc<Context<Live>>,
    tasks: &mut JoinSet<()>,
) -> oneshot::Receiver<()> {
    let api = raw_object::api::<K>(&context.world.client, &context.settings.scope.namespace);
    let (listed, receiver) = oneshot::channel();
    tasks.spawn(run::<K>(context.clone(), api, Some(listed)));
    receiver
}

async fn run<K: Triggers>(
    context: Arc<Context<Live>>,
    api: Api<RawObject>,

    mut listed: Option<oneshot::Sender<()>>,
) {
    let (cache, kind) = (K::cache(&context.objects), K::kind(&()).into_owned());
    let mut delays = reconnect_delays();
    // Any error starts a fresh list: after a restore of etcd, our version would never come.
    loop {
        let mut events = follow(api.clone());
        let (mut list, mut unread) = (vec![], vec![]);
        let error = loop {
            match events.next().await {
                Some(Ok(Watched::Init)) => (list, unread) = Default::default(),
                Some(Ok(Watched::InitApply(object))) => match readable::<K>(&context, &object) {
                    Ok(object) => list.push(Arc::new(object.trimmed())),
                    Err(key) => unread.push(key),
                },
                Some(Ok(Watched::InitDone)) => {
                    list.extend(unread.iter().filter_map(|key| cache.get(key)));
                    let changes = cache.listed(std::mem::take(&mut list));
                    context.objects.undecodable.retain(&kind, &unread);
                    context.changed(changes);
                    listed.take().map(|listed| listed.send(()));
                }
                Some(Ok(Watched::Apply(object))) => {
                    delays = reconnect_delays();
                    if let Ok(object) = readable::<K>(&context, &object) {
                        let key = Key::of(&object);
                        let change = cache.watched(object);
                        context.objects.undecodable.set(&kind, key, None);
                        context.changed(change);
                    }
                }
                Some(Ok(Watched::Delete(object))) => {
                    let change = cache.watched_deletion(&object);
                    context.objects.undecodable.set(&kind, Key::of(&object), None);
                    context.changed(change);
                }
                Some(Err(error)) => break error,
                None => return,
            }
        };
        let undefined = matches!(&error, watcher::Error::InitialListFailed(kube::Error::Api(status)) if status.code == 404);
        if undefined && K::IS_OPTIONAL {
            context.changed(cache.listed(vec![]));
            listed.take().map(|listed| listed.send(()));
        } else {
            tracing::warn!(kind, error = root_cause(&error), "the watch broke; listing again");
        }
        tokio::time::sleep(delays.next().unwrap_or_default()).await;
    }
}

fn follow(api: Api<RawObject>) -> BoxStream<'static, watcher::Result<Watched<RawObject>>> {
    watcher(api, watcher::Config::default().page_size(PAGE_SIZE)).boxed()
}

/// One undecodable object must not stop the watch for all the others, nor pass for absent.
fn readable<K: Triggers>(context: &Context<Live>, object: &RawObject) -> Result<K, Key> {
    object.decode().map_err(|error| {
        let (key, about) = (Key::of(object), object.object_ref(&ApiResource::erase::<K>(&())));
        let note = format!(
            "Mooring cannot read this object, and leaves it and what depends on it alone until it is mended: {error}"
        );
        context.objects.undecodable.set(&K::kind(&()), key.clone(), Some(object.whole_metadata()));
        context.publish(Event::about(about, Reason::Unreadable, note));
        key
    })
}
