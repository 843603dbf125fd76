//! Follows the records of what deletions have left.

use std::sync::Arc;

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Resource;
use mooring_api::stored::left::LABEL;
use tokio::time::sleep;

use crate::{
    adapters::{
        Live,
        calls::Server,
        follow::{self, News},
        relist_delays,
    },
    runtime::context::Context,
};

pub async fn follow(context: Arc<Context<Live>>) {
    let path = ConfigMap::url_path(&(), Some(&context.settings.scope.records_namespace));
    let mut delays = relist_delays();
    loop {
        let server = Server::management(context.world.client.clone());
        let (mut news, mut listed) = (
            follow::follow::<ConfigMap>(
                server,
                &path,
                follow::Selector { fields: None, labels: Some(LABEL.into()) },
            )
            .boxed(),
            vec![],
        );
        while let Some(news) = news.next().await {
            match news {
                Ok(News::Page(page)) => listed.extend(page),
                Ok(News::Listed) => context.left_records_listed(&std::mem::take(&mut listed)),
                Ok(News::Changed(stored)) => context.left_record_watched(&stored, true),
                Ok(News::Deleted(stored)) => context.left_record_watched(&stored, false),
                Ok(News::Alive) => delays = relist_delays(),
                Err(failure) => {
                    tracing::warn!(
                        error = failure.cause,
                        "the records of left VMs cannot be followed"
                    );
                    sleep(delays.next().max(failure.retry_after).unwrap_or_default()).await;
                }
            }
        }
    }
}
