//! Printing: tables for people, JSON for scripts.

use std::{
    fs::OpenOptions,
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use anyhow::{Context, Result, bail};
use comfy_table::{Table, presets};
use mooring_syntax::text::printable_lines;
use serde::Serialize;

pub use mooring_syntax::text::printable;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Columns, for reading.
    Table,
    /// Every field, for scripts.
    Json,
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable_lines(&serde_json::to_string_pretty(value)?))
}

/// For a stream: one object a line.
pub fn print_json_line(value: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(&serde_json::to_string(value)?))
}

/// For a stream, whose columns cannot be measured first.
pub fn print_row<const N: usize>(
    widths: [usize; N],
    cells: [impl AsRef<str>; N],
) -> io::Result<()> {
    let padded = cells.iter().zip(widths).map(|(cell, width)| match cell.as_ref() {
        "" => format!("{:width$}", "-"),
        text => format!("{text:width$}"),
    });
    print_line(padded.collect::<Vec<_>>().join("   ").trim_end())
}

pub fn print_line(line: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(line))
}

/// An empty cell shows as a dash, so that columns can be counted.
pub fn print_table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    for row in rows {
        table.add_row(
            row.map(|cell| if cell.is_empty() { "-".to_owned() } else { printable(&cell) }),
        );
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 3));
    }
    writeln!(io::stdout(), "{}", table.trim_fmt())
}

/// A protobuf enum's value as people would write it: `POWER_STATE_ON` is `on`.
pub fn word(name: &str, prefix: &str) -> String {
    name.trim_start_matches(prefix).to_ascii_lowercase().replace('_', "-")
}

/// What a command that changes something prints when it is done.
pub fn print_changes(format: Format, changes: &[String]) -> io::Result<()> {
    match format {
        Format::Json => print_json(&serde_json::json!({ "changes": changes })),
        Format::Table => changes.iter().try_for_each(|change| print_line(change)),
    }
}

#[derive(clap::Args)]
pub struct Consent {
    /// Go ahead without asking.
    #[arg(short, long)]
    yes: bool,
}

impl Consent {
    /// Says what will be lost, and fails unless the operator agrees to it.
    pub fn obtain(&self, consequences: &[String], question: &str) -> Result<()> {
        for line in consequences {
            eprintln!("{}", printable(line));
        }
        if self.yes {
            return Ok(());
        }
        eprint!("{} [y/N] ", printable(question));
        let mut reply = String::new();
        if io::stdin().read_line(&mut reply)? == 0 {
            eprintln!();
            bail!(
                "nothing was changed, since the question could not be asked or answered; pass --yes"
            );
        } else if !matches!(reply.trim().to_ascii_lowercase().as_str(), "y" | "yes") {
            bail!("nothing was changed");
        }
        Ok(())
    }
}

pub fn gib(bytes: i64) -> String {
    format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30))
}

/// Writes a file that only its owner can read, and never in place of another.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path);
    file.and_then(|mut file| file.write_all(bytes))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// For a file's name.
pub fn time_stamp() -> String {
    jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S").to_string()
}
