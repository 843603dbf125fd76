//! Wires the service together, runs it while it leads, and stops it cleanly.

use std::{sync::Arc, time::Duration};

use anyhow::Context as _;
use k8s_openapi::api::core::v1::Namespace;
use kube::config::{KubeConfigOptions, Kubeconfig};
use mooring_api::{
    capi::{Cluster, Machine, MachineDeployment, MachineHealthCheck},
    ipam::{IPAddress, IPAddressClaim},
    v1beta2::{
        VSphereCluster, VSphereClusterIdentity, VSphereDeploymentZone, VSphereFailureDomain,
        VSphereMachine, VSphereMachineTemplate, VSphereRemediation, VSphereVM,
    },
};
use mooring_telemetry::Diagnostics;
use tokio::{sync::mpsc, task::JoinSet};
use tokio_util::sync::CancellationToken;
use tonic::transport::Channel;

use super::{
    Clock, Flags, Live, Signal,
    census::Census,
    events::Publisher,
    leader::Election,
    pacer::Pacer,
    queue,
    vcenters::Connections,
    watch::{self, Presence},
    workloads::Followed,
};
use crate::{context::Context, controllers::Controller, metrics::Metrics, webhooks};

/// How long passes under way get to end. Every step is safe to cut short.
const DRAIN_TIME: Duration = Duration::from_secs(5);

pub async fn serve(flags: &Flags, shutdown: CancellationToken) -> anyhow::Result<()> {
    flags.check()?;
    for gate in &flags.settings.feature_gates.without_effect {
        tracing::warn!(gate, "this feature gate of CAPV's has no effect");
    }
    let (metrics, census) = (Metrics::default(), Census::default());
    let mut registry = metrics.registry();
    registry.register_collector(Box::new(census.clone()));
    let diagnostics = Diagnostics::start(&flags.telemetry, registry).await?;
    // They come first and go last: until they answer, objects stored as v1beta1 cannot be listed.
    let webhooks = webhooks::Server::start(&flags.webhooks).await?;
    if flags.webhooks.webhooks_only {
        diagnostics.set_ready(true);
        shutdown.cancelled().await;
    } else {
        control(flags, metrics, &census, &diagnostics, shutdown).await?;
    }
    if let Some(webhooks) = webhooks {
        webhooks.stop().await;
    }
    Ok(())
}

async fn control(
    flags: &Flags,
    metrics: Metrics,
    census: &Census,
    diagnostics: &Diagnostics,
    shutdown: CancellationToken,
) -> anyhow::Result<()> {
    let client =
        super::client(kube_config(flags).await?).context("the kubeconfig is not usable")?;
    let gateway = flags.gateway_tls.dialer().await?.channel(&flags.gateway);
    // A replica that waits for the Lease is ready: it serves the webhooks, and would take over.
    diagnostics.set_ready(true);

    let Some(mut election) = Election::new(&client, &flags.election) else {
        return lead(flags, client, gateway, metrics, census, shutdown).await;
    };
    if shutdown.run_until_cancelled(election.win()).await.is_none() {
        return Ok(());
    }
    tokio::select! {
        outcome = lead(flags, client, gateway, metrics, census, shutdown) => outcome?,
        () = election.hold() => anyhow::bail!("the leader Lease could not be renewed, so another replica may be acting"),
    }
    election.resign().await;
    Ok(())
}

async fn kube_config(flags: &Flags) -> anyhow::Result<kube::Config> {
    // A parser's message may quote the file, and with it a key.
    let Some(path) = &flags.kubeconfig else {
        let unusable = "no usable kubeconfig or service account was found; pass --kubeconfig";
        return kube::Config::infer().await.ok().context(unusable);
    };
    let flag = format!("--kubeconfig {}", path.display());
    std::fs::File::open(path).with_context(|| format!("cannot read {flag}"))?;
    let file =
        Kubeconfig::read_from(path).ok().with_context(|| format!("{flag} is not a kubeconfig"))?;
    let config = kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await;
    config.with_context(|| format!("{flag} is not usable"))
}

async fn lead(
    flags: &Flags,
    client: kube::Client,
    gateway: Channel,
    metrics: Metrics,
    census: &Census,
    shutdown: CancellationToken,
) -> anyhow::Result<()> {
    metrics.leader.set(1);
    let (signals, news) = mpsc::channel(1024);
    let (clock, events) = (Clock::start(), Publisher::start(client.clone()));
    let live = Live {
        queues: Controller::ALL.map(|controller| (controller, Arc::default())).into(),
        vcenters: Connections::new(
            gateway,
            client.clone(),
            flags.credentials_file.clone(),
            signals.clone(),
            shutdown.clone(),
        ),
        workloads: Followed::new(
            flags,
            clock,
            client.clone(),
            events.clone(),
            metrics.clone(),
            signals,
        ),
        pacer: Pacer::new(flags.kube_api_qps, flags.kube_api_burst),
        metrics: metrics.clone(),
        clock,
        client,
        events,
    };
    let context = Arc::new(Context::new(live, flags.settings.clone(), metrics));

    // These run for ever, so the end of one is a panic, and with it would go our view of the world.
    let mut essential = JoinSet::new();
    essential.spawn(dispatch(context.clone(), news));
    let namespace = &flags.settings.scope.namespace;
    let listed = futures::future::join_all([
        watch::start::<Cluster>(&context, namespace, Presence::Required, &mut essential),
        watch::start::<Machine>(&context, namespace, Presence::Required, &mut essential),
        watch::start::<MachineHealthCheck>(&context, namespace, Presence::Required, &mut essential),
        watch::start::<VSphereCluster>(&context, namespace, Presence::Required, &mut essential),
        watch::start::<VSphereMachine>(&context, namespace, Presence::Required, &mut essential),
        watch::start::<VSphereVM>(&context, namespace, Presence::Required, &mut essential),
        watch::start::<VSphereRemediation>(&context, namespace, Presence::Optional, &mut essential),
        watch::start::<MachineDeployment>(&context, namespace, Presence::Required, &mut essential),
        watch::start::<Namespace>(&context, namespace, Presence::Required, &mut essential),
        watch::start::<VSphereMachineTemplate>(
            &context,
            namespace,
            Presence::Required,
            &mut essential,
        ),
        watch::start::<VSphereClusterIdentity>(
            &context,
            namespace,
            Presence::Required,
            &mut essential,
        ),
        watch::start::<VSphereDeploymentZone>(
            &context,
            namespace,
            Presence::Required,
            &mut essential,
        ),
        watch::start::<VSphereFailureDomain>(
            &context,
            namespace,
            Presence::Required,
            &mut essential,
        ),
        watch::start::<IPAddressClaim>(&context, namespace, Presence::Required, &mut essential),
        watch::start::<IPAddress>(&context, namespace, Presence::Required, &mut essential),
    ]);
    // A pass over half-filled caches would take objects for gone.
    let Some(listed) = shutdown.run_until_cancelled(listed).await else { return Ok(()) };
    anyhow::ensure!(listed.iter().all(Result::is_ok), "a watch ended before its first list");
    tracing::info!("the caches are filled; starting the controllers");
    census.begin(&context);

    let controllers = Controller::ALL.map(|controller| {
        queue::work(context.clone(), controller, flags.concurrency.of(controller), &shutdown)
    });
    tokio::select! {
        _ = futures::future::join_all(controllers) => {}
        () = async { shutdown.cancelled().await; tokio::time::sleep(DRAIN_TIME).await } => {}
        ended = essential.join_next() => anyhow::bail!("a background task ended: {ended:?}"),
    }
    context.world.events.flush().await;
    Ok(())
}

async fn dispatch(context: Arc<Context<Live>>, mut news: mpsc::Receiver<Signal>) {
    while let Some(signal) = news.recv().await {
        match signal {
            Signal::AccessChanged(cluster) => context.access_changed(&cluster),
            Signal::Gateway(link, event) => {
                context.gateway_reported(&context.world.vcenters.users_of(link), &event)
            }
            Signal::WorkloadChanged(cluster) => context.workload_changed(&cluster),
        }
    }
}
