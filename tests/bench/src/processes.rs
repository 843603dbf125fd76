//! The CPU time and memory of the lab's programs, from `/proc`.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result};

/// Linux reports CPU time in hundredths of a second.
const TICKS_A_SECOND: f64 = 100.0;

/// The benchmark's own process, which is also the floor.
pub const BENCH: &str = "bench";

/// An amount for each program, which goes by the name of its log and includes its children.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Amounts(BTreeMap<String, f64>);

impl Amounts {
    pub fn of(&self, programs: &[&str]) -> f64 {
        programs.iter().filter_map(|program| self.0.get(*program)).fold(0.0, |sum, it| sum + it)
    }

    pub fn total(&self) -> f64 {
        self.0.values().sum()
    }

    /// A program that has started meanwhile counts from zero.
    pub fn since(mut self, earlier: &Self) -> Self {
        self.0.iter_mut().for_each(|(program, amount)| *amount -= earlier.of(&[program]));
        self
    }

    pub fn plus(mut self, other: Self) -> Self {
        other.0.into_iter().for_each(|(program, amount)| self.add(program, amount));
        self
    }

    fn add(&mut self, program: String, amount: f64) {
        *self.0.entry(program).or_default() += amount;
    }
}

/// In seconds, for the programs that log to this directory.
pub fn cpu(logs: &Path) -> Result<Amounts> {
    measure(logs, |id, stat| {
        // The benchmark's children are counted under their own names.
        let reaped = if id == std::process::id() { 0.0 } else { stat.reaped_ticks };
        Some((stat.ticks + reaped) / TICKS_A_SECOND)
    })
}

/// In MB. The field is `VmRSS` for what is resident now, and `VmHWM` for the most that ever was.
pub fn memory(logs: &Path, field: &str) -> Result<Amounts> {
    measure(logs, |id, _| {
        let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        let line = status.lines().find(|line| line.starts_with(field))?;
        Some(line.split_whitespace().nth(1)?.parse::<f64>().ok()? * 1024.0 / 1e6)
    })
}

fn measure(logs: &Path, amount: impl Fn(u32, &Stat) -> Option<f64>) -> Result<Amounts> {
    let entries = fs::read_dir("/proc").context("reading /proc")?.flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let all: BTreeMap<u32, Stat> = ids.filter_map(|id| Some((id, Stat::read(id)?))).collect();
    let (own, logs) = (std::process::id(), logs.canonicalize()?);
    let program_of = |mut id: u32| {
        if id == own {
            return Some(BENCH.to_owned());
        }
        while all.get(&id)?.parent != own {
            id = all[&id].parent;
        }
        let log = fs::read_link(format!("/proc/{id}/fd/1")).ok()?;
        Some(log.strip_prefix(&logs).ok()?.file_stem()?.to_str()?.to_owned())
    };
    let mut amounts = Amounts::default();
    for (&id, stat) in &all {
        if let Some(program) = program_of(id) {
            amounts.add(program, amount(id, stat).unwrap_or(0.0));
        }
    }
    Ok(amounts)
}

#[derive(Debug, PartialEq)]
struct Stat {
    parent: u32,
    ticks: f64,
    reaped_ticks: f64,
}

impl Stat {
    fn read(id: u32) -> Option<Self> {
        Self::parse(&fs::read_to_string(format!("/proc/{id}/stat")).ok()?)
    }

    fn parse(line: &str) -> Option<Self> {
        let after_name: Vec<_> = line.rsplit_once(") ")?.1.split(' ').collect();
        // Numbered as in proc(5).
        let field = |number: usize| after_name.get(number - 3)?.parse::<f64>().ok();
        Some(Self {
            parent: field(4)? as u32,
            ticks: field(14)? + field(15)?,
            reaped_ticks: field(16)? + field(17)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_with_spaces_and_brackets_does_not_shift_the_fields() {
        let stat = Stat::parse("9 (a) b) S 7 9 9 0 -1 0 0 0 0 0 30 4 500 60 20 0");
        assert_eq!(stat, Some(Stat { parent: 7, ticks: 34.0, reaped_ticks: 560.0 }));
    }
}
