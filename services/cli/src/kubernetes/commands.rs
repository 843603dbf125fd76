//! Notes who ran a command, for the reconciler to take into the cluster's history.

use anyhow::{Context, Result};
use jiff::Timestamp;
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::Api;
use mooring_api::stored::annotations::COMMAND_PREFIX;
use uuid::Uuid;

use super::{CALL_TIMEOUT, Group, Guard, Management, within};
use crate::output::printable;

impl Management {
    /// It comes before the change, which may be the end of the cluster. A failure holds nothing up.
    pub async fn note_command(&self, group: &Group<'_>, verb: &str, name: &str) {
        if let Err(error) = self.try_to_note(group, verb, name).await {
            eprintln!(
                "warning: the cluster's history will not show this command: {}",
                printable(&format!("{error:#}"))
            );
        }
    }

    async fn try_to_note(&self, group: &Group<'_>, verb: &str, name: &str) -> Result<()> {
        let own = group.vsphere_cluster.context("it has no VSphereCluster")?;
        let reviews = Api::<SelfSubjectReview>::all(self.client.clone());
        let review =
            within(CALL_TIMEOUT, reviews.create(&Default::default(), &Default::default())).await;
        let user = review
            .ok()
            .and_then(|it| it.status?.user_info?.username)
            .unwrap_or("An unknown user".to_owned());
        let note = format!("{user} ran `mooring {verb} {name}` at {:.0}", Timestamp::now());
        let key = format!("{COMMAND_PREFIX}{}", Uuid::new_v4());
        self.annotate(own, &[(&key, &note)], Guard::SameObject).await.map(drop)
    }
}
