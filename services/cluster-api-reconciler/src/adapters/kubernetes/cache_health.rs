//! Whether the caches show the management cluster as it is. While one may not, nothing is reconciled.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use tokio::sync::watch;

/// A shorter break is not reported. A new pod's first lists fail until its own webhooks are reached,
/// and that needs it to stay ready meanwhile.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct CacheHealth(watch::Sender<BTreeMap<String, Break>>);

/// A kind whose list or watch has failed, and that has not been listed since.
pub struct Break {
    last_confirmed: Instant,
    /// Unset if the kind is not served, which no other replica could mend.
    noticed: Option<Instant>,
}

impl CacheHealth {
    pub(super) fn broke(&self, kind: &str, last_confirmed: Instant, is_served: bool) {
        self.0.send_modify(|breaks| {
            let known =
                breaks.entry(kind.to_owned()).or_insert(Break { last_confirmed, noticed: None });
            known.noticed = is_served.then(|| known.noticed.unwrap_or_else(Instant::now));
        });
    }

    pub(super) fn listed(&self, kind: &str) {
        self.0.send_if_modified(|breaks| breaks.remove(kind).is_some());
    }

    pub fn is_current(&self) -> bool {
        self.0.borrow().is_empty()
    }

    pub fn are_current(&self, kinds: &[String]) -> bool {
        !self.0.borrow().keys().any(|broken| kinds.contains(broken))
    }

    pub async fn becomes(&self, current: bool) {
        let _sender_is_ours =
            self.0.subscribe().wait_for(|breaks| breaks.is_empty() == current).await.is_ok();
    }

    /// The kinds that are worth reporting.
    pub fn stale_kinds(&self) -> Vec<String> {
        let breaks = self.0.borrow();
        breaks
            .iter()
            .filter(|(_, it)| it.last_confirmed.elapsed() > PATIENCE)
            .map(|(kind, _)| kind.clone())
            .collect()
    }

    /// How long the oldest break has been known, of those that another replica may not have.
    pub fn broken_for(&self) -> Duration {
        self.0
            .borrow()
            .values()
            .filter_map(|it| Some(it.noticed?.elapsed()))
            .max()
            .unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_crd_is_reported_and_is_no_cause_to_give_way() {
        let health = CacheHealth::default();
        health.broke("IPAddress", Instant::now() - 2 * PATIENCE, false);
        assert_eq!(
            (health.stale_kinds(), health.broken_for()),
            (vec!["IPAddress".into()], Duration::ZERO)
        );
    }
}
