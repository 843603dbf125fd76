//! The task behind a connection: logs in while it is used, and out when it is not.

use std::{
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::time::{sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use super::{Connection, login::Refusals, state::Phase};
use crate::Options;

/// Jitter adds up to as much again.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_max_delay(Duration::from_secs(2))
    .with_jitter()
    .without_max_times();
/// A session that lasted this long ends the back-off.
const STABLE: Duration = Duration::from_secs(10);

pub(super) struct Supervisor {
    pub connection: Arc<Connection>,
    pub options: Options,
    pub refusals: Arc<Refusals>,
    pub stop: CancellationToken,
}

impl Supervisor {
    pub async fn run(self) {
        let mut usage = self.connection.usage.subscribe();
        while !self.stop.is_cancelled() {
            tokio::select! {
                () = self.stop.cancelled() => return,
                _ = usage.wait_for(|usage| usage.users > 0) => {}
            }
            self.serve().await;
        }
    }

    async fn serve(&self) {
        let connection = &self.connection;
        let mut unwanted = pin!(self.stop.run_until_cancelled(self.disuse()));
        let mut backoff = BACKOFF.build();
        let mut held = None;
        connection.change_state(|state| state.phase = Phase::Connecting);
        loop {
            // A login is never interrupted: its session could not be ended.
            let phase = match connection.log_in(&mut held, &self.refusals).await {
                Err(problem) => Phase::Failing(problem),
                Ok(session) => {
                    let started = Instant::now();
                    let error = tokio::select! {
                        biased;
                        _ = &mut unwanted => break,
                        error = connection.watch(session, self.options.vcenter_heartbeat) => error,
                    };
                    let problem = connection.problem(&error);
                    if matches!(connection.state().phase, Phase::Ready(_)) {
                        tracing::warn!(connection = connection.name, cause = %problem, "rebuilding the inventory");
                        if started.elapsed() > STABLE {
                            backoff = BACKOFF.build();
                        }
                        Phase::Connecting
                    } else {
                        Phase::Failing(problem)
                    }
                }
            };
            self.enter(phase);
            tokio::select! {
                _ = &mut unwanted => break,
                () = sleep(backoff.next().unwrap_or(STABLE)) => {}
            }
        }
        self.enter(Phase::Idle);
        connection.log_out(&mut held).await;
    }

    fn enter(&self, phase: Phase) {
        self.connection.change_state(|state| {
            if let Phase::Failing(problem) = &phase
                && !matches!(&state.phase, Phase::Failing(same) if same == problem)
            {
                tracing::warn!(connection = self.connection.name, %problem, "cannot use vCenter");
            }
            state.phase = phase;
        });
    }

    /// Ends when nobody has used the connection for a while, or at once if it is deleted.
    async fn disuse(&self) {
        let mut changes = self.connection.usage.subscribe();
        loop {
            let usage = *changes.borrow_and_update();
            if usage.users > 0 {
                let _ = changes.changed().await;
                continue;
            }
            let deadline = usage.last_used + self.options.idle_timeout;
            if usage.deleted || timeout_at(deadline.into(), changes.changed()).await.is_err() {
                return;
            }
        }
    }
}
