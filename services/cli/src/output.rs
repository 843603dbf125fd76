//! Printing: tables for people, JSON for scripts.

use std::io::{self, Write};

use comfy_table::{Table, presets};
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Columns, for reading.
    Table,
    /// Every field, for scripts.
    Json,
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string_pretty(value)?)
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

/// Names come from vCenter, and must not be able to steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// A protobuf enum's value as people would write it: `POWER_STATE_ON` is `on`.
pub fn word(name: &str, prefix: &str) -> String {
    name.trim_start_matches(prefix).to_ascii_lowercase().replace('_', "-")
}
