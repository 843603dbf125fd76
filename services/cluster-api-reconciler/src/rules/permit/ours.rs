//! **Ours**: the VM is this object's, and no other object's, here or in another installation.
//!
//! Two installations with copies of the same objects can talk only through the VM's keeper label.
//! A copy writes a bid there, and may destroy nothing until that has stood for its probation. The
//! original takes the VM back within that time, and the copy is then refused for good.

use std::sync::Arc;

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Machine},
    relations,
    stored::{
        keeper::{self, Home, Keeper, Stance},
        vm_record::{self, Bid, Refusal, VmRecord},
    },
    v1beta2::VSphereVM,
};
use mooring_proto::v1::{
    PowerOnVirtualMachineRequest, ReconfigureVirtualMachineRequest, VirtualMachine, VmIdentity,
};

use super::{Permit, VmAct};
use crate::{
    runtime::{settings::Settings, time::after, world::Session},
    state::{IndexKey, Key, Objects},
};

/// The one refusal that can end by itself, since a clone can be seen before its mark is.
/// Records hold these words, so they must not change.
const UNMARKED: &str =
    "it has neither Mooring's mark, nor this object's name and a machine's metadata";

/// What an object may do with the VM that its record names.
#[derive(Debug, Clone, PartialEq)]
pub enum Standing {
    /// Anything that is asked for.
    Settled(Settled),
    /// Nothing that cannot be undone, until then.
    OnProbation(Ours, Timestamp),
    /// Only write this keeper.
    MustWrite(Ours, Keeper),
    /// Nothing, since Mooring has not seen it under a Machine whose owners are whole.
    Unclaimed,
    /// Nothing, until a person chooses. This is the other side, as a clause.
    Contested(String),
    /// Nothing, and its deletion leaves the VM. This is why, as a clause.
    Refused(String),
}

/// The right to configure and start one VM.
#[derive(Debug, Clone, PartialEq)]
pub struct Ours {
    connection: String,
    identity: VmIdentity,
    evidence: &'static str,
}

/// The same, with no doubt left: given the rest of its permit, the VM may be stopped or destroyed.
#[derive(Debug, Clone, PartialEq)]
pub struct Settled(Ours);

/// An object, and the VM that its UUIDs lead to.
pub struct Title<'a> {
    pub vm: &'a VSphereVM,
    pub machine: Option<&'a Machine>,
    pub found: &'a VirtualMachine,
    pub session: &'a Session,
    pub home: &'a Home,
    /// See [`holder_of`].
    pub holder: Option<&'a VSphereVM>,
}

/// Another VSphereVM of this management cluster that has taken the VM up. A stand-in gives way in
/// its own namespace.
pub fn holder_of(
    objects: &Objects,
    vm: &VSphereVM,
    found: &VirtualMachine,
) -> Option<Arc<VSphereVM>> {
    let others = objects.vms.find(&IndexKey::Uuid(found.instance_uuid.parse().ok()?));
    let holds = |other: &VSphereVM| {
        VmRecord::of(other).is_ok_and(|record| {
            has_taken_up(other, &record, found) && record.refused(other).is_none()
        })
    };
    others.into_iter().find(|other| {
        Key::of(&**other) != Key::of(vm)
            && !(relations::is_stand_in(other) && other.namespace() == vm.namespace())
            && !capi::is_moving(&**other)
            && holds(other)
    })
}

/// Whether a VM that cannot be read was this object's, with no other claim, when it last could be.
pub fn was_last_ours(
    vm: &VSphereVM,
    record: &VmRecord,
    last_known: &VirtualMachine,
    home: &Home,
) -> bool {
    has_taken_up(vm, record, last_known)
        && record.bid.is_none()
        && record.refused(vm).is_none()
        && is_kept_by(last_known, home)
}

/// Whether the VM has no keeper but this one, who is not contested.
pub(super) fn is_kept_by(vm: &VirtualMachine, home: &Home) -> bool {
    Keeper::among(&vm.labels).is_none_or(|label| {
        label.is_ok_and(|label| {
            label.by.home == *home && !matches!(label.stance, Stance::ContestedBy(_))
        })
    })
}

fn has_taken_up(vm: &VSphereVM, record: &VmRecord, found: &VirtualMachine) -> bool {
    record.is_bound(vm) || was_cloned_by_capv_for(vm, found)
}

/// CAPV gives a VM its object's uid as the instance UUID.
fn was_cloned_by_capv_for(vm: &VSphereVM, found: &VirtualMachine) -> bool {
    vm.metadata.uid.as_ref().is_some_and(|uid| uid.eq_ignore_ascii_case(&found.instance_uuid))
}

impl Title<'_> {
    /// Also brings the record up to date, which must be stored before the standing is acted on.
    pub fn weigh(&self, record: &mut VmRecord, settings: &Settings, now: Timestamp) -> Standing {
        let label = match Keeper::among(&self.found.labels).transpose() {
            Ok(label) => label,
            Err(_) => return Standing::Contested("its keeper label cannot be read".into()),
        };
        let is_adopted = label
            .as_ref()
            .is_some_and(|label| label.stance == Stance::Adopts && self.is_for_us(label));
        if is_adopted {
            (record.refusal, record.bid) = (None, None);
        } else if let Some(why) = record.refused(self.vm)
            && !(why == UNMARKED && self.is_own_clone(record, label.as_ref()))
        {
            return Standing::Refused(why.to_owned());
        }
        let objection = if is_adopted { None } else { self.objection(record, label.as_ref()) };
        let standing = match objection {
            Some(why) => Standing::Refused(why),
            None if !self.take_up(record, label.as_ref(), now) => Standing::Unclaimed,
            None => self.under(label, record, settings, now),
        };
        if let Standing::Refused(why) = &standing {
            record.refusal =
                Some(Refusal { of: self.vm.uid().unwrap_or_default(), why: why.clone() });
            record.bid = None;
        }
        standing
    }

    /// Whether this very object asked for the VM, and nobody else has claimed it since.
    fn is_own_clone(&self, record: &VmRecord, label: Option<&Keeper>) -> bool {
        self.found.own_mark().is_some()
            && record.seen_by == self.vm.uid()
            && label.is_some_and(|label| self.is_for_us(label))
    }

    /// Why the VM is not this object's, whatever another installation may say.
    fn objection(&self, record: &VmRecord, label: Option<&Keeper>) -> Option<String> {
        let (found, is_taken_up) = (self.found, has_taken_up(self.vm, record, self.found));
        if let Some(holder) =
            self.holder.filter(|holder| !is_taken_up || self.yields_to(holder, label))
        {
            return Some(format!("the VSphereVM {} has it", Key::of(holder)));
        }
        let is_machine = !found.metadata_sha256.is_empty();
        match (label, self.other_machine()) {
            (Some(label), Some(other)) if !is_taken_up || label.stance == Stance::Adopts => {
                Some(format!("it is labelled as the VM of the Machine {other}"))
            }
            (Some(_), _) => None,
            _ if found.own_mark().is_some() || was_cloned_by_capv_for(self.vm, found) => None,
            _ if is_machine && (is_taken_up || self.is_named_for(self.vm)) => None,
            _ => Some(UNMARKED.into()),
        }
    }

    /// Settles it between two objects that have both taken the VM up: by its label, then by its
    /// name, and then by their age.
    fn yields_to(&self, holder: &VSphereVM, label: Option<&Keeper>) -> bool {
        match label {
            Some(label) if self.is_for_us(label) => false,
            Some(label) if label.stance != Stance::Bids => true,
            _ => {
                let rank = |vm: &VSphereVM| {
                    (!self.is_named_for(vm), vm.creation_timestamp().map(|time| time.0), vm.uid())
                };
                rank(holder) < rank(self.vm)
            }
        }
    }

    /// Binds the object to the VM, if it has a claim. Returns whether it is bound.
    fn take_up(&self, record: &mut VmRecord, label: Option<&Keeper>, now: Timestamp) -> bool {
        if !has_taken_up(self.vm, record, self.found) {
            if !record.has_claim(self.vm) {
                return false;
            }
            let is_labelled_ours = label.is_some_and(|label| self.is_for_us(label));
            let asked_for_it =
                record.seen_by == self.vm.uid() && (is_labelled_ours || self.is_named_for(self.vm));
            let was_made_for_another = self.found.own_mark().is_some() && !asked_for_it;
            record.copied |= record.is_inherited(self.vm)
                || was_made_for_another
                || label.is_some() && !is_labelled_ours;
            // A bid that came with the record may not have stood for long enough yet.
            let must_bid = record.copied && !is_labelled_ours || record.bid.is_some();
            record.bid =
                must_bid.then(|| Bid { time: self.home.signs(now).time, stands_since: None });
        }
        (record.seen_by, record.claimed_by, record.refusal) = (self.vm.uid(), None, None);
        true
    }

    /// The standing of an object that is bound to the VM. The first row that fits applies.
    ///
    /// | The object | The label | Standing |
    /// |---|---|---|
    /// | Is bidding | Is ours, and not contested | On probation, and then settled |
    /// | Is bidding | Is a recent bid that has replaced this one | Takes the VM back |
    /// | Is bidding | Refuses this bid, or has replaced it otherwise | Refused |
    /// | Is bidding | Is older than this bid | Writes the bid |
    /// | Any | Is contested | Contested |
    /// | Has the VM | Is ours, or there is none | Settled |
    /// | Has the VM | Is a recent bid | Takes the VM back |
    /// | Has the VM | Refuses us, or hands the VM to another | Refused |
    /// | Has the VM | Is another's otherwise | Writes that it is contested |
    fn under(
        &self,
        label: Option<Keeper>,
        record: &mut VmRecord,
        settings: &Settings,
        now: Timestamp,
    ) -> Standing {
        let us = self.home.signs(now);
        let write =
            |evidence, by, stance| Standing::MustWrite(self.ours(evidence), Keeper { by, stance });
        let bid = || {
            write(
                "this object was restored or moved, and no other object here has its VM",
                us.clone(),
                Stance::Bids,
            )
        };
        let Some(Keeper { by, stance }) = label else {
            let Some(own) = &mut record.bid else {
                return Standing::Settled(Settled(
                    self.ours("the VM has the recorded UUIDs, and no other keeper"),
                ));
            };
            own.stands_since = None;
            return bid();
        };
        let (is_ours, kept) = (
            by.home == *self.home,
            self.ours("the VM has the recorded UUIDs, and this installation is its keeper"),
        );
        let refusal = || Standing::Refused(format!("{} keeps it", by.home));
        // The rest of the probation is for a refusal to land, and for the clocks to differ.
        let is_recent = now < after(by.time, settings.keeper_probation * 3 / 4);
        match (&mut record.bid, &stance) {
            (_, Stance::ContestedBy(other)) if is_ours || other.home == *self.home => {
                let other = if is_ours { &other.home } else { &by.home };
                Standing::Contested(format!("{other} has objects for it too"))
            }
            (Some(own), _) if is_ours => {
                let until = after(*own.stands_since.get_or_insert(now), settings.keeper_probation);
                if now < until {
                    return Standing::OnProbation(kept, until);
                }
                record.bid = None;
                Standing::Settled(Settled(kept))
            }
            (Some(own), Stance::Refuses(other))
                if other.home == *self.home && other.time >= own.time =>
            {
                refusal()
            }
            (Some(Bid { stands_since: Some(_), .. }), Stance::Bids) if is_recent => {
                write("this object asked for the VM first", us.clone(), Stance::Refuses(by.clone()))
            }
            (Some(Bid { stands_since: Some(_), .. }), _) => refusal(),
            (Some(_), _) => bid(),
            (None, _) if is_ours => Standing::Settled(Settled(kept)),
            (None, Stance::Bids) if is_recent => write(
                "this object had the VM before the copy asked for it",
                us.clone(),
                Stance::Refuses(by.clone()),
            ),
            (None, Stance::Refuses(other)) if other.home == *self.home => refusal(),
            (None, Stance::Adopts) => refusal(),
            (None, Stance::ContestedBy(_)) => {
                Standing::Contested(format!("{} has objects for it too", by.home))
            }
            (None, _) => {
                write("this object has the VM too", by.clone(), Stance::ContestedBy(us.clone()))
            }
        }
    }

    fn is_for_us(&self, label: &Keeper) -> bool {
        label.by.home == *self.home && self.other_machine().is_none()
    }

    /// The Machine that the VM is labelled with, if that is not this object's.
    fn other_machine(&self) -> Option<&String> {
        let own = relations::named_machine(self.vm)
            .or(self.machine.and_then(|it| it.metadata.name.as_deref()))?;
        self.found.labels.get(keeper::MACHINE).filter(|&labelled| labelled != own)
    }

    fn is_named_for(&self, vm: &VSphereVM) -> bool {
        let machine = self.machine.filter(|_| vm.metadata.uid == self.vm.metadata.uid);
        vm_record::goes_by(&self.found.display_name, vm, machine)
    }

    fn ours(&self, evidence: &'static str) -> Ours {
        let identity = VmIdentity {
            bios_uuid: self.found.bios_uuid.clone(),
            instance_uuid: self.found.instance_uuid.clone(),
            reference: self.found.reference.clone(),
            vcenter_instance_uuid: self.session.vcenter.clone(),
        };
        Ours { connection: self.session.connection.clone(), identity, evidence }
    }
}

impl Standing {
    /// The right to configure and start the VM, if the object has that.
    pub fn ours(&self) -> Option<&Ours> {
        match self {
            Self::Settled(Settled(ours)) | Self::OnProbation(ours, _) => Some(ours),
            _ => None,
        }
    }
}

impl Ours {
    pub fn to_reconfigure(&self, request: ReconfigureVirtualMachineRequest) -> Permit<VmAct> {
        let (parent, identity) = self.target();
        Permit::new(
            VmAct::Reconfigure(ReconfigureVirtualMachineRequest { parent, identity, ..request }),
            self.evidence,
        )
    }

    pub fn to_power_on(&self, request: PowerOnVirtualMachineRequest) -> Permit<VmAct> {
        let (parent, identity) = self.target();
        Permit::new(
            VmAct::PowerOn(PowerOnVirtualMachineRequest { parent, identity, ..request }),
            self.evidence,
        )
    }

    /// The connection and the identity, as a request names them.
    pub fn target(&self) -> (String, Option<VmIdentity>) {
        (self.connection.clone(), Some(self.identity.clone()))
    }
}

impl Settled {
    pub(super) fn target(&self) -> (String, Option<VmIdentity>) {
        self.0.target()
    }

    pub(super) fn evidence(&self) -> &str {
        self.0.evidence
    }

    #[cfg(test)]
    pub fn assumed() -> Self {
        Self(Ours {
            connection: String::new(),
            identity: VmIdentity::default(),
            evidence: "a test says so",
        })
    }
}
