//! Times how long a VM has been missing.

use jiff::Timestamp;

use super::{Answer, Finding};

/// Since when every lookup, on one unbroken inventory, has found a VM missing.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct MissingTimer(Option<(String, Timestamp)>);

impl MissingTimer {
    pub fn note(&mut self, finding: &Finding, now: Timestamp) {
        let epoch = &finding.inventory_epoch;
        let running = self.0.take().filter(|(started_in, _)| started_in == epoch);
        if matches!(finding.answer, Answer::Missing(_)) {
            self.0 = running.or_else(|| Some((epoch.clone(), now)));
        }
    }

    pub fn since(&self) -> Option<Timestamp> {
        self.0.as_ref().map(|&(_, since)| since)
    }
}
