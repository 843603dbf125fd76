//! Which faults a run meets, and when.

mod kubernetes;
mod people;
mod services;
mod vsphere;

use crate::{
    event_queue::{MINUTE, Millis, SECOND, SimEvent},
    journal::note,
    model::{Model, VmId},
    random::Random,
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    ReconcilerCrash,
    GatewayCrash,
    VCenterOutage,
    LostRequest,
    LostReply,
    StalledWatch,
    FailedTask,
    VmDestroyed,
    VmVanishes,
    VmHidden,
    VmUnregistered,
    VmMigrated,
    VmMigratedAway,
    VmInaccessible,
    VmPoweredOff,
    HostRemoved,
    HostDisconnected,
    HostDies,
    FolderHidden,
    Replica,
    Namesake,
    UnidentifiableStranger,
    UuidsSwapped,
    VolumeAttached,
    AddressLost,
    GuestFrozen,
    Partition,
    Pause,
    Backup,
    Restore,
    Scaling,
    MachineDeleted,
    ObjectDeleted,
    FinalizerStripped,
    ClusterDeleted,
    LongTask,
    SlowClone,
    NoCni,
    PhysicalNode,
    WebhooksDown,
    ForegroundDeletion,
    HookAdded,
    Abandoned,
    HealthCheckPaused,
    HealthCheckEdited,
    Replaced,
    Move,
    DrillInNamespace,
    DrillElsewhere,
    CrdDeleted,
    StaleOwnerApplied,
}

use Fault::*;

/// A run draws from one or two of these, so that faults which bear on each other meet often.
const THEMES: [&[Fault]; 15] = [
    &[HostDies, HostDies, HostDisconnected, Partition, MachineDeleted, VmMigrated, VolumeAttached],
    &[HostDies, HostDies, ReconcilerCrash, Move, Pause, ClusterDeleted, Abandoned],
    &[
        HookAdded,
        ForegroundDeletion,
        WebhooksDown,
        MachineDeleted,
        FinalizerStripped,
        ObjectDeleted,
    ],
    &[LongTask, MachineDeleted, MachineDeleted, Abandoned, Pause, VmPoweredOff, GatewayCrash],
    &[NoCni, HealthCheckPaused, HealthCheckEdited, GuestFrozen, VmPoweredOff, SlowClone, Scaling],
    &[Move, DrillInNamespace, DrillElsewhere, Restore, Pause, MachineDeleted, StaleOwnerApplied],
    &[Replaced, CrdDeleted, PhysicalNode, VmHidden, GatewayCrash, Partition, MachineDeleted],
    &[VmVanishes, VmHidden, VmUnregistered, HostRemoved, GatewayCrash, VCenterOutage, Partition],
    &[VmDestroyed, VmVanishes, VmMigrated, HostDisconnected, Replica, VmPoweredOff, MachineDeleted],
    &[Scaling, MachineDeleted, Namesake, FailedTask, GatewayCrash, Pause, LostReply, VmDestroyed],
    &[Backup, Restore, ObjectDeleted, FinalizerStripped, MachineDeleted, Scaling, VolumeAttached],
    &[Partition, AddressLost, GuestFrozen, MachineDeleted, VmDestroyed, VolumeAttached],
    &[ReconcilerCrash, GatewayCrash, LostRequest, LostReply, StalledWatch, Pause, ClusterDeleted],
    &[
        VmMigratedAway,
        VmInaccessible,
        FolderHidden,
        UnidentifiableStranger,
        VmVanishes,
        GatewayCrash,
        MachineDeleted,
    ],
    &[UuidsSwapped, VmMigratedAway, VmPoweredOff, VmDestroyed, FinalizerStripped, Partition],
];

/// These come on top of any theme, at a call soon after another fault.
const MISHAPS: [Fault; 5] = [ReconcilerCrash, GatewayCrash, LostRequest, LostReply, StalledWatch];

impl Fault {
    pub fn all() -> impl Iterator<Item = Self> {
        THEMES.into_iter().flatten().copied()
    }
}

/// The end of a fault.
#[derive(Debug, Clone, Copy)]
pub enum Mend {
    GatewayReturns,
    VCenterReturns,
    VmShown(VmId),
    VmRegistered(VmId),
    VmAccessible(VmId),
    FolderShown,
    HostReturns(usize),
    /// By vSphere HA or, if its host is back, by that.
    VmRestarts(VmId),
    StrangerRemoved(VmId),
    GuestRecovers(VmId),
    Heal(usize),
    Unpause(usize),
    TaskEnds(VmId),
    CniInstalled(VmId),
    PhysicalNodeRemoved(VmId),
    WebhooksReturn,
    HooksRemoved,
    HealthCheckRestored(usize),
    MoveEnds,
    DrillEnds,
    OwnersRemoved,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Loss {
    Request,
    Reply,
}

#[derive(Clone, Default)]
pub struct Storm {
    /// What the next call loses.
    pub loss: Option<Loss>,
    to_come: Vec<Fault>,
    /// Faults that strike once the reconciler has reached so many more calls and replies.
    traps: Vec<(usize, Fault)>,
    /// The Machine that the last fault struck, which the next one is likely to strike too.
    victim: Option<String>,
}

impl Storm {
    pub fn plan(random: &mut Random) -> Self {
        let choices = [random.pick(&THEMES), random.pick(&THEMES)].concat();
        let to_come = (0..2 + random.below(7)).map(|_| random.pick(&choices)).collect();
        Self { to_come, ..Self::default() }
    }
}

impl Model {
    pub fn next_fault(&mut self) {
        let Some(fault) = self.storm.to_come.pop() else { return };
        if self.random.percent(25) {
            self.storm.traps.push((self.random.below(30), fault));
        } else {
            self.strike(fault);
        }
        if self.random.percent(30) {
            self.storm.traps.push((self.random.below(60), self.random.pick(&MISHAPS)));
        }
        self.events.after(self.random.span(200, 8 * MINUTE), SimEvent::Fault);
    }

    pub fn spring_traps(&mut self) {
        let sprung: Vec<_> = self.storm.traps.extract_if(.., |(left, _)| *left == 0).collect();
        self.storm.traps.iter_mut().for_each(|(left, _)| *left -= 1);
        sprung.into_iter().for_each(|(_, fault)| self.strike(fault));
    }

    pub fn is_stormy(&self) -> bool {
        self.events.any(|event| {
            use SimEvent::*;
            matches!(event, Fault | Mend(_) | KindRestored(_) | ReconcilerStarts(_))
        })
    }

    pub fn end_storm(&mut self) {
        note!(self, "faults stop");
        self.storm = Storm::default();
        (self.vcenter.next_task_fails, self.vcenter.next_clone_is_slow) = (false, false);
        // A restore may have brought these back.
        self.remove_hooks();
        (0..self.sites.len()).for_each(|site| self.restore_health_check(site));
    }

    /// A fault that finds nothing to strike is not counted.
    fn strike(&mut self, fault: Fault) {
        let line = self.journal.history.as_ref().map(Vec::len);
        let struck = match fault {
            ReconcilerCrash | GatewayCrash | VCenterOutage | LostRequest | LostReply
            | StalledWatch | FailedTask | SlowClone | WebhooksDown => self.strike_service(fault),
            ForegroundDeletion | HookAdded | Abandoned | HealthCheckPaused | HealthCheckEdited
            | Replaced | Move | DrillInNamespace | DrillElsewhere | CrdDeleted
            | StaleOwnerApplied => self.strike_as_person(fault),
            Partition | Pause | Backup | Restore | Scaling | MachineDeleted | ObjectDeleted
            | FinalizerStripped | ClusterDeleted => self.strike_kubernetes(fault),
            _ => self.strike_vsphere(fault),
        };
        let Some(target) = struck else { return };
        self.excuse_drill(fault);
        self.journal.count(&format!("{fault:?}"));
        note!(self, "FAULT {fault:?} {target}");
        // The cause is shown before its effects.
        if let Some((history, line)) = self.journal.history.as_mut().zip(line) {
            let effects = history.len().saturating_sub(line + 1);
            history[line..].rotate_left(effects);
        }
    }

    fn choose_victim(&mut self) -> Option<String> {
        let mut machines = self.api.machines.all();
        machines.sort_by_key(|machine| machine.metadata.creation_timestamp.clone());
        let newest = machines.last()?.metadata.name.clone();
        self.storm.victim = match self.random.below(10) {
            0..4 if self.storm.victim.is_some() => self.storm.victim.take(),
            4..6 => newest,
            _ => self.random.pick(&machines).metadata.name.clone(),
        };
        self.storm.victim.clone()
    }

    fn mend_later(&mut self, mend: Mend) {
        let shortest: Millis = self.random.pick(&[SECOND, MINUTE]);
        self.events.after(self.random.span(shortest, 30 * MINUTE), SimEvent::Mend(mend));
    }

    pub fn mend(&mut self, mend: Mend) {
        note!(self, "MEND {mend:?}");
        match mend {
            Mend::GatewayReturns => {
                self.gateway.down = false;
                self.link_changed();
            }
            Mend::VCenterReturns => self.set_vcenter_unreachable(false),
            Mend::VmShown(id) => self.change_vm(id, |vm| vm.hidden = false),
            Mend::VmRegistered(id) => self.register_again(id),
            Mend::VmAccessible(id) => self.change_vm(id, |vm| vm.inaccessible = false),
            Mend::FolderShown => self.set_folder_hidden(false),
            Mend::HostReturns(host) => self.set_host(host, crate::model::Host::Connected),
            Mend::VmRestarts(id) => self.restart_fallen_vm(id),
            Mend::StrangerRemoved(id) => self.destroy_vm(id),
            Mend::GuestRecovers(id) => self.recover_guest(id),
            Mend::Heal(site) => self.sites[site].cut = None,
            Mend::Unpause(site) => self.unpause(site),
            Mend::TaskEnds(id) => {
                self.vcenter[id].is_busy = false;
                self.advance_operations();
            }
            Mend::CniInstalled(id) => self.set_cni(id, true),
            Mend::PhysicalNodeRemoved(id) => {
                (0..self.sites.len()).for_each(|site| self.remove_nodes(site, |node| node.vm == id))
            }
            Mend::WebhooksReturn => self.api.are_webhooks_down = false,
            Mend::HooksRemoved => self.remove_hooks(),
            Mend::HealthCheckRestored(site) => self.restore_health_check(site),
            Mend::MoveEnds => self.end_move(),
            Mend::DrillEnds => self.end_drill(),
            Mend::OwnersRemoved => self.remove_stale_owners(),
        }
        self.stir();
    }
}
