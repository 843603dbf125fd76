//! What a repair reconcile will do and say.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Machine},
    status::{
        conditions,
        reason::Reason,
        wait::{Wait, release_command},
    },
    stored::{
        annotations,
        ledger::{Entry, Kind},
    },
    v1beta2::{VSphereCluster, VSphereRemediation, VSphereVM},
};
use uuid::Uuid;

use crate::{
    rules::{
        permit::{Denial, Lack, MachineAct, NodeDeletion, Permit, VmAct},
        view::{Member, View},
    },
    runtime::{
        settings::{RepairKind, Settings},
        time::earliest,
        world::{AnnotationChanges, Event},
    },
    state::Key,
};

#[derive(Debug, Default, PartialEq)]
pub struct Plan {
    pub now: Timestamp,
    /// Written before any repair is made, so that a crash can only undercount what was done
    /// and never what was allowed.
    pub ledger: AnnotationChanges,
    /// The keys of the ledger's entries that this reconcile has found to hold still.
    current: BTreeSet<String>,
    pub repairs: Vec<Repair>,
    /// Set if the cluster must be read past the caches first, with these of its Machines.
    pub to_confirm: Option<BTreeSet<String>>,
    /// The VSphereCluster with no name in `release-machines` that has served its purpose.
    pub pruned: Option<Box<VSphereCluster>>,
    /// By Machine and condition type. They are shown on its VSphereVM.
    pub notices: BTreeMap<(Key, &'static str), Notice>,
    /// By condition type. They are shown on the VSphereCluster, as false.
    pub cluster_notices: BTreeMap<&'static str, Notice>,
    /// The deleting machines whose VM may be owed, each with its evidence and when that expires.
    pub write_offs: Vec<(Arc<VSphereVM>, String, Timestamp)>,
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

#[derive(Debug, PartialEq)]
pub struct Repair {
    pub act: Act,
    /// Unset for bookkeeping, which no switch turns off and no metric counts.
    pub kind: Option<RepairKind>,
    /// Published once it is done.
    pub event: Event,
}

#[derive(Debug, PartialEq)]
pub enum Act {
    /// Make a ghost's Machine the owner of a VSphereVM that has none.
    Adopt {
        old: Arc<VSphereVM>,
        new: Box<VSphereVM>,
    },
    CreateStandIn {
        vm: Box<VSphereVM>,
        /// Whether its Machine's owners were just seen to be whole.
        has_claim: bool,
    },
    Machine(Permit<MachineAct>),
    /// Take back an annotation of ours: a request to a health check, or leave to skip a drain.
    Withdraw(Arc<Machine>, &'static str),
    Restart {
        vm: Arc<VSphereVM>,
        permit: Permit<VmAct>,
        counted: RestartCount,
    },
    DeleteNode(Permit<NodeDeletion>),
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

    /// Whether the member has been read past the caches. If not, it will be.
    #[must_use]
    pub(super) fn confirms(&mut self, member: &Member) -> bool {
        if member.confirmed.is_none() {
            self.confirm(member);
        }
        member.confirmed.is_some()
    }

    pub(super) fn confirm(&mut self, member: &Member) {
        self.to_confirm.get_or_insert_default().insert(member.name());
    }

    /// Takes in why a repair has no permit. `lead` is the sentence that its cause continues.
    pub(super) fn denied(
        &mut self,
        view: &View,
        member: &Member,
        lead: &str,
        denial: impl Into<Denial>,
    ) {
        let Denial::Lacks(lack) = denial.into() else { return self.confirm(member) };
        let command = match lack.reason {
            Reason::Braked | Reason::FalseStarts => {
                Some(release_command(member.machine.metadata.namespace.as_deref(), &member.name()))
            }
            Reason::QuorumAtRisk
            | Reason::NoSymptom
            | Reason::WaitingForKeeper
            | Reason::WaitingForProvisioning => None,
            _ => view.delete_advice(member),
        };
        let wait = Wait { command, ..self.explain(lead, &lack) };
        self.pending(member, lack.reason, wait);
    }

    pub(super) fn explain(&mut self, lead: &str, lack: &Lack) -> Wait {
        self.requeue_at = earliest(self.requeue_at, lack.until);
        let mut what = format!("{lead}, since {}", lack.why);
        if lack.reason == Reason::Braked {
            self.brake = Some(lack.why.clone());
            what.push_str(
                ". Repair has stopped. Check that the vCenter account can still see all the VMs",
            );
        }
        if lack.reason == Reason::QuorumAtRisk {
            what.push_str(". Deleting or restarting it could lose etcd's quorum or its data, so repair the other control plane machines first");
        }
        Wait { next: lack.next.clone(), ..Wait::on(what) }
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
        let is_meant = |member: &&Member| {
            member.bios_uuid == Some(vm) || member.vm_state.host().is_some_and(|host| host.id == vm)
        };
        let member = view.members.iter().find(is_meant);
        let vcenter = member.and_then(|member| Some(member.other_vcenter?.id));
        let entry = Entry { kind, vm, name, time: self.now, vcenter };
        let added = self.ledger.values().flatten().count();
        if view.ledger.get(kind, vm).is_none() && added < view.ledger.room_for(kind) {
            self.ledger.insert(entry.key(), Some(entry.value()));
        }
        self.current.insert(entry.key());
        entry.key()
    }

    pub(super) fn forget<'a>(&mut self, entries: impl IntoIterator<Item = &'a Entry>) {
        self.ledger.extend(entries.into_iter().map(|entry| (entry.key(), None)));
    }

    /// The entry of a machine that still waits for its repair stays, and is dated anew by that repair.
    pub(super) fn expire_entries(&mut self, view: &View, settings: &Settings) {
        const PRECISION: Duration = Duration::from_secs(10);
        for entry in
            [Kind::Loss, Kind::Remediated].into_iter().flat_map(|kind| view.ledger.entries(kind))
        {
            if !self.current.contains(&entry.key()) {
                if !self.wait_until(entry.time + settings.brake_window) {
                    self.forget([entry]);
                }
            } else if !self.repairs.is_empty() && entry.time + PRECISION < self.now {
                self.date_anew(entry);
            }
        }
        let is_waiting = |entry: &Entry| {
            view.members.iter().any(|member| {
                member.bios_uuid == Some(entry.vm)
                    && annotations::has(&*member.machine, capi::REMEDIATE_MACHINE)
            })
        };
        let answered: Vec<_> = view
            .ledger
            .entries(Kind::Requested)
            .filter(|entry| !is_waiting(entry) && !self.current.contains(&entry.key()))
            .collect();
        self.forget(answered);
        if view.cluster.status.initialization.control_plane_initialized {
            self.forget(view.ledger.entries(Kind::FalseStart));
        }
        // Such a time would hold a brake, or a Node's deletion, for good.
        let ahead: Vec<_> = view
            .ledger
            .all()
            .iter()
            .filter(|entry| entry.time > self.now + settings.brake_window)
            .collect();
        ahead.into_iter().for_each(|entry| self.date_anew(entry));
    }

    fn date_anew(&mut self, entry: &Entry) {
        let renewed = Entry { time: self.now, ..entry.clone() };
        self.ledger.entry(renewed.key()).or_insert(Some(renewed.value()));
    }

    /// Whether this reconcile replaces or restarts a control plane machine already.
    pub(super) fn disturbs_control_plane(&self) -> bool {
        self.repairs.iter().any(|repair| match &repair.act {
            Act::Machine(permit) => {
                permit.act().machine().is_control_plane()
                    && repair.kind != Some(RepairKind::ReleaseDeletion)
            }
            Act::Restart { vm, .. } => vm.labels().contains_key(capi::CONTROL_PLANE_LABEL),
            _ => false,
        })
    }
}
