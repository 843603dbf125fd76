//! Every reason is listed, and each wait and warning has an entry in the troubleshooting page.

use std::collections::BTreeMap;

use mooring_api::status::reason::{Reason, Severity};
use mooring_manual::{Page, assert_generated, row, table};
use strum::VariantArray;

const INTRODUCTION: &str = "# Reasons

Conditions, Events and the findings of `mooring doctor` each have one of these reasons. A *wait* is an ordinary step that
ends by itself, and a *warning* may need you. Each of those links to its entry in [Troubleshooting](../troubleshooting.md).
";

/// The anchor of each reason's entry.
fn entries() -> BTreeMap<Reason, String> {
    let mut entries = BTreeMap::new();
    for entry in Page::read("docs/troubleshooting.md").text.split("\n### ").skip(1) {
        let heading = entry.lines().next().unwrap();
        for part in ["**What it means.**", "**What happens by itself.**", "**What to do.**"] {
            assert!(entry.contains(part), "{heading:?} lacks {part}");
        }
        let names = entry.lines().find_map(|line| line.strip_prefix("Reasons: ")).expect(heading);
        for name in names.split(", ") {
            let reason = name.trim_matches('`').parse().expect(name);
            assert_eq!(
                entries.insert(reason, Page::anchor(heading)),
                None,
                "{name} has two entries"
            );
        }
    }
    entries
}

#[test]
fn the_reference_of_reasons_is_current() {
    let entries = entries();
    let mut reasons = Reason::VARIANTS.to_vec();
    reasons.sort_by_key(|reason| reason.as_str().to_lowercase());
    let mut text = INTRODUCTION.to_owned() + &table(&["Reason", "Severity", "Meaning"]);
    for reason in reasons {
        let name = match entries.get(&reason) {
            Some(anchor) => format!("[`{reason}`](../troubleshooting.md#{anchor})"),
            None if reason.severity() == Severity::Normal => format!("`{reason}`"),
            None => panic!("docs/troubleshooting.md has no entry for {reason}"),
        };
        text += &row(&[&name, &format!("{:?}", reason.severity()), reason.meaning()]);
    }
    assert_generated("reasons.md", &text);
}
