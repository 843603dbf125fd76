//! One term as the leader: the caches, which may be filled before it begins, and the controllers.

use std::{sync::Arc, time::Duration};

use anyhow::Context as _;
use futures::future::try_join_all;
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;
use tonic::transport::Channel;

use super::{Flags, early_login, machine_gauges::MachineGauges, workers};
use crate::{
    adapters::{
        Clock, Live, Queue, Signal,
        gateway::connections::Connections,
        kubernetes::{
            cache_health::CacheHealth,
            credential_servers,
            events::{Backlog, Publisher},
            left_records,
            rate_limit::RateLimiter,
            watch::{self, FirstLists},
        },
        workload::{monitor::Tools, registry::WorkloadMonitors},
    },
    controllers::Controllers,
    rules::shared_credentials,
    runtime::{context::Context, metrics::Metrics},
    state::Controller,
};

/// How long reconciles under way get to end. Every step is safe to cut short.
const DRAIN_TIME: Duration = Duration::from_secs(5);

/// Until it is run, it only reads. Dropping it ends its watches.
pub struct Term<'a> {
    flags: &'a Flags,
    context: Arc<Context<Live>>,
    events: Backlog,
    /// These run for ever, so the end of one is a panic, and with it would go our view of the world.
    essential: JoinSet<()>,
    listed: FirstLists,
    shutdown: CancellationToken,
}

impl<'a> Term<'a> {
    /// Starts to fill the caches.
    pub fn prepare(
        flags: &'a Flags,
        client: kube::Client,
        gateway: Channel,
        metrics: Metrics,
        shutdown: CancellationToken,
    ) -> Self {
        let (signals, news) = mpsc::channel(1024);
        let (clock, (publisher, events)) = (Clock::start(), Publisher::new());
        let queues = Controller::ALL.iter().map(|&controller| (controller, Queue::default()));
        let live = Live {
            queues: queues.collect(),
            vcenters: Connections::new(
                gateway,
                client.clone(),
                flags.credentials_file.clone(),
                signals.clone(),
                shutdown.clone(),
            ),
            workloads: WorkloadMonitors::new(Tools {
                clock,
                management: client.clone(),
                events: publisher.clone(),
                metrics: metrics.clone(),
                signals,
                probe_interval: flags.workload_probe_interval,
                lease_timeout: flags.settings.node_lease_timeout,
                budget: flags.memory.budget("workload clusters", 3),
            }),
            rate_limiter: RateLimiter::new(flags.kube_api_qps, flags.kube_api_burst),
            object_reads: Default::default(),
            metadata_reads: Default::default(),
            metrics: metrics.clone(),
            events: publisher,
            caches: Arc::default(),
            clock,
            client,
        };
        let context = Arc::new(Context::new(live, flags.settings.clone(), metrics));
        let mut essential = JoinSet::new();
        essential.spawn(dispatch(context.clone(), news));
        let listed = watch::start_all(&context, &mut essential);
        Self { flags, context, events, essential, listed, shutdown }
    }

    pub fn caches(&self) -> Arc<CacheHealth> {
        self.context.world.caches.clone()
    }

    /// Runs the controllers until shutdown.
    pub async fn run(self, gauges: &MachineGauges) -> anyhow::Result<()> {
        let Self { flags, context, events, mut essential, listed, shutdown } = self;
        context.metrics.leader.set(1);
        events.start(context.world.client.clone(), &flags.settings.scope.records_namespace);
        // However this ends, as by the loss of the Lease, the gateway keeps its connections for the next
        // leader, with what they know of VMs that have left.
        let _keep_connections = shutdown.clone().drop_guard();

        let (servers_in_use, awaited) = oneshot::channel();
        essential.spawn(credential_servers::follow(context.clone(), awaited));
        // A reconcile of half-filled caches would take objects for gone.
        let filled = async {
            let (kinds, lists): (Vec<_>, Vec<_>) = listed.for_logins.into_iter().unzip();
            try_join_all(lists).await?;
            tokio::select! {
                biased;
                listed = try_join_all(listed.others) => listed,
                never = early_login::log_in(&context, &kinds) => match never {},
            }
        };
        let Some(filled) = shutdown.run_until_cancelled(filled).await else { return Ok(()) };
        filled.context("a watch ended before its first list")?;
        tracing::info!("the caches are filled; starting the controllers");
        mooring_limits::release_free_memory();
        gauges.begin(&context);
        // If its receiver has ended, `essential` tells.
        let _ = servers_in_use.send(shared_credentials::in_use(&context));
        essential.spawn(left_records::follow(context.clone()));

        let controllers = Arc::new(Controllers::default());
        let workers = JoinSet::from_iter(Controller::ALL.iter().map(|&controller| {
            let (limit, shutdown) = (flags.concurrency.of(controller), shutdown.clone());
            workers::work(context.clone(), controllers.clone(), controller, limit, shutdown)
        }));
        tokio::select! {
            _ = workers.join_all() => {}
            () = async { shutdown.cancelled().await; tokio::time::sleep(DRAIN_TIME).await } => {}
            ended = essential.join_next() => anyhow::bail!("a background task ended: {ended:?}"),
        }
        context.world.events.flush().await;
        Ok(())
    }
}

async fn dispatch(context: Arc<Context<Live>>, mut news: mpsc::Receiver<Signal>) {
    while let Some(signal) = news.recv().await {
        match signal {
            Signal::AccessChanged(cluster) => context.access_changed(&cluster),
            Signal::ConnectionChanged(connection) => {
                for cluster in context.world.vcenters.users_of(connection) {
                    context.access_changed(&cluster);
                }
            }
            Signal::Gateway(connection, event) => {
                context.gateway_reported(&context.world.vcenters.users_of(connection), &event)
            }
            Signal::WorkloadChanged(cluster) => context.workload_changed(&cluster),
        }
    }
}
