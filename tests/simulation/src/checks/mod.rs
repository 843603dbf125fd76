//! The checks. They judge by the model's truth, never by what the reconciler concluded.

mod absence;
mod changes;
mod convergence;
mod doubts;
mod hosts;
mod intent;
mod limits;
mod operator;

use std::collections::{BTreeMap, BTreeSet};

pub use changes::Write;
use cluster_api_reconciler::runtime::world::Event;

use crate::{
    event_queue::{MINUTE, Millis, SECOND},
    journal::{note, require},
    model::{Model, VmId},
};

/// How long a stalled watch and a slow reconcile, together, can keep news from a decision.
const STALENESS: Millis = 90 * SECOND;

/// What the checks remember. Machines are known by name, which a restore keeps.
#[derive(Clone, Default)]
pub struct Witness {
    /// Machines whose VM someone has asked to have destroyed.
    pub doomed: BTreeSet<String>,
    /// Machines whose VM may be left behind: its record was lost, or it was given up by the rules.
    pub forgotten: BTreeSet<String>,
    /// The uids of objects that came from a backup.
    pub restored: BTreeSet<String>,
    /// Machines whose hooks and drain are over, or were bypassed by a person.
    pub past_hooks: BTreeSet<String>,
    /// Machines whose VM a person has abandoned, and when.
    pub abandoned: BTreeMap<String, Millis>,
    /// Machines whose VM the reconciler has said that it left.
    left: BTreeSet<String>,
    /// Machines for which a health check has asked for a remediation.
    pub remediation_asked: BTreeSet<String>,
    /// When Cluster API gave each Machine its Node.
    pub linked_to_node: BTreeMap<String, Millis>,
    /// When the reconciler last said that the Node of a missing VM was alive.
    said_alive: BTreeMap<String, Millis>,
    /// Machines whose Node was ever said to be alive while their VM was missing.
    was_alive: BTreeSet<String>,
    /// Live Machines that were given a stale owner.
    pub given_stale_owner: BTreeSet<String>,
    /// Clusters whose control plane Cluster API has ever seen to answer.
    pub seen_initialized: BTreeSet<String>,
    pub is_moving: bool,
    pub has_lost_a_crd: bool,
    /// When a fault last struck that can keep the reconciler from its VMs.
    pub last_outage: Option<Millis>,
    /// Since when every lookup has told this process that the VM is missing.
    pub told_missing: BTreeMap<VmId, Millis>,
    /// What this gateway process has been shown.
    pub last_shown: BTreeMap<VmId, doubts::LastShown>,
    told_destroyed: BTreeSet<VmId>,
    /// The latest of each VM's host.
    outages: BTreeMap<VmId, hosts::Outage>,
    allowed_absences: BTreeMap<VmId, absence::AllowedAbsence>,
    /// Those that a brake counts.
    pub repairs: Vec<limits::Repair>,
    /// Control plane Machines that the reconciler has deleted.
    deleted_control_plane: BTreeSet<String>,
    warnings: Vec<Event>,
    /// When each Event's text was last heard.
    said_at: BTreeMap<String, Millis>,
    /// Set while a further reconcile is expected to change nothing.
    pub at_rest: bool,
}

impl Witness {
    /// What people had asked for is lost with the objects, unless the backup has it.
    pub fn restore_begins(&mut self) {
        self.abandoned.clear();
        self.left.clear();
        self.said_alive.clear();
    }
}

impl Model {
    pub fn hear_event(&mut self, event: Event) {
        let about = event.about.name.as_deref().unwrap_or_default();
        note!(self, "event: {} on {about}: {}", event.reason, event.note.replace('\n', " | "));
        self.journal.count(&event.reason);
        // The API server keeps an Event for an hour, so a warning that still holds may come again.
        let said_at = self.witness.said_at.insert(event.note.clone(), self.now());
        if !event.warning || said_at.is_none_or(|at| self.now() < at + 60 * MINUTE) {
            self.check_rest(format_args!("reported {} on {about}", event.reason));
        }
        let is_followed = self.site_of(about).is_some_and(|site| self.mooring_reaches(site))
            && self.process.followers.values().any(|it| !it.heard_since.is_empty());
        if event.reason == "NodeStillAlive" && is_followed && !self.process.reconcile.is_drills {
            self.witness.said_alive.insert(about.to_owned(), self.now());
        }
        if event.reason == "NodeStillAlive" || event.note.contains("renewing its Lease") {
            self.witness.was_alive.insert(machine_name(about).to_owned());
        }
        if event.warning {
            self.witness.warnings.push(event);
        }
    }

    fn check_rest(&mut self, change: std::fmt::Arguments) {
        require!(self, "fixed point", !self.witness.at_rest, "a further reconcile {change}");
    }
}

/// The Machine that an object of this name is for.
fn machine_name(object: &str) -> &str {
    object.trim_end_matches("-stand-in")
}
