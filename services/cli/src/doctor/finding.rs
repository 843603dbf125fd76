//! One thing that is wrong, or being waited for.

use std::time::Duration;

use jiff::Timestamp;
use mooring_api::{
    status::{reason::Reason, wait::Wait},
    v1beta2::Condition,
};
use serde::Serialize;

/// Whose wait it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    Mooring,
    ClusterApi,
    Capv,
    /// It is in no condition; the doctor saw it.
    Doctor,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// Such as `Machine/web-1`.
    pub subject: String,
    pub source: Source,
    pub reason: String,
    pub since: Option<Timestamp>,
    #[serde(flatten)]
    pub wait: Wait,
    pub needs_person: bool,
    /// The subjects that have the same cause, and no finding of their own for it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub affects: Vec<String>,
    /// Of the machine's deletion, repair or provisioning, whichever it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_id: Option<String>,
    /// While CAPV is in charge: what Mooring would do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after_switch: Option<String>,
    /// What it would do besides, once the cluster is set to `replace`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub under_replace: Option<String>,
}

#[derive(Debug, Clone, Copy)]
pub struct Clock {
    pub now: Timestamp,
    /// How long a wait with no deadline may last before it needs a person.
    pub overdue_after: Duration,
}

impl Finding {
    /// It needs a person unless the wait says what happens next.
    pub fn new(subject: &str, source: Source, reason: Reason, wait: Wait) -> Self {
        Self::quoting(subject, source, reason.as_str(), wait)
    }

    /// With the reason of a condition, which another program may have written.
    pub fn quoting(subject: &str, source: Source, reason: &str, wait: Wait) -> Self {
        let needs_person = wait.next.is_none();
        Self {
            subject: subject.to_owned(),
            source,
            reason: reason.to_owned(),
            since: None,
            wait,
            needs_person,
            affects: vec![],
            trace_id: None,
            after_switch: None,
            under_replace: None,
        }
    }

    /// Something worth knowing, which needs nobody.
    pub fn note(subject: &str, reason: Reason, what: impl Into<String>) -> Self {
        Self { needs_person: false, ..Self::new(subject, Source::Doctor, reason, Wait::on(what)) }
    }

    #[must_use]
    pub fn after_switch(self, text: impl Into<String>) -> Self {
        Self { after_switch: Some(text.into()), ..self }
    }

    #[must_use]
    pub fn under_replace(self, text: impl Into<String>) -> Self {
        Self { under_replace: Some(text.into()), ..self }
    }

    pub fn of(subject: &str, condition: &Condition) -> Self {
        let wait = Wait::parse(&condition.message);
        Self::quoting(subject, Source::Mooring, &condition.reason, wait)
            .since(condition.last_transition_time.0)
    }

    #[must_use]
    pub fn since(self, time: impl Into<Option<Timestamp>>) -> Self {
        Self { since: time.into(), ..self }
    }

    /// For a wait with no deadline: what has not ended by now is unlikely to.
    #[must_use]
    pub fn limited_by(self, clock: Clock) -> Self {
        let waited = self.since.map(|since| clock.now.duration_since(since).as_secs_f64());
        let overdue = waited.is_some_and(|waited| waited > clock.overdue_after.as_secs_f64());
        Self { needs_person: self.needs_person || overdue, ..self }
    }
}
