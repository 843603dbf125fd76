//! Waiting for conditions. A check says what it saw by failing.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use tokio::time::{Instant, sleep, timeout_at};

/// Long enough for a small, busy machine. Only a failing scenario waits it out.
pub(crate) const DEADLINE: Duration = Duration::from_secs(240);

/// Repeats a check until it passes. `what` completes "waiting for". While mending a scenario, set
/// `MOORING_PATIENCE` to give up after fewer seconds.
pub async fn eventually<T>(what: &str, check: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let patience = std::env::var("MOORING_PATIENCE").ok().map(|seconds| seconds.trim().parse());
    let patience = patience.transpose().context("MOORING_PATIENCE is not a number of seconds")?;
    within(patience.map_or(DEADLINE, Duration::from_secs), what, check).await
}

/// Like [`eventually`], where the time allowed is part of the claim.
pub async fn within<T>(
    limit: Duration,
    what: &str,
    mut check: impl AsyncFnMut() -> Result<T>,
) -> Result<T> {
    let deadline = Instant::now() + limit;
    let mut pause = Duration::from_millis(20);
    let mut last = anyhow!("no answer");
    while Instant::now() < deadline {
        match timeout_at(deadline, check()).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(seen)) => last = seen,
            Err(_) => break,
        }
        sleep(pause).await;
        // Long waits ask less often: the answers cost CPU that the awaited work needs.
        pause = (pause * 3 / 2).min(Duration::from_millis(500));
    }
    bail!("waited {limit:?} for {what}; last saw: {last:#}")
}

/// Fails if a check fails at any time in a period. It shows that something does not happen.
pub async fn throughout(
    period: Duration,
    what: &str,
    mut check: impl AsyncFnMut() -> Result<()>,
) -> Result<()> {
    let start = Instant::now();
    loop {
        let last = start.elapsed() >= period;
        check().await.with_context(|| {
            format!("after {:.1?} it no longer held that {what}", start.elapsed())
        })?;
        if last {
            return Ok(());
        }
        sleep(Duration::from_millis(200)).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_missed_deadline_reports_what_was_last_seen() {
        let waited = within::<()>(Duration::from_millis(200), "rain", async || bail!("sun")).await;
        assert_eq!(waited.unwrap_err().to_string(), "waited 200ms for rain; last saw: sun");
    }

    #[tokio::test]
    async fn a_check_that_hangs_still_meets_the_deadline() {
        let waited =
            within::<()>(Duration::from_millis(50), "rain", async || std::future::pending().await)
                .await;
        assert!(waited.unwrap_err().to_string().ends_with("no answer"));
    }

    #[tokio::test]
    async fn one_lapse_fails_a_period() {
        let mut checks = 0;
        let held = throughout(DEADLINE, "it is dry", async || {
            checks += 1;
            anyhow::ensure!(checks != 2, "rain");
            Ok(())
        });
        assert!(format!("{:#}", held.await.unwrap_err()).ends_with("it is dry: rain"));
    }
}
