//! What a scratch VM has shown of the assumptions in `docs/vcenter.md`.

use std::{collections::BTreeMap, fs, io, path::Path};

use anyhow::Result;
use mooring_proto::v1::{Connection, connection::Quirk};
use serde::Serialize;
use serde_json::json;
use strum::{Display, VariantArray};

use super::report::{Report, Verdict};
use crate::gateway::reason_of;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, VariantArray, Serialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Assumption {
    KeyedPaths,
    KeyChanges,
    TaskList,
    CloneUuid,
    LinkedClone,
    ClonePolicy,
    CloneEncryption,
    NicConnects,
    DiskUuid,
    PolicyService,
    AutomationApi,
    KeyRemoval,
    DestroyTask,
    LeavesModule,
    LibraryClone,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "kebab-case", tag = "result", content = "reason")]
enum Outcome {
    Holds,
    Wrong,
    /// With the gateway's reason, if a call failed. Its message could name things.
    NotTried(Option<&'static str>),
}

#[derive(Default)]
pub struct Shown {
    outcomes: BTreeMap<Assumption, Outcome>,
    connection: Connection,
}

impl Shown {
    pub fn note(&mut self, assumption: Assumption, holds: bool) {
        self.outcomes.insert(assumption, if holds { Outcome::Holds } else { Outcome::Wrong });
    }

    pub fn note_attempt(&mut self, assumption: Assumption, holds: Result<bool>) {
        match holds {
            Ok(holds) => self.note(assumption, holds),
            Err(error) => {
                let reason = reason_of(&error).map(|it| it.wire_name());
                self.outcomes.insert(assumption, Outcome::NotTried(reason));
            }
        }
    }

    /// Takes in what the gateway has noticed while it did the work.
    pub fn note_quirks(&mut self, connection: Connection) {
        let lacks = |quirk| connection.quirks().all(|own| own != quirk);
        self.note(Assumption::KeyedPaths, lacks(Quirk::KeyedPathsRefused));
        if lacks(Quirk::KeyedPathsRefused) {
            self.note(Assumption::KeyChanges, lacks(Quirk::KeyChangesUnreported));
        }
        self.note(Assumption::TaskList, lacks(Quirk::ListedTasksUnreported));
        self.connection = connection;
    }

    fn all(&self) -> impl Iterator<Item = (Assumption, Outcome)> {
        Assumption::VARIANTS
            .iter()
            .map(|&it| (it, self.outcomes.get(&it).cloned().unwrap_or(Outcome::NotTried(None))))
    }

    pub fn add_to(&self, report: &mut Report) -> Result<()> {
        self.all().try_for_each(|(assumption, outcome)| {
            let (verdict, how) = match outcome {
                Outcome::Holds => (Verdict::Ok, "holds".to_owned()),
                Outcome::Wrong => (
                    Verdict::Warning,
                    "does not hold here; docs/vcenter.md says what follows".to_owned(),
                ),
                Outcome::NotTried(None) => (Verdict::Skipped, "was not tried".to_owned()),
                Outcome::NotTried(Some(reason)) => {
                    (Verdict::Skipped, format!("could not be tried: {reason}"))
                }
            };
            report.add(verdict, "assumption", format!("{assumption} {how}"))
        })
    }

    pub fn write(&self, path: &Path, report: &Report) -> io::Result<()> {
        let file = json!({
            "mooring": env!("CARGO_PKG_VERSION"),
            "vcenter": self.connection.vcenter_version,
            "quirks": self.connection.quirks().map(|quirk| quirk.as_str_name()).collect::<Vec<_>>(),
            "assumptions": self.all().collect::<BTreeMap<_, _>>(),
            "checks": report.results().into_iter().filter(|(check, _)| *check != "assumption").collect::<Vec<_>>(),
        });
        fs::write(path, format!("{file:#}\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_names_each() {
        let manual = include_str!("../../../../docs/vcenter.md");
        for assumption in Assumption::VARIANTS {
            assert!(manual.contains(&format!("| `{assumption}` |")), "{assumption}");
        }
    }
}
