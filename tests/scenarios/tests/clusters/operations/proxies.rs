//! The services behind an HTTP proxy.

use std::{convert::Infallible, sync::Mutex};

use anyhow::{Context, Result, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use mooring_lab::{ClusterEnv, eventually, kubernetes::kind};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

use crate::support::{cli, repairs::workload_api_is};

/// Leads every tunnel to its port on loopback, and notes what was asked for.
async fn serve(listener: &TcpListener, asked: &Mutex<Vec<String>>) -> Result<Infallible> {
    let mut tunnels = JoinSet::new();
    loop {
        let mut head = BufReader::new(listener.accept().await?.0).lines();
        let request = head.next_line().await?.unwrap_or_default();
        while head.next_line().await?.is_some_and(|line| !line.is_empty()) {}
        let Some(target) = request.split(' ').nth(1) else { continue };
        asked.lock().expect("no panic").push(target.to_owned());
        let port: u16 = target.rsplit_once(':').context("no port")?.1.parse()?;
        let (mut client, mut server) =
            (head.into_inner(), TcpStream::connect(("127.0.0.1", port)).await?);
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        tunnels.spawn(async move { copy_bidirectional(&mut client, &mut server).await });
    }
}

pub async fn a_proxy_is_used_as_kubectl_and_govc_use_it(env: &ClusterEnv) -> Result<()> {
    let (listener, asked) =
        (TcpListener::bind("127.0.0.1:0").await?, Mutex::<Vec<String>>::default());
    let proxy = format!("http://{}", listener.local_addr()?);
    let was_asked_for = async |target: &str| {
        eventually(&format!("a tunnel to {target}"), async || {
            ensure!(asked.lock().expect("no panic").iter().any(|it| it == target));
            Ok(())
        })
        .await
    };
    let story = async {
        for service in [&env.gateway, &env.reconciler] {
            service
                .restart_in(&[("HTTPS_PROXY", &proxy), ("NO_PROXY", "*.corp.test,127.0.0.1")])
                .await?;
        }
        // Only the proxy knows this name.
        let vcenter = env.vcenter.address.replace("127.0.0.1", "vcenter.test");
        let cluster = env.cluster("c").set("VSPHERE_SERVER", &vcenter).create().await?;
        cluster.running(1, 0).await?;
        workload_api_is(env, &cluster, "Reachable", &[]).await?;
        assert!(asked.lock().expect("no panic").iter().all(|target| *target == vcenter));

        let network = &cluster.workload()?.network;
        let mut file: Value = serde_json::from_str(&network.kubeconfig)?;
        file["clusters"][0]["cluster"]["proxy-url"] = proxy.clone().into();
        let data = json!({"data": {"value": STANDARD.encode(file.to_string())}});
        env.kube.patch(kind::SECRET, "c-kubeconfig", data).await?;
        env.reconciler.restart().await?;
        was_asked_for(&network.port.to_string()).await?;
        let report = cli::mooring(env, "doctor", "").await?;
        assert!(!report.printed.contains("Not checked: Nodes"), "{report:?}");
        workload_api_is(env, &cluster, "Reachable", &[]).await
    };
    tokio::select! {
        told = story => told,
        Err(broken) = serve(&listener, &asked) => Err(broken),
    }
}
