//! A controller's work queue: one pass at a time for each key, at the earliest time asked for.

use std::{
    collections::{BTreeSet, HashMap},
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::FutureExt;
use jiff::Timestamp;
use mooring_telemetry::{DurableTrace, FinishedSpan, LOG_ONLY_TARGET};
use parking_lot::Mutex;
use tokio::{sync::Notify, task::JoinSet};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::Live;
use crate::{
    context::Context,
    controllers::{Controller, PassResult, earliest, narration},
    state::Key,
    world::ApiError,
};

const PASS_TIMEOUT: Duration = Duration::from_secs(120);
/// A shorter time in the queue is not worth a span.
const NOTABLE_WAIT: Duration = Duration::from_millis(100);
const RECOUNT: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Queue {
    schedule: Mutex<Schedule>,
    changed: Notify,
}

#[derive(Default)]
struct Schedule {
    due: BTreeSet<(Timestamp, Key)>,
    times: HashMap<Key, Timestamp>,
    /// Keys in a pass, with the time of the next one if it has been asked for.
    running: HashMap<Key, Option<Timestamp>>,
    failures: HashMap<Key, u32>,
}

impl Queue {
    pub fn wake(&self, key: Key, at: Timestamp) {
        self.schedule.lock().wake(key, at);
        self.changed.notify_one();
    }
}

impl Schedule {
    fn wake(&mut self, key: Key, at: Timestamp) {
        if let Some(next) = self.running.get_mut(&key) {
            *next = earliest(*next, Some(at));
        } else if self.times.get(&key).is_none_or(|&scheduled| at < scheduled) {
            if let Some(later) = self.times.insert(key.clone(), at) {
                self.due.remove(&(later, key.clone()));
            }
            self.due.insert((at, key));
        }
    }

    fn start(&mut self, now: Timestamp) -> Option<Key> {
        self.due.first().filter(|(at, _)| *at <= now)?;
        let (_, key) = self.due.pop_first()?;
        self.times.remove(&key);
        self.running.insert(key.clone(), None);
        Some(key)
    }

    /// A failed pass is repeated after 0.1 s, doubling to half a minute.
    fn finish(&mut self, key: Key, result: &PassResult, now: Timestamp) {
        let asked = self.running.remove(&key).flatten();
        let failures = self.failures.remove(&key).unwrap_or(0);
        let next = match result {
            Ok(wake_at) => earliest(asked, *wake_at),
            Err(error) => {
                self.failures.insert(key.clone(), failures + 1);
                let retry = now + Duration::from_millis(30_000.min(100 << failures.min(9)));
                // A pass that writes and then fails wakes itself, and must not spin on that.
                if matches!(error, ApiError::Stale) {
                    earliest(asked, Some(retry))
                } else {
                    Some(retry)
                }
            }
        };
        if let Some(at) = next {
            self.wake(key, at.max(now));
        }
    }
}

/// Runs the controller's passes until shutdown, and then waits for those under way.
pub async fn work(
    context: Arc<Context<Live>>,
    controller: Controller,
    concurrency: usize,
    shutdown: &CancellationToken,
) {
    let queue = &context.world.queues[&controller];
    let depth = context
        .metrics
        .queue_depth
        .get_or_create(&[("controller", controller.name().to_owned())])
        .clone();
    let (mut passes, mut counted) = (JoinSet::new(), Instant::now());
    while !shutdown.is_cancelled() {
        let now = context.now();
        let next = {
            let mut schedule = queue.schedule.lock();
            while passes.len() < concurrency
                && let Some(&(due, _)) = schedule.due.first()
                && let Some(key) = schedule.start(now)
            {
                passes.spawn(pass(context.clone(), controller, key, due));
            }
            // Counting at every turn would make a long queue quadratic.
            let mut due = schedule.due.iter().take_while(|(at, _)| *at <= now).peekable();
            if due.peek().is_none() || depth.get() == 0 || counted.elapsed() > RECOUNT {
                depth.set(due.count() as i64);
                counted = Instant::now();
            }
            schedule.due.first().map(|&(at, _)| at).filter(|_| passes.len() < concurrency)
        };
        let until_next = next.map(|at| at.duration_since(now).unsigned_abs());
        tokio::select! {
            Some(Ok((key, result))) = passes.join_next() => queue.schedule.lock().finish(key, &result, context.now()),
            () = tokio::time::sleep(until_next.unwrap_or_default()), if until_next.is_some() => {}
            () = queue.changed.notified() => {}
            () = shutdown.cancelled() => {}
        }
    }
    passes.join_all().await;
}

async fn pass(
    context: Arc<Context<Live>>,
    controller: Controller,
    key: Key,
    due: Timestamp,
) -> (Key, PassResult) {
    let trace = narration::trace_of(&context.objects, controller, &key)
        .unwrap_or_else(DurableTrace::unsampled);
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
    let reconcile =
        AssertUnwindSafe(trace.includes(controller.reconcile(&context, &key))).catch_unwind();
    let result = match tokio::time::timeout(PASS_TIMEOUT, reconcile).instrument(span.clone()).await
    {
        Ok(Ok(result)) => result,
        Ok(Err(_)) => Err(ApiError::Failed("the pass panicked".into())),
        Err(_) => Err(ApiError::Failed("the pass took too long".into())),
    };
    let outcome = match &result {
        Ok(_) => "ok",
        Err(ApiError::Stale) => "stale",
        Err(error) => {
            tracing::warn!(parent: &span, %error, "the pass failed, and will be repeated");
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

#[cfg(test)]
mod tests {
    use super::*;

    fn at(millisecond: i64) -> Timestamp {
        Timestamp::from_millisecond(millisecond).unwrap()
    }

    fn key() -> Key {
        Key::new("ns", "a")
    }

    #[test]
    fn wakes_merge_into_the_earliest() {
        let mut schedule = Schedule::default();
        [30, 10, 20].into_iter().for_each(|time| schedule.wake(key(), at(time)));
        assert_eq!((schedule.start(at(9)), schedule.start(at(10))), (None, Some(key())));
        schedule.finish(key(), &Ok(None), at(11));
        assert_eq!(schedule.start(at(1000)), None);
    }

    #[test]
    fn a_wake_during_a_pass_waits_for_its_end_and_is_not_lost() {
        let mut schedule = Schedule::default();
        schedule.wake(key(), at(0));
        schedule.start(at(0));
        schedule.wake(key(), at(1));
        assert_eq!(schedule.start(at(2)), None);
        schedule.finish(key(), &Ok(Some(at(500))), at(3));
        assert_eq!(schedule.start(at(3)), Some(key()));
    }

    #[test]
    fn failures_back_off_even_if_the_pass_wakes_itself() {
        let mut schedule = Schedule::default();
        schedule.wake(key(), at(0));
        for (start, retry) in [(0, 100), (100, 300), (300, 700)] {
            assert_eq!(schedule.start(at(start)), Some(key()));
            schedule.wake(key(), at(start));
            schedule.finish(key(), &Err(ApiError::Failed(String::new())), at(start));
            assert_eq!(schedule.start(at(retry - 1)), None);
        }
    }
}
