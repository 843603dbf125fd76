//! Any pod can reach the services' ports.

use anyhow::Result;
use futures::future::join_all;
use mooring_lab::ClusterEnv;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tonic::codegen::Bytes;

use super::stayed_within_its_memory;

/// A list of so many objects of 1 MiB.
fn review(objects: usize) -> Bytes {
    let object = json!({
        "apiVersion": "infrastructure.cluster.x-k8s.io/v1beta1",
        "kind": "VSphereVM",
        "metadata": {"name": "m", "annotations": {"note": "x".repeat(1 << 20)}},
    });
    let objects = vec![object.to_string(); objects].join(",");
    let version = "infrastructure.cluster.x-k8s.io/v1beta2";
    format!(r#"{{"request":{{"uid":"u","desiredAPIVersion":"{version}","objects":[{objects}]}}}}"#)
        .into()
}

async fn converts(env: &ClusterEnv) -> Result<()> {
    let answer: Value = serde_json::from_str(&env.reconciler.convert(review(2)).await?)?;
    assert_eq!(answer["response"]["convertedObjects"].as_array().map(Vec::len), Some(2));
    Ok(())
}

pub async fn large_conversions_are_bounded_in_sum(env: &ClusterEnv) -> Result<()> {
    let large = review(121);
    let attempt = async || env.reconciler.convert(large.clone()).await.map(drop);
    let answers = join_all((0..10).map(|_| attempt())).await;
    assert!(answers.iter().any(Result::is_err), "they cannot all have fitted");
    stayed_within_its_memory(env)?;
    converts(env).await
}

pub async fn idle_sockets_shut_nobody_out(env: &ClusterEnv) -> Result<()> {
    const USUAL_FILE_LIMIT: usize = 1024;
    let mut idle = vec![];
    for (service, port) in [(&env.gateway, "grpc"), (&env.reconciler, "webhooks")] {
        for address in [service.address(port)?, service.address("metrics")?] {
            for _ in 0..1100 {
                idle.push(TcpStream::connect(&address).await?);
            }
        }
        service.probe("livenessProbe").await?;
        let files = service.usage()?.open_files;
        assert!(files < USUAL_FILE_LIMIT, "{files} open files");
    }
    assert!(env.mooring(&["vm", "list"]).await?.contains("node-template"));
    converts(env).await
}
