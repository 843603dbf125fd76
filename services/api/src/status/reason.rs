//! The reasons of conditions, Events and `mooring doctor`'s findings.
//!
//! A variant's name is its string on the wire, which alerts and scripts match on.

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    /// All is well, or something was done as asked.
    Normal,
    /// An ordinary step that ends by itself.
    Wait,
    Warning,
}

macro_rules! reasons {
    ($($severity:ident { $($(#[doc = $doc:literal])+ $name:ident,)* })*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Display, EnumString, IntoStaticStr, VariantArray)]
        pub enum Reason {
            $($($(#[doc = $doc])+ $name,)*)*
        }

        impl Reason {
            pub fn severity(self) -> Severity {
                match self {
                    $($(Self::$name)|* => Severity::$severity,)*
                }
            }

            /// The doc comment, as one line.
            pub fn meaning(self) -> &'static str {
                match self {
                    $($(Self::$name => concat!($($doc),+).trim_ascii_start(),)*)*
                }
            }
        }
    };
}

impl Reason {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub fn is_wait(self) -> bool {
        self.severity() == Severity::Wait
    }
}

reasons! {
    Normal {
        /// vCenter answers, or an identity's Secret can be used.
        Available,
        /// An empty cluster module was deleted from vCenter.
        ClusterModuleDeleted,
        /// The VM is gone, and the deletion of its VSphereVM has finished.
        Deleted,
        /// A person ran a command of `mooring` that changes what happens to a machine.
        CommandRun,
        /// A Machine's deletion was allowed to skip the drain and the wait for volumes.
        DeletionReleased,
        /// The VM is being destroyed. The Event gives the evidence.
        DestroyingVM,
        /// A disk was detached before the VM was destroyed, and its file was kept.
        DiskKept,
        /// Every IPAddressClaim of the VM has an address.
        Fulfilled,
        /// A restored or moved object has labelled the VM as this installation's.
        KeeperWritten,
        /// A Node whose VM is gone was deleted.
        NodeDeleted,
        /// The object is not paused.
        NotPaused,
        /// The VM runs, and its guest has reported an address.
        Provisioned,
        /// The workload cluster's API answers.
        Reachable,
        /// Nothing is wrong.
        Ready,
        /// A request to a health check was taken back, because the VM no longer counts as gone.
        ReplacementWithdrawn,
        /// The VM is being shut down or powered off for its deletion. The Event gives the evidence.
        StoppingVM,
        /// The guest shut down when it was asked to.
        Succeeded,
        /// vCenter has everything that the failure domain names.
        Validated,
        /// vCenter is cloning what may be the VM of a machine of CAPV's.
        Cloning,
        /// A machine of CAPV's has no VM.
        NoVM,
        /// A cluster of CAPV's is set to `replace`, so repairs begin with the switch.
        RepairsAtOnce,
        /// The VM of a machine of CAPV's exists, and has had no address yet.
        Starting,
        /// A machine of CAPV's is being deleted, and its VM still exists.
        VMRemains,
    }
    Wait {
        /// The object is being deleted.
        Deleting,
        /// The guest was asked to shut down, and has not done so yet.
        InProgress,
        /// An IPAddressClaim of the VM does not exist yet, or is being replaced.
        IPAddressClaimsBeingCreated,
        /// The object or its Cluster is paused.
        Paused,
        /// The VM is being configured and powered on.
        PoweringOn,
        /// The bootstrap provider has not written the Machine's bootstrap data yet.
        WaitingForBootstrapData,
        /// A clone is queued or running, or the outcome of one is not known yet.
        WaitingForClone,
        /// No VSphereCluster has the zone's server, or may use its identity, so there is no login to check it with.
        WaitingForCluster,
        /// The machine's VSphereCluster is not provisioned yet.
        WaitingForClusterInfrastructureReady,
        /// The VM cannot be found, and has not been missing for long enough to count as gone.
        WaitingForConfirmation,
        /// The gateway is logging in to vCenter and loading its inventory.
        WaitingForConnection,
        /// Another control plane machine is being repaired first.
        WaitingForControlPlane,
        /// A worker gets its bootstrap data only once the control plane is up.
        WaitingForControlPlaneInitialized,
        /// Some of the cluster's zones have not been checked yet.
        WaitingForFailureDomainStatus,
        /// A MachineHealthCheck has been asked to replace the Machine.
        WaitingForHealthCheck,
        /// An address pool has not given an IPAddressClaim its address yet.
        WaitingForIPAddress,
        /// The VM is on, and its guest has not reported an address yet.
        WaitingForIPAllocation,
        /// A restored or moved object may not change its VM yet, because the original may still claim it.
        WaitingForKeeper,
        /// The VSphereVM is being deleted, and its Machine's hooks or drain are not over.
        WaitingForMachine,
        /// CAPV has powered the VM on, and its guest has not reported an address yet.
        WaitingForNetworkAddress,
        /// The object's owner has not taken it yet, or is being deleted.
        WaitingForOwner,
        /// A health check asks for a remedy, and the VM is still being made or has just booted.
        WaitingForProvisioning,
        /// The guest was restarted, and has time left to recover.
        WaitingForRecovery,
        /// A network device has no way to get an address. Another controller may give it one.
        WaitingForStaticIPAllocation,
        /// A task is running on the VM.
        WaitingForTask,
        /// vCenter is not available, or the gateway is at one of its limits.
        WaitingForVCenter,
        /// A repair needs the workload cluster's API, which does not answer.
        WaitingForWorkloadAPI,
        /// A blocked deletion will skip its drain when the cluster's `release-after` has passed.
        WaitingToRelease,
        /// A machine whose VM is missing will be replaced if its Node stays silent.
        WaitingToReplace,
        /// A control plane VM will be restarted if it stays off the network.
        WaitingToRestart,
    }
    Warning {
        /// The VM is no longer as its spec, or its first placement, has it.
        SpecDiffers,
        /// The VM has had a snapshot for longer than `--snapshot-age`.
        OldSnapshot,
        /// The VM was taken back to a snapshot.
        Reverted,
        /// vCenter refuses the user name or the password, or they cannot be read.
        LoginFailed,
        /// vCenter's certificate is not one that is trusted.
        CertificateUntrusted,
        /// The datastore has no room for the VM.
        DatastoreFull,
        /// No host or pool has the CPU, memory or devices that the VM needs.
        InsufficientResources,
        /// A template names something that vCenter does not have, or that does not suit it.
        TemplateMismatch,
        /// The VM runs, and its Node has not joined the cluster.
        NotJoined,
        /// A Node's kubelet is of another version than its Machine asks for.
        VersionMismatch,
        /// The VM cannot be moved off a host that is entering maintenance.
        HostEnteringMaintenance,
        /// One host has so many control plane VMs that its loss would stop the control plane.
        SharedHost,
        /// The VM's host cannot be reached, so its machine was deleted. The VM is destroyed when the host returns.
        VMOwed,
        /// The workload cluster's API answers with a 401, a 403 or a TLS error.
        AccessRefused,
        /// The guest no longer has the addresses that it joined the cluster with.
        AddressChanged,
        /// Another VM uses one of the guest's addresses.
        AddressDuplicated,
        /// The guest has lost all its addresses.
        AddressesLost,
        /// An IPAddressClaim has another address than the one that the guest was given.
        AddressMismatch,
        /// An IPAddressClaim is held, because the VM that has its address may still run.
        AddressStillInUse,
        /// The VM has had its one restart in this outage of the workload API.
        AlreadyRestarted,
        /// Several VMs could be the one with the recorded UUIDs.
        Ambiguous,
        /// The bootstrap data stays in the VM's guestinfo.
        BootstrapDataNotWiped,
        /// A repair is held, because too many machines have failed together.
        Braked,
        /// vCenter's certificate is not checked.
        CertificateNotVerified,
        /// A cluster that named nothing to trust now trusts the first certificate that was seen.
        CertificatePinned,
        /// CAPV would never remove the finalizer of this IPAddressClaim.
        ClaimHeld,
        /// CAPV would not recognise the VM that Mooring is cloning.
        CloneUnfinished,
        /// Mooring reaches the workload cluster's API, and Cluster API does not.
        ClusterAPICutOff,
        /// An empty cluster module could not be deleted from vCenter.
        ClusterModuleLeft,
        /// vCenter lacks the failure domain's compute cluster.
        ComputeClusterNotFound,
        /// Two installations hold objects for the VM, and neither changes it until a person chooses.
        Contested,
        /// The control plane's hook holds a deletion, and needs the workload API.
        ControlPlaneHook,
        /// vCenter lacks the failure domain's datastore.
        DatastoreNotFound,
        /// The deletion cannot go on without a person.
        DeletionFailed,
        /// The VM cannot be found, and the gateway has a doubt that this release does not know.
        Doubtful,
        /// Cluster API cannot drain the Node, and its VM may still be serving.
        DrainBlocked,
        /// The first control plane machine has been replaced as often as it may be.
        FalseStarts,
        /// The cluster has modules, and the feature gate `NodeAntiAffinity` is off.
        FeatureGateOff,
        /// A field of the spec changes nothing for this VM.
        FieldHasNoEffect,
        /// A field of the spec is valid, but probably not what was meant.
        FieldLooksWrong,
        /// vCenter lacks the zone's folder.
        FolderNotFound,
        /// The Machine's VSphereMachine is gone.
        GhostMachine,
        /// The VM's host is not connected to vCenter.
        HostNotConnected,
        /// The VM's host has left vCenter's inventory.
        HostRemoved,
        /// The failure domain's host group, VM group or affinity rule is wrong.
        HostsMisconfigured,
        /// vCenter lists the VM, and cannot read it.
        Inaccessible,
        /// One of Mooring's annotations has a value that cannot be read.
        InvalidAnnotation,
        /// A restored copy of this object asked for the VM, and was refused.
        KeeperDefended,
        /// vCenter's answer shows neither that the VM exists nor that it is gone.
        LookupInconclusive,
        /// Another VM uses one of the VM's MAC addresses.
        MACDuplicated,
        /// The VSphereVM is being deleted and its Machine is not, so the VM stays.
        MachineExists,
        /// So many of a cluster's VMs are missing that the brake would hold.
        ManyMissing,
        /// The VM left this vCenter during a migration.
        Migrated,
        /// CAPV would not arrive at the name that the VSphereVM has.
        NameDiffers,
        /// vCenter lacks one of the failure domain's networks.
        NetworkNotFound,
        /// Several VMs on one network have lost their addresses.
        NetworkOutage,
        /// A VM is gone, and its Node has not been deleted yet.
        NodeOwed,
        /// The VM cannot be found, but its Node still renews its Lease.
        NodeStillAlive,
        /// A Node has no Machine.
        NodeWithoutMachine,
        /// No health check that is in force selects the Machine.
        NoHealthCheck,
        /// The object has no owner that would delete or replace it.
        NoOwner,
        /// A remediation was asked for, and the Machine now shows nothing that its health check looks for.
        NoSymptom,
        /// The VM lacks PCI devices that its spec lists.
        NotFound,
        /// The VM is gone.
        NotFoundByBIOSUUID,
        /// An IPAddressClaim or its address cannot be used.
        NotFulfilled,
        /// The VM cannot be made or started until something is corrected.
        NotProvisioned,
        /// The message says which part is not ready.
        NotReady,
        /// No reconciler is running for the cluster.
        NotRunning,
        /// The vCenter account may not see the VM or its folder.
        NotVisible,
        /// A VM has Mooring's mark, and no object.
        OrphanVM,
        /// The machine names another vCenter than its cluster does.
        OtherServer,
        /// A MachineHealthCheck's `triggerIf` does not allow a replacement now.
        OutsideTriggerIf,
        /// The VM could not join its VM group or its cluster module.
        PlacementRuleNotApplied,
        /// The VM has run, and is now off.
        PoweredOff,
        /// The VM is halted until someone answers its question in vCenter.
        QuestionPending,
        /// Too few of the other control plane machines are healthy.
        QuorumAtRisk,
        /// The VSphereVM's record cannot be read, so its VM is neither watched nor changed.
        RecordUnreadable,
        /// The failure domain's region tag is missing or on the wrong object.
        RegionMisconfigured,
        /// The Machine is annotated to skip remediation.
        RemediationSkipped,
        /// `--disable-repairs` turns this repair off.
        RepairDisabled,
        /// The Machine is being replaced.
        ReplacingMachine,
        /// The cluster's `repair` setting is `report`.
        ReportOnly,
        /// vCenter lacks the zone's resource pool, or it is in another compute cluster.
        ResourcePoolNotFound,
        /// The guest could not be restarted.
        RestartFailed,
        /// The guest is being restarted.
        RestartingGuest,
        /// The identity's Secret is missing, or lacks a user name or password.
        SecretNotAvailable,
        /// Several clusters use one Secret, which CAPV does not allow.
        SecretShared,
        /// The Secret has a line end or a space that CAPV would send to vCenter.
        SecretUntrimmed,
        /// A vCenter task failed. It is repeated with a back-off.
        TaskFailed,
        /// A machine's thumbprint is not its cluster's.
        ThumbprintsDiffer,
        /// CAPV needs the thumbprint in another spelling.
        ThumbprintSpelling,
        /// Repair has stopped in this cluster, because too many machines have failed together.
        TooManyFailures,
        /// VMware Tools has stopped answering in the guest.
        ToolsSilent,
        /// The VM has more disks than its spec lists, and their files will be kept.
        UnlistedDisks,
        /// The workload cluster's API does not answer.
        Unreachable,
        /// Mooring cannot decode the object.
        Unreadable,
        /// The VM left vCenter's inventory without being destroyed.
        Unregistered,
        /// The failure domain is missing, or vCenter lacks its datacenter.
        ValidationFailed,
        /// A shared password is not sent to the cluster's vCenter, which is not listed with it.
        ServerNotListed,
        /// The leading reconciler cannot list or watch some kind of object, and so does nothing.
        StaleCache,
        /// vCenter or the gateway cannot be reached, or the address leads to another vCenter.
        VCenterUnreachable,
        /// A deletion left its VM as it was.
        VMAbandoned,
        /// vCenter does not have the machine's VM.
        VMNotFound,
        /// The VM cannot be seen on a connected host, so it is not remediated.
        VMNotSeen,
        /// The VM that this object names is not its own.
        VMRefused,
        /// It is not certain which VM is the machine's.
        VMUncertain,
        /// The API server refused a write that the machine needs.
        WriteRefused,
        /// The failure domain's zone tag is missing or on the wrong object.
        ZoneMisconfigured,
        /// The Machine's zone, or its failure domain, does not exist.
        ZoneMissing,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_is_read_back_from_its_string() {
        for &reason in Reason::VARIANTS {
            assert_eq!(reason.as_str().parse(), Ok(reason));
        }
        assert_eq!(Reason::NotFoundByBIOSUUID.as_str(), "NotFoundByBIOSUUID");
    }
}
