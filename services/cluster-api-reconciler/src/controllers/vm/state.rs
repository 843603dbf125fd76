//! What the VM controller remembers between reconciles. A restart forgets it all,
//! which starts every wait again from zero.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{external::capi, v1beta2::VSphereVM};
use mooring_proto::v1::{ErrorReason, Problem, operation::Kind};
use parking_lot::Mutex;

use super::{phases::memberships::Memberships, steady_guest::SteadyGuest};
use crate::{
    rules::{absence::Finding, permit::LEASE},
    runtime::time::{BackOff, earliest},
    state::Key,
};

/// A change that is wanted again after this long is a new matter, not a retry.
const ATTEMPTS_FORGOTTEN_AFTER: Duration = Duration::from_secs(600);

const RETRY: BackOff = BackOff { first: Duration::from_secs(1), longest: Duration::from_secs(60) };

#[derive(Default)]
pub struct State {
    /// By VSphereVM. They are boxed because half of a tree's places are empty.
    pub(super) vms: Mutex<BTreeMap<Key, Box<History>>>,
    pub(super) full_datastores: FullDatastores,
}

/// What earlier reconciles of one VSphereVM saw and asked for.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct History {
    /// The VSphereVM that the rest is about.
    pub uid: Option<String>,
    /// Until when the gateway may still carry out a power-off or a destroy that was asked for.
    pub leased_until: Option<Timestamp>,
    /// When this process last asked for one, or renewed it.
    pub renewed_at: Option<Timestamp>,
    /// The task of the clone that was last seen running.
    pub clone_task: Option<String>,
    /// Since when the VM has counted as gone.
    pub gone_since: Option<Timestamp>,
    /// Since when its host has been unreachable.
    pub stranded_since: Option<Timestamp>,
    pub attempt: Option<Attempt>,
    pub memberships: Memberships,
    /// Set while a provisioned VM runs.
    pub guest: Option<SteadyGuest>,
    /// Lookups in a row that failed in a way whose end no event may tell of.
    pub(super) failed_lookups: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChangeKind {
    Clone,
    Reconfigure,
    /// Write the keeper.
    Label,
    PowerOn,
    /// Ask the guest to stop.
    ShutDown,
    /// Cut the power.
    PowerOff,
    Destroy,
}

impl ChangeKind {
    /// The kind of the gateway's operation, which does not tell the two ways to stop apart.
    pub fn operation(self) -> Kind {
        match self {
            Self::Clone => Kind::Clone,
            Self::Reconfigure | Self::Label => Kind::Reconfigure,
            Self::PowerOn => Kind::PowerOn,
            Self::ShutDown | Self::PowerOff => Kind::PowerOff,
            Self::Destroy => Kind::Destroy,
        }
    }

    pub fn is_leased(self) -> bool {
        matches!(self, Self::ShutDown | Self::PowerOff | Self::Destroy)
    }
}

/// The latest change that was asked for.
#[derive(Debug, Clone, PartialEq)]
pub struct Attempt {
    pub kind: ChangeKind,
    count: u32,
    /// When it was seen to have ended.
    ended: Option<Timestamp>,
    /// Why it did not start.
    pub refusal: Option<Problem>,
}

impl History {
    /// The process before this one may have asked for the VM of a deleting object to go.
    pub fn new(vm: &VSphereVM, now: Timestamp) -> Self {
        Self {
            uid: vm.uid(),
            leased_until: capi::is_deleting(vm).then(|| now + LEASE),
            ..Self::default()
        }
    }

    /// Takes in a lookup. Returns whether that shows the latest attempt to have just ended.
    pub fn note(&mut self, finding: &Finding, now: Timestamp) -> bool {
        let active = finding.active_operation();
        let task = active.filter(|op| op.kind() == Kind::Clone).map(|op| &op.task_reference);
        self.clone_task = task.filter(|task| !task.is_empty()).cloned().or(self.clone_task.take());
        // A request whose reply was lost may still be on its way.
        let is_unanswered = self
            .attempt
            .iter()
            .flat_map(|it| &it.refusal)
            .any(|it| it.reason() == ErrorReason::GatewayUnavailable);
        if finding.is_answered && active.is_none() && !is_unanswered {
            self.leased_until = None;
        }
        self.failed_lookups =
            if finding.is_worth_repeating() { self.failed_lookups + 1 } else { 0 };
        self.attempt
            .take_if(|a| a.ended.is_some_and(|ended| now > ended + ATTEMPTS_FORGOTTEN_AFTER));
        let open = self.attempt.as_mut().filter(|attempt| attempt.ended.is_none());
        open.filter(|_| finding.active_operation().is_none())
            .map(|attempt| attempt.ended = Some(now))
            .is_some()
    }

    pub fn look_again_at(&self, now: Timestamp) -> Option<Timestamp> {
        let retry = (self.failed_lookups > 0).then(|| now + RETRY.after(self.failed_lookups));
        earliest(retry, self.guest.as_ref().and_then(|guest| guest.held_until))
    }

    pub fn sent(&mut self, kind: ChangeKind, refusal: Option<Problem>, now: Timestamp) {
        if kind.is_leased() {
            self.renewed(now);
        }
        let before = self.attempt.as_ref().filter(|attempt| attempt.kind == kind);
        let count = before.map_or(1, |attempt| attempt.count + 1);
        self.attempt =
            Some(Attempt { kind, count, ended: refusal.is_some().then_some(now), refusal });
    }

    pub fn renewed(&mut self, now: Timestamp) {
        (self.leased_until, self.renewed_at) = (Some(now + LEASE), Some(now));
    }

    /// When the same change may be asked for again, unless it may now. That holds even
    /// after a success, so that a change which never shows cannot flood vCenter.
    pub fn retry_at(&self, kind: ChangeKind, now: Timestamp) -> Option<Timestamp> {
        let attempt = self.attempt.as_ref().filter(|attempt| attempt.kind == kind)?;
        Some(attempt.ended? + RETRY.after(attempt.count)).filter(|&at| now < at)
    }
}

/// Makes all clones onto a full datastore back off together: one at a time tries it.
#[derive(Default)]
pub struct FullDatastores(Mutex<BTreeMap<(String, String), Full>>);

struct Full {
    problem: Problem,
    turns: u32,
    next_turn: Timestamp,
}

impl FullDatastores {
    /// Takes in how a clone onto the datastore ended.
    pub fn note(&self, vcenter: &str, datastore: &str, failure: Option<&Problem>, now: Timestamp) {
        let (mut all, key) = (self.0.lock(), (vcenter.to_owned(), datastore.to_owned()));
        match failure {
            None => drop(all.remove(&key)),
            Some(problem) if problem.reason() == ErrorReason::DatastoreFull => {
                all.entry(key).or_insert(Full {
                    problem: problem.clone(),
                    turns: 1,
                    next_turn: now + RETRY.after(1),
                });
            }
            Some(_) => {}
        }
    }

    /// Lets one clone go, or says why not and when to ask again.
    pub fn take_turn(
        &self,
        vcenter: &str,
        datastore: &str,
        now: Timestamp,
    ) -> Result<(), (Problem, Timestamp)> {
        let mut all = self.0.lock();
        let Some(full) = all.get_mut(&(vcenter.to_owned(), datastore.to_owned())) else {
            return Ok(());
        };
        if now < full.next_turn {
            return Err((full.problem.clone(), full.next_turn));
        }
        full.turns += 1;
        full.next_turn = now + RETRY.after(full.turns);
        Ok(())
    }
}
