//! A `World` that is only an API server to read from, so that a test can put it ahead of the caches.

use std::{any::Any, sync::Arc};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ApiResource, ObjectMeta};
use mooring_api::v1beta2::VSphereCluster;
use mooring_proto::v1::*;
use serde::Serialize;
use uuid::Uuid;

use crate::{
    fixtures,
    runtime::{
        context::Context,
        world::{
            Access, AnnotationChanges, ApiError, ConnectionOverride, Disposable, Enrolment, Event,
            Harmless, Logins, Management, Placements, Process, VCenters, Workloads,
        },
    },
    state::{Controller, Key, Object, WorkloadView},
};

#[derive(Default)]
pub struct ApiServer(Vec<Stored>);

struct Stored {
    kind: String,
    meta: ObjectMeta,
    object: Box<dyn Any + Send + Sync>,
}

impl ApiServer {
    /// It takes the place of an earlier object of that kind and name.
    pub fn with<K: kube::Resource<DynamicType = ()> + Any + Send + Sync>(
        mut self,
        object: K,
    ) -> Self {
        let (kind, meta) = (K::kind(&()).into(), object.meta().clone());
        self.0.insert(0, Stored { kind, meta, object: Box::new(object) });
        self
    }

    pub fn context(self) -> Context<Self> {
        Context::new(self, Default::default(), Default::default())
    }

    fn find(&self, kind: &str, key: &Key) -> Option<&Stored> {
        self.0.iter().find(|it| it.kind == kind && it.meta.name.as_deref() == Some(&key.name))
    }
}

impl Process for ApiServer {
    fn now(&self) -> Timestamp {
        fixtures::now()
    }
    fn new_uuid(&self) -> Uuid {
        unreachable!()
    }
    fn enqueue(&self, _: Controller, _: Key, _: Timestamp) {}
}

impl Management for ApiServer {
    async fn read<K: Object>(&self, key: &Key) -> Result<Option<K>, ApiError> {
        Ok(self.find(&K::kind(&()), key).and_then(|it| it.object.downcast_ref().cloned()))
    }
    async fn read_metadata(
        &self,
        kind: &ApiResource,
        key: &Key,
    ) -> Result<Option<ObjectMeta>, ApiError> {
        Ok(self.find(&kind.kind, key).map(|it| it.meta.clone()))
    }
    async fn create<K: Object + Serialize>(&self, _: &K) -> Result<K, ApiError> {
        unreachable!()
    }
    async fn update<K: Object + Serialize>(&self, _: &K, _: &K) -> Result<K, ApiError> {
        unreachable!()
    }
    async fn update_status<K: Object + Serialize>(&self, _: &K, _: &K) -> Result<K, ApiError> {
        unreachable!()
    }
    async fn annotate(
        &self,
        _: &VSphereCluster,
        _: &AnnotationChanges,
    ) -> Result<VSphereCluster, ApiError> {
        unreachable!()
    }
    async fn remove_annotation<K: Object>(&self, _: &K, _: &str) -> Result<K, ApiError> {
        unreachable!()
    }
    async fn label<K: Object>(&self, _: &K, _: &str, _: &str) -> Result<K, ApiError> {
        unreachable!()
    }
    async fn delete<K: Disposable>(&self, _: &K) -> Result<Option<K>, ApiError> {
        unreachable!()
    }
    fn publish(&self, _: Event) {}
}

impl VCenters for ApiServer {
    fn attach(&self, _: &Key, _: Logins) {}
    fn detach(&self, _: &Key) {}
    fn credentials_secret(&self, _: &Key) -> Option<Arc<Secret>> {
        None
    }
    fn access(&self, _: &Key, _: &ConnectionOverride) -> Access {
        Access::Pending
    }
    async fn lookup(
        &self,
        _: LookupVirtualMachineRequest,
    ) -> Result<LookupVirtualMachineResponse, Problem> {
        unreachable!()
    }
    async fn list(
        &self,
        _: ListVirtualMachinesRequest,
    ) -> Result<ListVirtualMachinesResponse, Problem> {
        unreachable!()
    }
    async fn diagnose(
        &self,
        _: DiagnoseVirtualMachineRequest,
    ) -> Result<DiagnoseVirtualMachineResponse, Problem> {
        unreachable!()
    }
    async fn get(&self, _: GetVirtualMachineRequest) -> Result<VirtualMachine, Problem> {
        unreachable!()
    }
    async fn request(&self, _: Harmless) -> Result<Operation, Problem> {
        unreachable!()
    }
}

impl Placements for ApiServer {
    async fn check_placement(
        &self,
        _: CheckPlacementRequest,
    ) -> Result<CheckPlacementResponse, Problem> {
        unreachable!()
    }
    async fn enrol(&self, _: Enrolment) -> Result<(), Problem> {
        unreachable!()
    }
    async fn create_module(&self, _: CreateClusterModuleRequest) -> Result<ClusterModule, Problem> {
        unreachable!()
    }
    async fn module_members(
        &self,
        _: ListClusterModuleMembersRequest,
    ) -> Result<Vec<String>, Problem> {
        unreachable!()
    }
}

impl Workloads for ApiServer {
    fn follow_workload(&self, _: &Key) {}
    fn forget_workload(&self, _: &Key) {}
    fn workload(&self, _: &Key) -> Option<Arc<WorkloadView>> {
        None
    }
    fn probe_workload(&self, _: &Key) {}
}
