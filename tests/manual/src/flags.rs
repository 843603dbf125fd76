//! A program's `--help`, as Markdown.

use clap::{Arg, Command};

use crate::{row, table};

/// A section for the command, and one for each command below it. `name` includes those above it.
pub fn sections(name: &str, command: &Command) -> String {
    let mut text = format!("\n## {name}\n");
    let about = command.get_long_about().or(command.get_about());
    for paragraph in about.into_iter().chain(command.get_after_help()) {
        text += &format!("\n{}\n", sentence(&paragraph.to_string()));
    }
    let arguments: Vec<_> = command.get_arguments().filter(|it| !it.is_hide_set()).collect();
    if !arguments.is_empty() {
        text += &table(&["Argument", "Default", "Meaning"]);
        text.extend(arguments.into_iter().map(describe));
    }
    text.extend(
        command
            .get_subcommands()
            .map(|below| sections(&format!("{name} {}", below.get_name()), below)),
    );
    text
}

fn describe(argument: &Arg) -> String {
    let takes_value = argument.get_action().takes_values();
    let value = argument.get_value_names().filter(|_| takes_value).map(|names| names.join(" "));
    let short = argument.get_short().map(|letter| format!("-{letter},"));
    let long = argument.get_long().map(|word| format!("--{word}"));
    let usage = Vec::from_iter([short, long, value].into_iter().flatten()).join(" ");
    let defaults = argument.get_default_values().iter().filter(|_| takes_value);
    let default = Vec::from_iter(
        defaults
            .map(|it| it.to_string_lossy())
            .filter(|it| !it.is_empty())
            .map(|it| format!("`{it}`")),
    );

    let help = argument.get_long_help().or(argument.get_help());
    let mut meaning = Vec::from_iter(help.map(|help| sentence(&help.to_string())));
    let choices = Vec::from_iter(
        argument.get_possible_values().iter().map(|it| format!("`{}`", it.get_name())),
    );
    if takes_value && !choices.is_empty() {
        meaning.push(format!("The values are {}.", choices.join(", ")));
    }
    meaning.extend(
        argument.get_env().map(|variable| format!("`{}` sets it too.", variable.display())),
    );
    row(&[&format!("`{usage}`"), &default.join(", "), &meaning.join(" ")])
}

/// clap drops the last full stop.
fn sentence(text: &str) -> String {
    let escaped = if text.contains('`') { text.to_owned() } else { text.replace('*', r"\*") };
    format!("{}.", escaped.trim_end_matches('.'))
}
