//! How a wait explains itself, in a form that people and `mooring doctor` can both read.

use std::fmt;

use mooring_syntax::text::printable;
use serde::Serialize;

const NEXT: &str = "\nNext: ";
const COMMAND: &str = "\nCommand: ";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Wait {
    /// What is awaited, or what is wrong.
    pub what: String,
    /// What will happen with nobody's help. Without it, a person is needed.
    pub next: Option<String>,
    /// A command that ends the wait.
    pub command: Option<String>,
}

/// The command that lets one Machine or Node past a brake, or a Machine's deletion past its drain.
pub fn release_command(namespace: Option<&str>, name: &str) -> String {
    format!("mooring release -n {} {name}", namespace.unwrap_or_default())
}

impl Wait {
    pub fn on(what: impl Into<String>) -> Self {
        Self { what: one_line(what), next: None, command: None }
    }

    #[must_use]
    pub fn then(self, next: impl Into<String>) -> Self {
        Self { next: Some(one_line(next)), ..self }
    }

    #[must_use]
    pub fn command(self, command: impl Into<String>) -> Self {
        Self { command: Some(one_line(command)), ..self }
    }

    /// Reads a condition's message. One in another form becomes `what`.
    pub fn parse(message: &str) -> Self {
        let split = |text: &str, marker| match text.split_once(marker) {
            Some((before, after)) => (before.to_owned(), Some(after.to_owned())),
            None => (text.to_owned(), None),
        };
        let (rest, command) = split(message, COMMAND);
        let (what, next) = split(&rest, NEXT);
        Self { what, next, command }
    }
}

/// Keeps text from vCenter or a spec, such as a VM's name, from posing as a command to run.
fn one_line(text: impl Into<String>) -> String {
    printable(&text.into())
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.what)?;
        for (marker, part) in [(NEXT, &self.next), (COMMAND, &self.command)] {
            if let Some(part) = part {
                write!(f, "{marker}{part}")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::{option, prelude::*, test_runner::RngSeed};

    use super::*;

    const TEXT: &str = "(\n|\nNext: |\nCommand: |.){0,12}";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_stays_in_its_part(what in TEXT, next in option::of(TEXT), command in option::of(TEXT)) {
            let mut wait = Wait::on(what);
            wait = next.into_iter().fold(wait, Wait::then);
            wait = command.into_iter().fold(wait, Wait::command);
            prop_assert_eq!(Wait::parse(&wait.to_string()), wait);
        }
    }
}
