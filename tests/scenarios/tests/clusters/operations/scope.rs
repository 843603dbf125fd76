//! Reconcilers that share a management cluster.

use anyhow::Result;
use mooring_lab::{ClusterEnv, kubernetes::kind};
use serde_json::{Value, json};

pub async fn a_watch_filter_leaves_other_clusters_alone(env: &ClusterEnv) -> Result<()> {
    env.reconciler.restart_with(&["--watch-filter=blue", "--kube-api-qps=50"]).await?;
    let labelled =
        |value| json!({"metadata": {"labels": {"cluster.x-k8s.io/watch-filter": value}}});
    let other = env.bare_cluster("other").patch(kind::CLUSTER, labelled("green")).create().await?;
    other.add_machine("theirs", json!({})).await?;
    let own = env.bare_cluster("own").patch(kind::CLUSTER, labelled("blue")).create().await?;
    own.provision("ours").await?;
    for (kind, name) in [(kind::VSPHERE_CLUSTER, "other"), (kind::VSPHERE_MACHINE, "theirs")] {
        let untouched = env.kube.get(kind, name).await?;
        assert_eq!([&untouched["status"], &untouched["metadata"]["finalizers"]], [&Value::Null; 2]);
    }

    env.kube.patch(kind::CLUSTER, "other", labelled("blue")).await?;
    other.provisioned("theirs").await.map(drop)
}
