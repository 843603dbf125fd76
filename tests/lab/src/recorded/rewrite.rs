//! Fits a recording's text to the lab and the moment in which it is loaded.

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use regex::{Captures, Regex};

/// From a recorded word to the one that takes its place.
pub(super) type Renames = BTreeMap<String, String>;

/// Replaces all at once, since one word's replacement may be another of the old words.
pub(super) fn rename(text: &str, renames: &Renames) -> Result<String> {
    // In reverse order, a word comes before any that it starts with.
    let words: Vec<_> = renames.keys().rev().map(|word| regex::escape(word)).collect();
    let any = Regex::new(&format!(r"(?:{})(?-u:\b)", words.join("|")))?;
    Ok(any.replace_all(text, |found: &Captures| renames[&found[0]].clone()).into_owned())
}

/// Moves every timestamp as far as `now` is from `then`, so that no deadline has run out meanwhile.
pub(super) fn shift_times(text: &str, then: SystemTime, now: SystemTime) -> Result<String> {
    let ahead = now.duration_since(then).unwrap_or(Duration::ZERO);
    let behind = then.duration_since(now).unwrap_or(Duration::ZERO);
    let mut renames = Renames::new();
    let timestamp = Regex::new(r"(?-u)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z")?;
    for found in timestamp.captures_iter(text) {
        let moved = humantime::parse_rfc3339(&found[0])? + ahead - behind;
        // Kubernetes has these two precisions.
        let moved = match found.get(1) {
            Some(_) => humantime::format_rfc3339_micros(moved),
            None => humantime::format_rfc3339_seconds(moved),
        };
        renames.insert(found[0].to_owned(), moved.to_string());
    }
    Ok(timestamp.replace_all(text, |found: &Captures| renames[&found[0]].clone()).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_can_swap_and_a_longer_one_is_left_alone() {
        let renames = [("vm-1", "vm-2"), ("vm-2", "vm-1")].map(|(a, b)| (a.into(), b.into()));
        assert_eq!(rename("vm-1 vm-2 vm-12", &renames.into()).unwrap(), "vm-2 vm-1 vm-12");
    }

    #[test]
    fn times_keep_their_age_and_their_precision_in_both_directions() {
        let [early, late] = ["2026-01-01T00:00:00Z", "2026-01-02T01:00:00Z"]
            .map(|time| humantime::parse_rfc3339(time).unwrap());
        let recorded = "2025-12-31T23:59:00Z, 2025-12-31T23:59:59.250000Z";
        let shifted = shift_times(recorded, early, late).unwrap();
        assert_eq!(shifted, "2026-01-02T00:59:00Z, 2026-01-02T00:59:59.250000Z");
        assert_eq!(shift_times(&shifted, late, early).unwrap(), recorded);
    }
}
