//! Runs a controller's reconciles as they fall due, each with a timeout, a span and metrics.

use std::{
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::FutureExt;
use jiff::Timestamp;
use mooring_telemetry::{DurableTrace, FinishedSpan, LOG_ONLY_TARGET};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::{
    adapters::Live,
    controllers::Controllers,
    runtime::{
        context::Context,
        fair_share::{FairShare, Priority, Tenant},
        queue::ReconcileResult,
        resync, spans,
        world::ApiError,
    },
    state::{Controller, Key},
};

const RECONCILE_TIMEOUT: Duration = Duration::from_secs(120);
/// A shorter time in the queue is not worth a span.
const NOTABLE_WAIT: Duration = Duration::from_millis(100);

/// A new leader looks at every object. For this long, those that wait go before those that are well.
const CATCHING_UP: Duration = Duration::from_secs(60);
/// After so many reconciles, the next pause gives their memory back.
const LARGE_BATCH: usize = 500;

/// Runs the controller's reconciles until shutdown, and then waits for those under way.
pub async fn work(
    context: Arc<Context<Live>>,
    controllers: Arc<Controllers>,
    controller: Controller,
    concurrency: usize,
    shutdown: CancellationToken,
) {
    let queue = &context.world.queues[&controller];
    let depth = context
        .metrics
        .queue_depth
        .get_or_create(&[("controller", controller.name().to_owned())])
        .clone();
    let (mut running, mut share) = (JoinSet::new(), FairShare::new(concurrency));
    let caches = &context.world.caches;
    let (caught_up_by, mut ended) = (context.now() + CATCHING_UP, 0);
    while !shutdown.is_cancelled() {
        let now = context.now();
        let mut fallen_due = vec![];
        let next = {
            let mut schedule = queue.schedule.lock();
            while let Some(due) = schedule.next_due()
                && let Some(key) = schedule.start(now)
            {
                fallen_due.push((key, due));
            }
            schedule.next_due()
        };
        for (key, due) in fallen_due {
            let is_urgent =
                now < caught_up_by && resync::is_waiting(&context.objects, controller, &key);
            let priority = if is_urgent { Priority::Urgent } else { Priority::Routine };
            share.push(Tenant::of(&context.objects, controller, &key), key, due, priority);
        }
        // A cache that has fallen behind would take objects for gone, or miss a pause.
        let is_current = caches.is_current();
        while is_current && let Some((tenant, key, due)) = share.start() {
            queue.schedule.lock().begin(&key);
            let reconcile = reconcile(context.clone(), controllers.clone(), controller, key, due);
            running.spawn(reconcile.map(|ended| (tenant, ended)));
        }
        depth.set(share.waiting() as i64);
        if running.is_empty() && ended >= LARGE_BATCH {
            mooring_limits::release_free_memory();
            ended = 0;
        }
        let until_next = next.map(|at| at.duration_since(now).unsigned_abs());
        tokio::select! {
            Some(Ok((tenant, (key, result)))) = running.join_next() => {
                share.finish(&tenant);
                ended += 1;
                queue.schedule.lock().finish(key, &result, context.now());
            }
            () = tokio::time::sleep(until_next.unwrap_or_default()), if until_next.is_some() => {}
            () = queue.changed.notified() => {}
            () = caches.becomes(true), if !is_current => {}
            () = shutdown.cancelled() => {}
        }
    }
    running.join_all().await;
}

async fn reconcile(
    context: Arc<Context<Live>>,
    controllers: Arc<Controllers>,
    controller: Controller,
    key: Key,
    due: Timestamp,
) -> (Key, ReconcileResult) {
    let trace =
        spans::trace_of(&context.objects, controller, &key).unwrap_or_else(DurableTrace::unsampled);
    if context.now() > due + NOTABLE_WAIT {
        let attributes = vec![("mooring.controller", controller.name().to_owned())];
        trace.add(FinishedSpan {
            name: "wait in the work queue".to_owned(),
            start: due.into(),
            attributes,
            failure: None,
        });
    }
    let span = tracing::info_span!(
        target: LOG_ONLY_TARGET,
        parent: None,
        "reconcile",
        controller = controller.name(),
        object = %key,
        trace_id = trace.trace_id(),
    );
    let started = Instant::now();
    // It is large, and each wrapper would copy it.
    let reconcile = Box::pin(controllers.reconcile(&context, controller, &key));
    let reconcile = AssertUnwindSafe(trace.includes(reconcile)).catch_unwind();
    let result =
        match tokio::time::timeout(RECONCILE_TIMEOUT, reconcile).instrument(span.clone()).await {
            Ok(Ok(result)) => result,
            Ok(Err(_)) => Err(ApiError::Failed("the reconcile panicked".into())),
            Err(_) => Err(ApiError::Failed("the reconcile took too long".into())),
        };
    let outcome = match &result {
        Ok(_) => "ok",
        Err(error) if error.is_race() => "stale",
        Err(error) => {
            span.in_scope(|| tracing::warn!(%error, "the reconcile failed, and will be repeated"));
            "error"
        }
    };
    let label = ("controller", controller.name().to_owned());
    context
        .metrics
        .reconciles
        .get_or_create(&[label.clone(), ("outcome", outcome.to_owned())])
        .inc();
    context
        .metrics
        .reconcile_seconds
        .get_or_create(&[label])
        .observe(started.elapsed().as_secs_f64());
    (key, result)
}
