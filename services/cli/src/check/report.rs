//! The results of `mooring check`. A table grows as they come, since a scratch VM takes minutes.

use std::{fmt::Display, process::ExitCode};

use anyhow::Result;
use serde::Serialize;

use crate::output::{Format, print_json, print_line, print_row};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Ok,
    Skipped,
    Warning,
    Failed,
}

#[derive(Serialize)]
struct Line {
    check: String,
    result: Verdict,
    detail: String,
}

pub struct Report {
    format: Format,
    lines: Vec<Line>,
}

impl Report {
    pub fn new(format: Format) -> Self {
        Self { format, lines: Vec::new() }
    }

    pub fn add(&mut self, result: Verdict, check: &str, detail: impl Display) -> Result<()> {
        let detail = format!("{detail:#}");
        let label = match result {
            Verdict::Ok => "ok",
            Verdict::Skipped => "skipped",
            Verdict::Warning => "warning",
            Verdict::Failed => "FAILED",
        };
        if self.format == Format::Table {
            print_row([7, 14, 0], [label, check, &detail])?;
        }
        self.lines.push(Line { check: check.to_owned(), result, detail });
        Ok(())
    }

    /// Adds a check's outcome, and passes on what it found if it passed.
    pub fn note<T>(
        &mut self,
        check: &str,
        outcome: Result<T>,
        describe: impl FnOnce(&T) -> String,
    ) -> Result<Option<T>> {
        match &outcome {
            Ok(found) => self.add(Verdict::Ok, check, describe(found))?,
            Err(error) => self.add(Verdict::Failed, check, error)?,
        }
        Ok(outcome.ok())
    }

    /// Each check with its result, and none of the details, which name things.
    pub fn results(&self) -> Vec<(&str, Verdict)> {
        self.lines.iter().map(|line| (line.check.as_str(), line.result)).collect()
    }

    fn failures(&self) -> usize {
        self.lines.iter().filter(|line| line.result == Verdict::Failed).count()
    }

    pub fn has_failure(&self) -> bool {
        self.failures() > 0
    }

    pub fn finish(self) -> Result<ExitCode> {
        match (self.format, self.failures()) {
            (Format::Json, _) => print_json(&self.lines)?,
            (_, 0) => print_line("Nothing failed.")?,
            (_, 1) => print_line("1 check failed.")?,
            (_, count) => print_line(&format!("{count} checks failed."))?,
        }
        Ok(ExitCode::from(if self.has_failure() { 3 } else { 0 }))
    }
}
