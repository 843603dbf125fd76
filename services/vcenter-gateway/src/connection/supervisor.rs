//! The task behind a connection: logs in while it is used, and out when it is not.

use std::{
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use backon::{BackoffBuilder, ExponentialBuilder};
use mooring_proto::v1::{ErrorReason, Problem};
use tokio::time::{sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use super::{Connection, State, state::Phase};
use crate::flags::Options;

/// Jitter adds up to as much again.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_max_delay(Duration::from_secs(2))
    .with_jitter()
    .without_max_times();
/// For a vCenter that answers and still cannot be used: each attempt costs it a login or a load.
const SLOW_BACKOFF: ExponentialBuilder =
    BACKOFF.with_min_delay(Duration::from_millis(500)).with_max_delay(Duration::from_secs(30));
/// An inventory that stayed current this long ends the back-off.
const STABLE: Duration = Duration::from_secs(10);
const SMALL_INVENTORY: usize = 1 << 20;

pub(super) struct Supervisor {
    pub connection: Arc<Connection>,
    pub options: Options,
    pub stop: CancellationToken,
}

/// A refused password counts, since it is not sent again until its own interval is over.
fn cost_vcenter_nothing(problem: &Problem) -> bool {
    use ErrorReason::{CertificateUntrusted, LoginFailed, VcenterUnreachable};
    matches!(problem.reason(), VcenterUnreachable | CertificateUntrusted | LoginFailed)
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
        let (mut backoff, mut slow_backoff) = (BACKOFF.build(), SLOW_BACKOFF.build());
        let mut held = None;
        connection.change_state(|state| {
            state.phase = Phase::Connecting;
            state.confirmed_at = Instant::now();
        });
        loop {
            // A login is never interrupted: its session could not be ended.
            let (phase, delay) = match connection.log_in(&mut held).await {
                Err(problem) if cost_vcenter_nothing(&problem) => {
                    (Phase::Failing(problem), backoff.next())
                }
                Err(problem) => (Phase::Failing(problem), slow_backoff.next()),
                Ok(session) => {
                    let error = tokio::select! {
                        biased;
                        _ = &mut unwanted => break,
                        error = connection.watch(session, self.options.vcenter_heartbeat) => error,
                    };
                    let (problem, state) = (connection.problem(&error), connection.state());
                    if matches!(state.phase, Phase::Ready(_)) {
                        tracing::warn!(connection = connection.name, cause = %problem, "rebuilding the inventory");
                        slow_backoff = SLOW_BACKOFF.build();
                        if state.inventory.built_at.elapsed() > STABLE {
                            backoff = BACKOFF.build();
                        }
                        (Phase::Connecting, backoff.next())
                    } else {
                        (Phase::Failing(problem), slow_backoff.next())
                    }
                }
            };
            self.enter(phase);
            tokio::select! {
                _ = &mut unwanted => break,
                () = sleep(delay.unwrap_or(STABLE).max(connection.client.retry_after())) => {}
            }
        }
        self.enter(Phase::Idle);
        // After a rotation of the password, its successor needs the room.
        if connection.is_deleted() && connection.state().footprint.bytes() > SMALL_INVENTORY {
            connection.change_state(State::forget_inventory);
        }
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
