//! `mooring vm find`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use mooring_proto::v1::{
    VmIdentity, absent::Evidence, address_conflict::Address,
    lookup_virtual_machine_response::Answer,
};
use mooring_syntax::BOM;
use serde::Serialize;
use uuid::Uuid;

use super::view::{VmView, print_vms};
use crate::{
    gateway::Gateway,
    output::{Format, print_json, print_line, word},
};

#[derive(clap::Args)]
pub struct Find {
    /// A BIOS or instance UUID, a provider id (vsphere://…), a guest's serial number
    /// ("VMware-42 1e …") or a reference (vm-42).
    #[arg(value_parser = Wanted::parse)]
    id: Wanted,

    /// The name that the VM had. Without it, any VM whose UUIDs cannot be read could be the one.
    #[arg(long)]
    name: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Wanted {
    Bios(Uuid),
    /// A bare UUID does not say which of the two it is.
    Either(Uuid),
    Reference(String),
}

impl Wanted {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text =
            text.trim_matches(|c: char| c.is_whitespace() || "\"'".contains(c) || BOM.contains(c));
        let text = text.to_ascii_lowercase();
        let uuid = |text: &str| {
            Uuid::try_parse(&text.trim_start_matches("urn:uuid:").replace([' ', '-', '{', '}'], ""))
                .ok()
        };
        let reference = text.trim_start_matches("virtualmachine:");
        let wanted = match text.strip_prefix("vsphere://").or(text.strip_prefix("vmware-")) {
            Some(bios) => uuid(bios).map(Self::Bios),
            None if reference.strip_prefix("vm-").is_some_and(|n| n.parse::<u64>().is_ok()) => {
                Some(Self::Reference(reference.to_owned()))
            }
            None => uuid(&text).map(Self::Either),
        };
        wanted.ok_or_else(|| {
            "not a UUID or a reference such as vm-42; for a name, use `mooring vm get`".to_owned()
        })
    }

    pub fn identities(&self) -> Vec<VmIdentity> {
        let blank = VmIdentity::default;
        let bios = |uuid: &Uuid| VmIdentity { bios_uuid: uuid.to_string(), ..blank() };
        match self {
            Self::Bios(uuid) => vec![bios(uuid)],
            Self::Either(uuid) => {
                vec![bios(uuid), VmIdentity { instance_uuid: uuid.to_string(), ..blank() }]
            }
            Self::Reference(id) => vec![VmIdentity { reference: id.clone(), ..blank() }],
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "answer", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Report {
    Present { vm: VmView, conflicts: Vec<Conflict> },
    Absent(Absence),
    Unknown { reason: &'static str, message: String, last_known: Option<VmView> },
    Ambiguous { candidates: Vec<VmView> },
}

#[derive(Serialize)]
#[serde(tag = "evidence", rename_all = "lowercase")]
enum Absence {
    Destroyed { user: String, time: Option<String>, task: String },
    Missing { doubts: Vec<String> },
}

#[derive(Serialize)]
struct Conflict {
    address: String,
    vm: String,
}

impl Find {
    pub async fn run(self, gateway: &Gateway, format: Format) -> Result<ExitCode> {
        let mut reports = Vec::new();
        for identity in self.id.identities() {
            let response =
                gateway.look_up_named(identity, self.name.as_deref().unwrap_or_default()).await?;
            reports.extend(response.answer.and_then(Report::new));
            if matches!(reports.last(), Some(Report::Present { .. })) {
                break;
            }
        }
        let report = reports.into_iter().min_by_key(Report::precedence);
        let report =
            report.context("the gateway's answer is of a kind that this version does not know")?;
        match format {
            Format::Json => print_json(&report)?,
            Format::Table => report.print()?,
        }
        Ok(ExitCode::from(match report {
            Report::Present { .. } => 0,
            Report::Absent(_) => 3,
            Report::Unknown { .. } => 4,
            Report::Ambiguous { .. } => 5,
        }))
    }
}

impl Report {
    fn new(answer: Answer) -> Option<Self> {
        Some(match answer {
            Answer::Present(present) => {
                let conflicts = present.conflicts.into_iter().filter_map(|conflict| {
                    let (Address::IpAddress(address) | Address::MacAddress(address)) =
                        conflict.address?;
                    Some(Conflict { address, vm: conflict.other_vm?.name })
                });
                Self::Present { vm: present.vm?.into(), conflicts: conflicts.collect() }
            }
            Answer::Absent(absent) => Self::Absent(match absent.evidence? {
                Evidence::Destroyed(destroyed) => Absence::Destroyed {
                    user: destroyed.user,
                    time: destroyed.time.map(|time| time.to_string()),
                    task: destroyed.task_reference,
                },
                Evidence::Missing(missing) => Absence::Missing {
                    doubts: missing
                        .doubts()
                        .map(|doubt| word(doubt.as_str_name(), "DOUBT_"))
                        .collect(),
                },
            }),
            Answer::Unknown(unknown) => {
                let cause = unknown.cause.unwrap_or_default();
                let last_known = unknown.last_known.map(VmView::from);
                Self::Unknown {
                    reason: cause.reason().wire_name(),
                    message: cause.message,
                    last_known,
                }
            }
            Answer::Ambiguous(ambiguous) => Self::Ambiguous {
                candidates: ambiguous.candidates.into_iter().map(VmView::from).collect(),
            },
        })
    }

    /// Of the answers for a UUID's two meanings, the one that knows of a VM counts.
    fn precedence(&self) -> u8 {
        match self {
            Self::Present { .. } => 0,
            Self::Ambiguous { .. } => 1,
            Self::Unknown { last_known: Some(_), .. } => 2,
            Self::Absent(Absence::Destroyed { .. }) => 3,
            Self::Unknown { .. } => 4,
            Self::Absent(Absence::Missing { doubts }) => 5 + u8::from(doubts.is_empty()),
        }
    }

    fn print(&self) -> std::io::Result<()> {
        match self {
            Self::Present { vm, conflicts } => {
                print_vms(std::slice::from_ref(vm))?;
                conflicts.iter().try_for_each(|Conflict { address, vm }| {
                    print_line(&format!("conflict: {vm} also has {address}"))
                })
            }
            Self::Absent(Absence::Destroyed { user, time, task }) => {
                let by = if user.is_empty() { String::new() } else { format!(" by {user}") };
                let at = time.as_ref().map(|time| format!(" at {time}")).unwrap_or_default();
                print_line(&format!("absent: destroyed{by}{at} ({task})"))
            }
            Self::Absent(Absence::Missing { doubts }) if doubts.is_empty() => {
                print_line("absent: missing from this vCenter, and no destroy was seen")
            }
            Self::Absent(Absence::Missing { doubts }) => print_line(&format!(
                "absent: missing, but it may still exist ({})",
                doubts.join(", ")
            )),
            Self::Unknown { reason, message, last_known } => {
                print_line(&format!("unknown: {message} ({reason})"))?;
                if last_known.is_some() { print_vms(last_known.as_slice()) } else { Ok(()) }
            }
            Self::Ambiguous { candidates } => {
                print_line(&format!("ambiguous: {} VMs could be meant", candidates.len()))?;
                print_vms(candidates)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_taken_as_people_paste_it() {
        let uuid = "421e0102-0304-0506-0708-090a0b0c0d0e".parse().unwrap();
        for (typed, wanted) in [
            (" 421E0102-0304-0506-0708-090A0B0C0D0E\r\n", Wanted::Either(uuid)),
            ("{421e0102030405060708090a0b0c0d0e}", Wanted::Either(uuid)),
            ("vsphere://421e0102-0304-0506-0708-090a0b0c0d0e", Wanted::Bios(uuid)),
            ("VMware-42 1e 01 02 03 04 05 06-07 08 09 0a 0b 0c 0d 0e", Wanted::Bios(uuid)),
            ("\"urn:uuid:421e0102-0304-0506-0708-090a0b0c0d0e\"", Wanted::Either(uuid)),
            ("VirtualMachine:vm-42", Wanted::Reference("vm-42".into())),
        ] {
            assert_eq!(Wanted::parse(typed), Ok(wanted), "{typed:?}");
        }
    }

    #[test]
    fn a_name_is_not_taken_for_an_id() {
        for typed in ["", "web-1", "vm-web", "vsphere://", "421e0102"] {
            assert!(Wanted::parse(typed).is_err(), "{typed:?}");
        }
    }
}
