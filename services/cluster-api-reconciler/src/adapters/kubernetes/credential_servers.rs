//! Makes the record of shared credentials' servers at the first start, and follows it.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::ObjectMeta;
use tokio::{sync::oneshot, time::sleep};

use crate::{
    adapters::{Live, follow::follow_one},
    rules::shared_credentials,
    runtime::{
        context::Context,
        world::{ApiError, Management},
    },
    state::{Controller, Key},
};

const RETRY: Duration = Duration::from_secs(10);

/// `in_use` comes once the caches are filled. Only a first start needs to wait for it.
pub async fn follow(
    context: Arc<Context<Live>>,
    in_use: oneshot::Receiver<BTreeMap<String, String>>,
) {
    let (key, in_use) = (shared_credentials::record(&context.settings.scope), in_use.shared());
    let known = &context.objects.credential_servers;
    let follow_after = |rest| {
        let versions = follow_one::<ConfigMap>(context.world.client.clone(), &key);
        sleep(rest).map(|()| versions).flatten_stream().boxed()
    };
    let mut versions = follow_after(Duration::ZERO);
    while let Some(version) = versions.next().await {
        if let Err(failure) = &version {
            tracing::warn!(record = %key, error = failure.cause, "the servers of shared credentials cannot be followed");
            if !failure.refused || failure.is_throttling() {
                continue;
            }
        }
        let so_far = known.all().or_else(|| in_use.peek()?.clone().ok());
        let lists = match (version, so_far) {
            (Ok(Some(record)), _) => record.data.unwrap_or_default(),
            (Ok(None), Some(lists)) => {
                let metadata = ObjectMeta {
                    namespace: Some(key.namespace.to_string()),
                    name: Some(key.name.to_string()),
                    ..ObjectMeta::default()
                };
                let record =
                    ConfigMap { metadata, data: Some(lists.clone()), ..ConfigMap::default() };
                match context.world.create(&record).await {
                    Ok(_) => {}
                    // Someone was quicker, and the watch is about to show their record.
                    Err(ApiError::Exists) => continue,
                    Err(error) => {
                        tracing::warn!(record = %key, %error, "the servers of shared credentials could not be recorded");
                        // A fresh list then shows again that it is missing.
                        versions = follow_after(RETRY);
                    }
                }
                lists
            }
            // With no right to the record, the clusters that run must go on running.
            (Err(_), Some(lists)) => lists,
            (_, None) => {
                if in_use.clone().await.is_err() {
                    return;
                }
                // The record may have been made, or allowed, during that wait.
                versions = follow_after(Duration::ZERO);
                continue;
            }
        };
        if known.all().as_ref() != Some(&lists) {
            known.set(lists);
            for cluster in context.objects.vsphere_clusters.all() {
                context.enqueue(Controller::Cluster, Key::of(&*cluster));
            }
        }
    }
}
