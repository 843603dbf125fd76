//! Collects the samples: each is printed and saved as it comes, and the table sums them up.

use std::{collections::BTreeMap, fmt, fs, path::PathBuf, time::Instant};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Side {
    Mooring,
    Floor,
    Peer,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}

#[derive(Serialize)]
struct Figure {
    measure: String,
    samples: BTreeMap<Side, Vec<f64>>,
}

#[derive(Serialize)]
struct Results {
    command: Vec<String>,
    machine: String,
    figures: Vec<Figure>,
    /// What the figures were made from, such as the calls by method.
    details: Vec<Value>,
}

pub struct Report {
    path: PathBuf,
    started: Instant,
    results: Mutex<Results>,
}

impl Report {
    pub fn new(path: PathBuf) -> Result<Self> {
        let command = std::env::args().skip(1).collect();
        let results = Results { command, machine: machine()?, figures: vec![], details: vec![] };
        let report = Self { path, started: Instant::now(), results: Mutex::new(results) };
        report.save().map(|()| report)
    }

    pub fn say(&self, news: impl fmt::Display) {
        let seconds = self.started.elapsed().as_secs();
        println!("{:02}:{:02} {news}", seconds / 60, seconds % 60);
    }

    /// Adds a sample to a measure, whose name ends in its unit.
    pub fn add(&self, side: Side, measure: &str, value: f64) {
        self.say(format_args!("{side:7} {measure}: {}", number(value)));
        let figures = &mut self.results.lock().figures;
        let at = figures.iter().position(|figure| figure.measure == measure).unwrap_or_else(|| {
            figures.push(Figure { measure: measure.to_owned(), samples: BTreeMap::new() });
            figures.len() - 1
        });
        figures[at].samples.entry(side).or_default().push(value);
    }

    /// Adds each provider's time as a multiple of the floor's in the same round.
    pub fn compare(&self, measure: &str, round: &BTreeMap<Side, f64>) {
        for (&side, time) in round.iter().filter(|(side, _)| **side != Side::Floor) {
            self.add(side, &format!("{measure}, × the floor"), time / round[&Side::Floor]);
        }
    }

    pub fn detail(&self, side: Side, about: &str, detail: impl Serialize) -> Result<()> {
        self.results.lock().details.push(json!({"side": side, "about": about, "detail": detail}));
        self.save()
    }

    pub fn save(&self) -> Result<()> {
        let json = serde_json::to_vec_pretty(&*self.results.lock())?;
        fs::write(&self.path, json).with_context(|| format!("writing {}", self.path.display()))
    }

    /// In Markdown.
    pub fn table(&self) -> String {
        let results = self.results.lock();
        let mut sides = vec![Side::Mooring, Side::Floor, Side::Peer];
        sides.retain(|side| results.figures.iter().any(|it| it.samples.contains_key(side)));
        let line = |first: &str, cell: &dyn Fn(&Side) -> String| {
            let cells: String = sides.iter().map(|side| format!(" {} |", cell(side))).collect();
            format!("| {first} |{cells}\n")
        };
        let mut table = line("Measure", &Side::to_string);
        table += &line("---", &|_| "---".to_owned());
        for figure in &results.figures {
            let cell =
                |side: &Side| figure.samples.get(side).map_or(String::new(), |it| summary(it));
            table += &line(&figure.measure, &cell);
        }
        let machine = &results.machine;
        format!(
            "{table}\nMedians, with the least and the most in brackets. {machine}. vCenter was simulated."
        )
    }
}

/// By nearest rank, so it is always a value that was measured.
pub fn percentile(samples: &[f64], percent: usize) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() * percent).div_ceil(100).max(1) - 1]
}

fn summary(samples: &[f64]) -> String {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    let last = sorted.len() - 1;
    let median = sorted[last / 2].midpoint(sorted[last.div_ceil(2)]);
    match [median, sorted[0], sorted[last]].map(number) {
        [median, least, most] if least == most => median,
        [median, least, most] => format!("{median} ({least}–{most})"),
    }
}

/// Three significant digits, or all of a whole number.
fn number(value: f64) -> String {
    let whole_digits = value.abs().log10().floor() + 1.0;
    let decimals =
        if value.fract() == 0.0 { 0 } else { (3.0 - whole_digits).clamp(0.0, 4.0) as usize };
    format!("{value:.decimals$}")
}

fn machine() -> Result<String> {
    let field = |file: &str, name: &str| -> Result<String> {
        let text = fs::read_to_string(file)?;
        let found = text.lines().find_map(|line| line.strip_prefix(name)?.split_once(':'));
        Ok(found.map_or("unknown", |(_, value)| value.trim()).to_owned())
    };
    Ok(format!(
        "{} builds on {} cores of {}, with {} of memory",
        if cfg!(debug_assertions) { "Debug" } else { "Release" },
        std::thread::available_parallelism()?,
        field("/proc/cpuinfo", "model name")?,
        field("/proc/meminfo", "MemTotal")?,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_is_the_median_and_the_range() {
        assert_eq!(summary(&[12.345, 0.5, 1234.5]), "12.3 (0.500–1234)");
        assert_eq!(summary(&[4.0, 2.0]), "3 (2–4)");
        assert_eq!(summary(&[0.0]), "0");
    }

    #[test]
    fn the_99th_percentile_of_200_leaves_two_above_it() {
        let samples: Vec<_> = (1..=200).rev().map(f64::from).collect();
        assert_eq!([50, 99, 100].map(|it| percentile(&samples, it)), [100.0, 198.0, 200.0]);
    }
}
