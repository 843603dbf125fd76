//! PEM files, as people put them together.

use crate::BOM;

/// Gives each marker a line of its own. A PEM parser skips what is not at the start of a line, so
/// files that were joined with no newline or with a byte order mark, or that were indented, would
/// silently lose a certificate.
pub fn tidy(pem: &str) -> String {
    let apart = pem.replace(BOM, "").replace("-----BEGIN ", "\n-----BEGIN ");
    apart
        .split(['\r', '\n'])
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .flat_map(|line| [line, "\n"])
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const ONE: &str = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn files_are_found_however_they_were_saved_and_joined(
            files in prop::collection::vec(("\u{FEFF}?", "(\r\n|\n|\r| \n  )", "(\r?\n)?"), 1..4),
        ) {
            let saved = files.iter().map(|(start, line_end, end)| format!("{start}{}{end}", ONE.trim_end().replace('\n', line_end)));
            prop_assert_eq!(tidy(&saved.collect::<String>()), ONE.repeat(files.len()));
        }
    }
}
