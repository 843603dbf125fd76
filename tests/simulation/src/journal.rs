//! What a run leaves behind: its history, what occurred in it, and the first check that failed.

use std::{collections::BTreeSet, fmt};

use crate::event_queue::{HOUR, MINUTE, Millis, SECOND};

#[derive(Debug, Clone, PartialEq)]
pub struct Violation {
    pub check: &'static str,
    pub what: String,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Journal {
    /// Kept only on request: a failing seed is run again for it.
    pub history: Option<Vec<String>>,
    /// The faults, repairs and rare paths that the run met.
    pub occurred: BTreeSet<String>,
    pub violation: Option<Violation>,
    pub reconciles: u64,
}

impl Journal {
    pub fn write(&mut self, at: Millis, line: fmt::Arguments) {
        if let (Some(history), None) = (&mut self.history, &self.violation) {
            let (hours, minutes, seconds) = (at / HOUR, at % HOUR / MINUTE, at % MINUTE / SECOND);
            history.push(format!("{hours}:{minutes:02}:{seconds:02}.{:03} {line}", at % SECOND));
        }
    }

    pub fn count(&mut self, what: &str) {
        if !self.occurred.contains(what) {
            self.occurred.insert(what.to_owned());
        }
    }
}

/// Adds a line to the history. The arguments are not evaluated unless one is kept.
macro_rules! note {
    ($model:expr, $($line:tt)*) => {
        if $model.journal.history.is_some() {
            let (at, line) = ($model.events.now(), format!($($line)*));
            $model.journal.write(at, format_args!("{line}"));
        }
    };
}

/// Fails the run with the named check, unless the condition holds.
macro_rules! require {
    ($model:expr, $check:expr, $holds:expr, $($what:tt)*) => {{
        let holds: bool = $holds;
        if !holds && $model.journal.violation.is_none() {
            let what = format!($($what)*);
            $crate::journal::note!($model, "VIOLATION {}: {what}", $check);
            $model.journal.violation = Some($crate::journal::Violation { check: $check, what });
        }
    }};
}

pub(crate) use {note, require};
