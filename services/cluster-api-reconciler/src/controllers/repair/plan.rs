//! What a repair reconcile will do and say.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use mooring_api::{
    external::capi::Machine,
    status::{conditions, reason::Reason, wait::Wait},
    stored::ledger::{Entry, Kind},
    v1beta2::{VSphereRemediation, VSphereVM},
};
use uuid::Uuid;

use super::{Member, View};
use crate::{
    runtime::{
        settings::{RepairKind, Settings},
        time::earliest,
        world::{AnnotationChanges, Event},
    },
    state::{Key, Node},
};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Plan {
    pub now: Timestamp,
    /// Written before any repair is made, so that a crash can only undercount what was done
    /// and never what was allowed.
    pub ledger: AnnotationChanges,
    /// The keys of the ledger's entries that this reconcile has found to hold still.
    current: BTreeSet<String>,
    pub repairs: Vec<Repair>,
    /// By Machine and condition type. They are shown on its VSphereVM.
    pub notices: BTreeMap<(Key, &'static str), Notice>,
    /// About things that have no VSphereVM to show a condition on. Each is sent once.
    pub warnings: Vec<Event>,
    /// Why a brake holds something back, if one does.
    pub brake: Option<String>,
    pub requeue_at: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Notice {
    pub reason: Reason,
    pub wait: Wait,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Repair {
    pub act: Act,
    /// Unset for bookkeeping, which no switch turns off and no metric counts.
    pub kind: Option<RepairKind>,
    /// Published once it is done.
    pub event: Event,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Act {
    /// Make a ghost's Machine the owner of a VSphereVM that has none.
    Adopt {
        old: Arc<VSphereVM>,
        new: Box<VSphereVM>,
    },
    CreateStandIn(Box<VSphereVM>),
    DeleteMachine(Arc<Machine>),
    AnnotateMachine(Arc<Machine>, AnnotationChanges),
    Restart {
        vm: Arc<VSphereVM>,
        /// The same for the same restart, so that the gateway can recognise a repeat.
        request_id: String,
        counted: RestartCount,
    },
    DeleteNode(Node),
}

/// Where a restart is counted, which happens before it is made.
#[derive(Debug, Clone, PartialEq)]
pub enum RestartCount {
    /// In the plan's ledger entry of this key.
    Ledger(String),
    Remediation {
        old: Arc<VSphereRemediation>,
        new: Box<VSphereRemediation>,
    },
}

impl Plan {
    pub fn new(now: Timestamp) -> Self {
        Self { now, ..Self::default() }
    }

    pub(super) fn repair(&mut self, kind: RepairKind, act: Act, event: Event) {
        self.repairs.push(Repair { act, kind: Some(kind), event });
    }

    pub(super) fn pending(&mut self, member: &Member, reason: Reason, wait: Wait) {
        self.notice(member, conditions::REPAIR_PENDING, reason, wait);
    }

    pub(super) fn notice(
        &mut self,
        member: &Member,
        type_: &'static str,
        reason: Reason,
        wait: Wait,
    ) {
        match member.vm {
            Some(_) => drop(
                self.notices.insert((Key::of(&*member.machine), type_), Notice { reason, wait }),
            ),
            None => self.warnings.push(Event::new(&*member.machine, reason, wait)),
        }
    }

    pub(super) fn requeue_by(&mut self, deadline: Timestamp) {
        self.requeue_at = earliest(self.requeue_at, Some(deadline));
    }

    /// Requeues the cluster for the deadline. Returns false if that has passed.
    #[must_use]
    pub(super) fn wait_until(&mut self, deadline: Timestamp) -> bool {
        let is_ahead = self.now < deadline;
        if is_ahead {
            self.requeue_by(deadline);
        }
        is_ahead
    }

    /// Returns the entry's key. An entry that is there already keeps its time.
    pub(super) fn record(&mut self, view: &View, kind: Kind, vm: Uuid, name: String) -> String {
        let entry = Entry { kind, vm, name, time: self.now };
        if view.ledger.can_add(kind, vm) {
            self.ledger.insert(entry.key(), Some(entry.value()));
        }
        self.current.insert(entry.key());
        entry.key()
    }

    pub(super) fn forget<'a>(&mut self, entries: impl IntoIterator<Item = &'a Entry>) {
        self.ledger.extend(entries.into_iter().map(|entry| (entry.key(), None)));
    }

    /// The entry of a machine that still waits for its repair stays, and is dated anew by that repair.
    pub(super) fn expire_losses(&mut self, view: &View, settings: &Settings) {
        const PRECISION: Duration = Duration::from_secs(10);
        for entry in
            [Kind::Loss, Kind::Remediated].into_iter().flat_map(|kind| view.ledger.entries(kind))
        {
            if !self.current.contains(&entry.key()) {
                if !self.wait_until(entry.time + settings.brake_window) {
                    self.forget([entry]);
                }
            } else if !self.repairs.is_empty() && entry.time + PRECISION < self.now {
                let renewed = Entry { time: self.now, ..entry.clone() };
                self.ledger.insert(renewed.key(), Some(renewed.value()));
            }
        }
    }

    /// Whether this reconcile deletes or restarts a control plane machine already.
    pub(super) fn disturbs_control_plane(&self) -> bool {
        self.repairs.iter().any(|repair| match &repair.act {
            Act::DeleteMachine(machine) => machine.is_control_plane(),
            Act::Restart { vm, .. } => vm
                .metadata
                .labels
                .iter()
                .any(|l| l.contains_key(mooring_api::external::capi::CONTROL_PLANE_LABEL)),
            _ => false,
        })
    }
}
