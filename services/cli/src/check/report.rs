//! The results of `mooring check`. A table grows as they come, since a scratch VM takes minutes.

use std::{fmt::Display, process::ExitCode};

use anyhow::Result;
use serde::Serialize;

use crate::output::{Format, print_json, print_line, print_row};

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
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
    /// The objects of a manifest that it is about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    objects: Vec<String>,
}

pub struct Report {
    format: Format,
    lines: Vec<Line>,
}

impl Report {
    pub fn new(format: Format) -> Self {
        Self { format, lines: Vec::new() }
    }

    /// One that only collects, for [`Self::merge`].
    pub fn silent() -> Self {
        Self::new(Format::Json)
    }

    pub fn add(&mut self, result: Verdict, check: &str, detail: impl Display) -> Result<()> {
        self.push(Line {
            check: check.to_owned(),
            result,
            detail: format!("{detail:#}"),
            objects: vec![],
        })
    }

    /// Adds the results of several objects, each once.
    pub fn merge(&mut self, parts: Vec<(String, Self)>) -> Result<()> {
        let mut merged: Vec<Line> = vec![];
        for (title, part) in parts {
            for line in part.lines {
                match merged
                    .iter_mut()
                    .find(|it| (&it.check, &it.detail) == (&line.check, &line.detail))
                {
                    Some(same) if same.objects.contains(&title) => {}
                    Some(same) => same.objects.push(title.clone()),
                    None => merged.push(Line { objects: vec![title.clone()], ..line }),
                }
            }
        }
        merged.into_iter().try_for_each(|line| self.push(line))
    }

    fn push(&mut self, line: Line) -> Result<()> {
        let label = match line.result {
            Verdict::Ok => "ok",
            Verdict::Skipped => "skipped",
            Verdict::Warning => "warning",
            Verdict::Failed => "FAILED",
        };
        if self.format == Format::Table {
            print_row([7, 14, 0], [label, &line.check, &line.detail])?;
            if line.result != Verdict::Ok && !line.objects.is_empty() {
                print_row([7, 14, 0], [" ", " ", &format!("in {}", line.objects.join(", "))])?;
            }
        }
        self.lines.push(line);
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
