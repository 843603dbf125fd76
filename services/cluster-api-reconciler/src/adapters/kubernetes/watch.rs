//! Keeps one kind's cache filled.

use std::{sync::Arc, time::Instant};

use futures::{StreamExt, stream::BoxStream};
use http::StatusCode;
use kube::{Resource, core::ApiResource};
use mooring_api::status::reason::Reason;
use tokio::{sync::oneshot, task::JoinSet};

use super::raw_object::{self, RawObject};
use crate::{
    adapters::{
        Live,
        calls::{Failure, Server},
        follow::{News, follow},
        relist_delays, root_cause,
    },
    runtime::{context::Context, triggers::Triggers, world::Event},
    state::{Key, cached_kinds},
};

/// Each resolves once its cache holds a complete list.
#[derive(Default)]
pub struct FirstLists {
    /// With the name of each kind.
    pub for_logins: Vec<(String, oneshot::Receiver<()>)>,
    pub others: Vec<oneshot::Receiver<()>>,
}

/// Starts every cached kind's watch.
pub fn start_all(context: &Arc<Context<Live>>, tasks: &mut JoinSet<()>) -> FirstLists {
    let mut lists = FirstLists::default();
    macro_rules! start_each {
        ($($field:ident: $kind:ty,)*) => {
            $(start::<$kind>(context, tasks, &mut lists);)*
        };
    }
    cached_kinds!(start_each);
    lists
}

fn start<K: Triggers>(
    context: &Arc<Context<Live>>,
    tasks: &mut JoinSet<()>,
    lists: &mut FirstLists,
) {
    let api = raw_object::api::<K>(&context.world.client, &context.settings.scope.namespace);
    let (listed, receiver) = oneshot::channel();
    tasks.spawn(run::<K>(context.clone(), api.resource_url().to_owned(), Some(listed)));
    if K::IS_READ_FOR_LOGIN {
        lists.for_logins.push((K::kind(&()).into_owned(), receiver));
    } else {
        lists.others.push(receiver);
    }
}

async fn run<K: Triggers>(
    context: Arc<Context<Live>>,
    path: String,
    mut listed: Option<oneshot::Sender<()>>,
) {
    let (cache, kind) = (K::cache(&context.objects), K::kind(&()).into_owned());
    let (health, mut confirmed) = (&context.world.caches, Instant::now());
    let mut delays = relist_delays();
    loop {
        let mut news = follow_raw(&context.world, &path);
        let (mut list, mut unread) = (Vec::<Arc<K>>::new(), vec![]);
        let failure = loop {
            match news.next().await {
                Some(Ok(News::Page(page))) => {
                    for object in page {
                        match readable::<K>(&context, &object) {
                            Ok(object) => {
                                let mut object = object.trimmed();
                                list.last().into_iter().for_each(|last| object.share_with(last));
                                list.push(Arc::new(object));
                            }
                            Err(key) => unread.push(key),
                        }
                    }
                    continue;
                }
                Some(Ok(News::Listed)) => {
                    list.extend(unread.iter().filter_map(|key| cache.get(key)));
                    let changes = cache.listed(std::mem::take(&mut list));
                    context.objects.undecodable.retain(&kind, &unread);
                    context.changed(changes);
                    health.listed(&kind);
                    listed.take().map(|listed| listed.send(()));
                }
                Some(Ok(News::Changed(object))) => {
                    delays = relist_delays();
                    let key = Key::of(&object);
                    if context.objects.undecodable.contains(&kind, &key) {
                        if let Ok(object) = readable::<K>(&context, &object) {
                            let change = cache.watched_mended(object);
                            context.objects.undecodable.set(&kind, key, None);
                            context.changed(change);
                        }
                    } else if !cache.watched_known(&object)
                        && let Ok(object) = readable::<K>(&context, &object)
                    {
                        context.changed(cache.watched(object));
                    }
                }
                Some(Ok(News::Deleted(object))) => {
                    let change = cache.watched_deletion(&object);
                    context.objects.undecodable.set(&kind, Key::of(&object), None);
                    context.changed(change);
                }
                Some(Ok(News::Alive)) => delays = relist_delays(),
                Some(Err(failure)) => break failure,
                None => return,
            }
            confirmed = Instant::now();
        };
        if K::IS_OPTIONAL && failure.code == Some(StatusCode::NOT_FOUND) {
            context.changed(cache.listed(vec![]));
            health.listed(&kind);
            confirmed = Instant::now();
            listed.take().map(|listed| listed.send(()));
        } else {
            health.broke(&kind, confirmed, failure.code != Some(StatusCode::NOT_FOUND));
            tracing::warn!(
                kind,
                error = failure.cause,
                "the watch broke, and nothing is reconciled until this kind has been listed again"
            );
        }
        tokio::time::sleep(delays.next().max(failure.retry_after).unwrap_or_default()).await;
    }
}

/// One copy of the code serves every kind.
fn follow_raw(world: &Live, path: &str) -> BoxStream<'static, Result<News<RawObject>, Failure>> {
    follow(Server::management(world.client.clone()), path, Default::default()).boxed()
}

/// One undecodable object must not stop the watch for all the others, nor pass for absent.
fn readable<K: Triggers>(context: &Context<Live>, object: &RawObject) -> Result<K, Key> {
    object.decode().map_err(|error| {
        let (key, about) = (Key::of(object), object.object_ref(&ApiResource::erase::<K>(&())));
        let note = format!(
            "Mooring cannot read this object, and leaves it and what depends on it alone until it is corrected: {}", root_cause(&error));
        context.objects.undecodable.set(&K::kind(&()), key.clone(), Some(object.whole_metadata()));
        context.publish(Event::about(about, Reason::Unreadable, note));
        key
    })
}
