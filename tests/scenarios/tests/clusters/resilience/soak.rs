//! A few rounds of `make soak`.

use std::{cell::RefCell, time::Duration};

use anyhow::{Context, Result};
use mooring_lab::{ClusterEnv, soak};

pub async fn overlapping_faults_leave_nothing_stuck_or_leaked(env: &ClusterEnv) -> Result<()> {
    let plan = soak::Plan {
        clusters: 2,
        faults: 18,
        duration: Duration::ZERO,
        faults_per_round: 6,
        spacing: Duration::from_secs(3),
        seed: 1,
        is_alone: false,
    };
    let (report, history) = (RefCell::default(), RefCell::new(Vec::new()));
    let outcome =
        soak::run(env, &plan, &report, |line| history.borrow_mut().push(line.to_owned())).await;
    outcome.with_context(|| format!("{}\n{}", history.borrow().join("\n"), report.borrow()))
}
