//! Everything outside the process, as the controllers see it, but for the acts that need a permit.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Debug,
    sync::Arc,
};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ConfigMap, ObjectReference, Secret};
use kube::api::{ApiResource, ObjectMeta};
use mooring_api::{
    external::{capi, ipam::IPAddressClaim},
    status::{
        conditions,
        reason::{Reason, Severity},
    },
    stored::trust::{FirstCertificates, Trust},
    v1beta2::{Condition, VSphereCluster, VSphereVM},
};
use mooring_proto::v1::{
    AddClusterModuleMemberRequest, AddVmGroupMemberRequest, CheckPlacementRequest,
    CheckPlacementResponse, CloneVirtualMachineRequest, ClusterModule, CreateClusterModuleRequest,
    DiagnoseVirtualMachineRequest, DiagnoseVirtualMachineResponse, GetVirtualMachineRequest,
    ListClusterModuleMembersRequest, ListVirtualMachinesRequest, ListVirtualMachinesResponse,
    LookupVirtualMachineRequest, LookupVirtualMachineResponse, Operation, Problem, VirtualMachine,
};
use mooring_syntax::text::{clipped, printable_lines};
use serde::Serialize;
use uuid::Uuid;

use crate::state::{Controller, Key, Object, WorkloadView};

pub trait World:
    Process + Management + VCenters + Placements + Workloads + Send + Sync + 'static
{
}

impl<W: Process + Management + VCenters + Placements + Workloads + Send + Sync + 'static> World
    for W
{
}

/// Time, randomness and the work queues.
pub trait Process {
    /// Never runs backwards.
    fn now(&self) -> Timestamp;
    fn new_uuid(&self) -> Uuid;
    /// Asks for a reconcile no later than the given time. Requests for one key are merged.
    fn enqueue(&self, controller: Controller, key: Key, at: Timestamp);
}

/// Annotations to set, or with `None` to remove.
pub type AnnotationChanges = BTreeMap<String, Option<String>>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum ApiError {
    /// The object changed or went since it was read.
    #[error("the object has changed since it was read")]
    Stale,
    #[error("an object of that name exists already")]
    Exists,
    #[error("the namespace is being deleted")]
    NamespaceTerminating,
    #[error("{0}")]
    Failed(String),
}

impl ApiError {
    /// Losing a race is ordinary, and the next reconcile mends it.
    pub fn is_race(&self) -> bool {
        matches!(self, Self::Stale | Self::Exists)
    }
}

pub trait Reply<T, E>: Future<Output = Result<T, E>> + Send {}

impl<T, E, F: Future<Output = Result<T, E>> + Send> Reply<T, E> for F {}

/// A kind whose deletion needs no permit, because whatever follows from it does.
pub trait Disposable: Object {}

impl Disposable for VSphereVM {}
impl Disposable for IPAddressClaim {}
impl Disposable for ConfigMap {}

/// The management cluster's API. Unless it says otherwise, a write succeeds only
/// on the very version of the object that it was decided on.
pub trait Management {
    /// An uncached read.
    fn read<K: Object>(&self, key: &Key) -> impl Reply<Option<K>, ApiError>;
    /// An uncached read of a kind that Mooring has no type for.
    fn read_metadata(
        &self,
        kind: &ApiResource,
        key: &Key,
    ) -> impl Reply<Option<ObjectMeta>, ApiError>;

    fn create<K: Object + Serialize>(&self, object: &K) -> impl Reply<K, ApiError>;
    /// Writes the differences in metadata and spec.
    fn update<K: Object + Serialize>(&self, old: &K, new: &K) -> impl Reply<K, ApiError>;
    /// Writes the differences in status.
    fn update_status<K: Object + Serialize>(&self, old: &K, new: &K) -> impl Reply<K, ApiError>;
    /// Succeeds on any version of the object that has the same uid.
    fn annotate(
        &self,
        cluster: &VSphereCluster,
        changes: &AnnotationChanges,
    ) -> impl Reply<VSphereCluster, ApiError>;

    /// Like [`Self::annotate`].
    fn remove_annotation<K: Object>(&self, object: &K, key: &str) -> impl Reply<K, ApiError>;
    /// Like [`Self::annotate`].
    fn label<K: Object>(&self, object: &K, key: &str, value: &str) -> impl Reply<K, ApiError>;
    /// Returns the object if finalizers keep it.
    fn delete<K: Disposable>(&self, object: &K) -> impl Reply<Option<K>, ApiError>;
    /// Sends an Event in the background.
    fn publish(&self, event: Event);
}

const MAX_NOTE_BYTES: usize = 4096;

#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    pub about: ObjectReference,
    /// The Cluster in whose history it belongs.
    pub cluster: Option<Key>,
    pub warning: bool,
    pub reason: String,
    pub note: String,
}

impl Event {
    pub fn new(about: &impl Object, reason: Reason, note: impl ToString) -> Self {
        Self { cluster: cluster_of(about), ..Self::about(about.object_ref(&()), reason, note) }
    }

    pub fn about(about: ObjectReference, reason: Reason, note: impl ToString) -> Self {
        let warning = reason.severity() == Severity::Warning;
        Self {
            about,
            cluster: None,
            warning,
            reason: reason.to_string(),
            note: printable_lines(&clipped(&note.to_string(), MAX_NOTE_BYTES)),
        }
    }

    /// Tells of a condition that is not good. Its reason may be one that CAPV left.
    pub fn of_condition(about: &impl Object, condition: &Condition) -> Self {
        Self {
            about: about.object_ref(&()),
            cluster: cluster_of(about),
            warning: !conditions::is_expected(condition),
            reason: condition.reason.to_string(),
            note: condition.message.clone(),
        }
    }
}

fn cluster_of(object: &impl Object) -> Option<Key> {
    capi::cluster_name(object).map(|name| Key::beside(object, name))
}

/// How a cluster logs in to each of its vCenters.
#[derive(Debug, Clone, PartialEq)]
pub struct Logins {
    pub own: Login,
    /// For zones on other vCenters, by the server's one spelling.
    pub others: BTreeMap<String, Login>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Login {
    pub server: String,
    /// The zone whose identity and trust these are. Otherwise they are the cluster's.
    pub zone: Option<String>,
    pub trust: Trust,
    /// What applies where nothing is named to trust.
    pub fallback: Fallback,
    /// Or why the cluster may use none.
    pub source: Result<CredentialSource, Problem>,
    /// Unset for a Secret of the cluster's own, which may go wherever the cluster says.
    pub binding: Option<Binding>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Fallback {
    /// The system's roots, and these pins.
    Verify(FirstCertificates),
    Skip,
}

/// The servers that a shared credential may be sent to, in their one spelling.
#[derive(Debug, Clone, PartialEq)]
pub struct Binding {
    /// Unset for the default credentials, whose file may list more.
    pub identity: Option<String>,
    /// On the identity.
    pub annotated: BTreeSet<String>,
    /// In the record, unless that has not been read yet.
    pub recorded: Option<BTreeSet<String>>,
    /// Where that record is.
    pub record: Key,
}

#[derive(Debug, Clone, PartialEq)]
pub enum CredentialSource {
    Secret(Key),
    /// The reconciler's `--credentials-file`.
    Default,
}

/// What a machine adds to its cluster's login.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ConnectionOverride {
    /// Its zone's, in its one spelling, if that is another vCenter than the cluster's.
    pub server: Option<String>,
    /// Used for such a server unless the zone has an identity, or if the cluster names nothing to trust.
    pub thumbprint: Option<String>,
}

/// How a cluster's way to its vCenter stands.
#[derive(Debug, Clone, PartialEq)]
pub enum Access {
    /// The credentials or the inventory are loading.
    Pending,
    Failing(Problem),
    Ready(Session),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Session {
    /// The gateway's name for the connection.
    pub connection: String,
    /// vCenter's `about.instanceUuid`.
    pub vcenter: String,
    pub version: String,
}

/// A request that harms no VM, and so needs no permit.
#[derive(Debug, Clone, PartialEq)]
pub enum Harmless {
    Clone(Box<CloneVirtualMachineRequest>),
    /// Keeps the named clone in the gateway's queue.
    RenewClone(String),
    /// Stops the named operation before its next call to vCenter.
    Cancel(String),
}

/// The vCenters, through the gateway. Clusters are named by their VSphereCluster's key.
pub trait VCenters {
    /// Starts or keeps up the cluster's connection, with the credentials that it names now.
    fn attach(&self, cluster: &Key, logins: Logins);
    /// Gives up the connection, which logs out once no cluster uses it.
    fn detach(&self, cluster: &Key);
    /// The cluster's credentials Secret, if it has been seen.
    fn credentials_secret(&self, cluster: &Key) -> Option<Arc<Secret>>;
    fn access(&self, cluster: &Key, overrides: &ConnectionOverride) -> Access;

    fn lookup(
        &self,
        request: LookupVirtualMachineRequest,
    ) -> impl Reply<LookupVirtualMachineResponse, Problem>;
    fn get(&self, request: GetVirtualMachineRequest) -> impl Reply<VirtualMachine, Problem>;

    fn list(
        &self,
        request: ListVirtualMachinesRequest,
    ) -> impl Reply<ListVirtualMachinesResponse, Problem>;
    fn diagnose(
        &self,
        request: DiagnoseVirtualMachineRequest,
    ) -> impl Reply<DiagnoseVirtualMachineResponse, Problem>;
    fn request(&self, request: Harmless) -> impl Reply<Operation, Problem>;
}

#[derive(Debug, Clone, PartialEq)]
pub enum Enrolment {
    Group(AddVmGroupMemberRequest),
    Module(AddClusterModuleMemberRequest),
}

/// What decides which hosts VMs run on: zones, VM groups and cluster modules.
pub trait Placements {
    fn check_placement(
        &self,
        request: CheckPlacementRequest,
    ) -> impl Reply<CheckPlacementResponse, Problem>;
    fn enrol(&self, enrolment: Enrolment) -> impl Reply<(), Problem>;
    fn create_module(
        &self,
        request: CreateClusterModuleRequest,
    ) -> impl Reply<ClusterModule, Problem>;
    fn module_members(
        &self,
        request: ListClusterModuleMembersRequest,
    ) -> impl Reply<Vec<String>, Problem>;
}

/// The workload clusters, named by their Cluster's key. Nothing here waits for
/// one: each has a task of its own, which reports back by enqueueing the controllers.
pub trait Workloads {
    fn follow_workload(&self, cluster: &Key);
    fn forget_workload(&self, cluster: &Key);
    /// What was last seen, if the cluster is followed.
    fn workload(&self, cluster: &Key) -> Option<Arc<WorkloadView>>;
    /// Asks for the next probe to be made now.
    fn probe_workload(&self, cluster: &Key);
}
