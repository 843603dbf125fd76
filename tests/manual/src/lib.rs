//! Reads the manual's pages, and writes those that are generated. `make reference` renews them.

pub mod flags;
mod page;

use std::path::PathBuf;

pub use page::Page;

/// The checkout's root. Cargo runs a test in its package, and each that asks is two levels down.
pub fn root() -> PathBuf {
    std::env::current_dir().expect("a test has a directory").join("../..")
}

/// Fails unless a page of `docs/reference` has this text. With `UPDATE_EXPECT` set, it is rewritten.
pub fn assert_generated(file: &str, text: &str) {
    let page = format!("<!-- `make reference` writes this page from the code. -->\n\n{text}");
    expect_test::expect_file![root().join("docs/reference").join(file)].assert_eq(&page);
}

/// A row of a table.
pub fn row(cells: &[&str]) -> String {
    let cell = |text: &&str| {
        format!(" {} |", Vec::from_iter(text.split_whitespace()).join(" ").replace('|', r"\|"))
    };
    format!("|{}\n", String::from_iter(cells.iter().map(cell)))
}

/// The start of a table, under its heading.
pub fn table(columns: &[&str]) -> String {
    format!("\n{}|{}\n", row(columns), "---|".repeat(columns.len()))
}
