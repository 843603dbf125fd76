//! The reconciler's `World`, over the model.
//!
//! A call gives way before it takes effect, and a write does so again before its reply. Anything
//! can happen in between: other reconciles, watch events, a fault or a crash.

use std::{any::Any, future::poll_fn, sync::Arc, task::Poll};

use cluster_api_reconciler::{
    runtime::world::{
        Access, AnnotationChanges, ApiError, ConnectionOverride, Disposable, Enrolment, Event,
        Harmless, Logins, Management, Placements, Process, VCenters, Workloads,
    },
    state::{Controller, Key, Object, WorkloadView},
};
use jiff::Timestamp;
use k8s_openapi::{
    api::core::v1::{ConfigMap, Secret},
    apimachinery::pkg::apis::meta::v1::Time,
};
use kube::{
    ResourceExt,
    api::{ApiResource, ObjectMeta},
};
use mooring_api::{external::capi::KubeadmControlPlane, v1beta2::VSphereCluster};
use mooring_proto::v1::{
    CheckPlacementRequest, CheckPlacementResponse, ClusterModule, CreateClusterModuleRequest,
    DiagnoseVirtualMachineRequest, DiagnoseVirtualMachineResponse, ErrorReason,
    GetVirtualMachineRequest, ListClusterModuleMembersRequest, ListVirtualMachinesRequest,
    ListVirtualMachinesResponse, LookupVirtualMachineRequest, LookupVirtualMachineResponse,
    Operation, Problem, VirtualMachine,
};
use parking_lot::Mutex;
use serde::Serialize;
use uuid::Uuid;

use crate::{
    checks::Write,
    event_queue::{Stimulus, millis, timestamp},
    faults::Loss,
    journal::note,
    model::{Guest, Kind, Model, Request, id, id_of},
};

pub struct Simulated(pub Arc<Mutex<Model>>);

trait CallError {
    fn timeout() -> Self;
}

impl CallError for ApiError {
    fn timeout() -> Self {
        Self::Failed("the Kubernetes API did not answer in time".into())
    }
}

impl CallError for Problem {
    fn timeout() -> Self {
        Self::new(ErrorReason::GatewayUnavailable, "the gateway did not answer in time")
    }
}

async fn give_way() {
    let mut resumed = false;
    poll_fn(|_| if std::mem::replace(&mut resumed, true) { Poll::Ready(()) } else { Poll::Pending })
        .await
}

impl Simulated {
    async fn call<T, E: CallError>(
        &self,
        effect: impl FnOnce(&mut Model) -> Result<T, E>,
    ) -> Result<T, E> {
        give_way().await;
        let model = &mut *self.0.lock();
        let Some(loss) = model.storm.loss.take() else { return effect(model) };
        note!(model, "network: loses the {loss:?} of a call");
        model.journal.count("call lost");
        if loss == Loss::Reply {
            drop(effect(model));
        }
        // The reconciler may have missed what the checks were counting on it to know.
        model.witness.told_missing.clear();
        Err(E::timeout())
    }

    /// A write to an object that must still be the one that was read, and with `exact`, that version.
    pub(super) async fn write<K: Object>(
        &self,
        old: &K,
        exact: bool,
        effect: impl FnOnce(&mut Model, Arc<K>) -> Result<Option<Arc<K>>, ApiError>,
    ) -> Result<Option<K>, ApiError> {
        let reply = self.call(|model| {
            let stored = model.api.store::<K>().get(&id_of(old)).filter(|stored| {
                stored.meta().uid == old.meta().uid
                    && (!exact || stored.meta().resource_version == old.meta().resource_version)
            });
            if stored.is_none() {
                model.journal.count("write conflict");
            }
            Ok(effect(model, stored.ok_or(ApiError::Stale)?)?.as_deref().cloned())
        });
        let reply = reply.await;
        give_way().await;
        reply
    }

    pub(super) async fn replace<K: Object>(
        &self,
        old: &K,
        exact: bool,
        write: Write,
        new: impl FnOnce(&K) -> K,
    ) -> Result<K, ApiError> {
        let saved = self.write(old, exact, |model, stored| {
            let new = new(&stored);
            if new == *stored {
                return Ok(Some(stored));
            }
            model.admit_write(Some(&*stored), &new)?;
            model.check_write(write, &*stored, &new);
            Ok(Some(model.save(new)))
        });
        saved.await?.ok_or(ApiError::Stale)
    }

    pub(super) async fn delete_version<K: Object>(
        &self,
        object: &K,
    ) -> Result<Option<K>, ApiError> {
        let deleted = self.write(object, true, |model, stored| {
            model.check_write(Write::Delete, &*stored, &*stored);
            model.delete::<K>(&id_of(object));
            Ok(model.api.store::<K>().get(&id_of(object)))
        });
        deleted.await
    }

    /// Sets annotations, or with `None` removes them.
    pub(super) async fn edit_annotations<K: Object>(
        &self,
        object: &K,
        changes: AnnotationChanges,
    ) -> Result<K, ApiError> {
        let annotated = |stored: &K| {
            let mut new = stored.clone();
            for (key, value) in changes {
                match value {
                    Some(value) => new.annotations_mut().insert(key, value),
                    None => new.annotations_mut().remove(&key),
                };
            }
            new
        };
        self.replace(object, false, Write::Update, annotated).await
    }

    pub(super) async fn send(&self, request: Request) -> Result<Operation, Problem> {
        let reply = self.call(|model| model.request_change(request)).await;
        give_way().await;
        reply
    }
}

impl Process for Simulated {
    fn now(&self) -> Timestamp {
        timestamp(self.0.lock().now())
    }

    fn new_uuid(&self) -> Uuid {
        self.0.lock().random.uuid()
    }

    fn enqueue(&self, controller: Controller, key: Key, at: Timestamp) {
        self.0.lock().enqueue((controller, key), millis(at));
    }
}

impl Management for Simulated {
    async fn read<K: Object>(&self, key: &Key) -> Result<Option<K>, ApiError> {
        let read = self.call(|model| {
            let mut found: Option<K> = None;
            let wanted: &mut dyn Any = &mut found;
            if let Some(secret) = wanted.downcast_mut::<Option<Secret>>() {
                *secret = model.secret(&key.name);
            } else if let Some(record) = wanted.downcast_mut::<Option<ConfigMap>>() {
                *record = model.api.left.get(key.name.as_str()).cloned();
            } else if let Some(owner) = wanted.downcast_mut::<Option<KubeadmControlPlane>>() {
                *owner = model.control_plane_object(&key.name);
            } else {
                found =
                    model.api.store::<K>().get(&id(&key.namespace, &key.name)).as_deref().cloned();
            }
            Ok(found)
        });
        read.await
    }

    async fn create<K: Object + Serialize>(&self, object: &K) -> Result<K, ApiError> {
        let reply = self.call(|model| {
            if let Some(record) = (object as &dyn Any).downcast_ref::<ConfigMap>() {
                note!(model, "reconciler: records {}", record.name_any());
                if model.api.left.contains_key(&record.name_any()) {
                    return Err(ApiError::Exists);
                }
                model.api.left.insert(record.name_any(), record.clone());
                return Ok(object.clone());
            }
            if model.api.store::<K>().has(&id_of(object)) {
                return Err(ApiError::Exists);
            }
            model.admit_write(None, object)?;
            model.check_write(Write::Create, object, object);
            Ok(K::clone(&model.create(object.clone())))
        });
        let reply = reply.await;
        give_way().await;
        reply
    }

    async fn update<K: Object + Serialize>(&self, old: &K, new: &K) -> Result<K, ApiError> {
        self.replace(old, true, Write::Update, |_| new.clone()).await
    }

    async fn update_status<K: Object + Serialize>(&self, old: &K, new: &K) -> Result<K, ApiError> {
        self.replace(old, true, Write::Status, |_| new.clone()).await
    }

    async fn read_metadata(
        &self,
        kind: &ApiResource,
        key: &Key,
    ) -> Result<Option<ObjectMeta>, ApiError> {
        let read = self.call(|model| {
            if kind.kind != "CustomResourceDefinition" {
                return Ok(model.api.metadata(&kind.kind, &id(&key.namespace, &key.name)).cloned());
            }
            let is_asked = |kind: &Kind| {
                !model.process.reconcile.is_drills
                    && key.name.starts_with(&format!("{kind:?}s.").to_lowercase())
            };
            let reinstalled = model.api.reinstalled_crd.filter(|(kind, _)| is_asked(kind));
            Ok(Some(ObjectMeta {
                creation_timestamp: reinstalled.map(|(_, at)| Time(timestamp(at))),
                deletion_timestamp: model
                    .api
                    .deleted_crd
                    .filter(is_asked)
                    .map(|_| Time(timestamp(0))),
                ..ObjectMeta::default()
            }))
        });
        read.await
    }

    async fn annotate(
        &self,
        cluster: &VSphereCluster,
        changes: &AnnotationChanges,
    ) -> Result<VSphereCluster, ApiError> {
        self.edit_annotations(cluster, changes.clone()).await
    }

    async fn remove_annotation<K: Object>(&self, object: &K, key: &str) -> Result<K, ApiError> {
        self.edit_annotations(object, [(key.to_owned(), None)].into()).await
    }

    async fn label<K: Object>(&self, object: &K, key: &str, value: &str) -> Result<K, ApiError> {
        let labelled = |stored: &K| {
            let mut new = stored.clone();
            new.labels_mut().insert(key.to_owned(), value.to_owned());
            new
        };
        self.replace(object, false, Write::Label, labelled).await
    }

    async fn delete<K: Disposable>(&self, object: &K) -> Result<Option<K>, ApiError> {
        if !(object as &dyn Any).is::<ConfigMap>() {
            return self.delete_version(object).await;
        }
        self.call(|model| {
            model.api.left.remove(&object.name_any()).map(|_| None).ok_or(ApiError::Stale)
        })
        .await
    }

    fn publish(&self, event: Event) {
        self.0.lock().hear_event(event);
    }
}

impl VCenters for Simulated {
    fn attach(&self, cluster: &Key, _: Logins) {
        let (model, key) = (&mut *self.0.lock(), cluster.clone());
        if model.process.attached.insert(key.clone()) {
            model.events.stimulate(1, Stimulus::AccessChanged(key));
            if model.process.access.is_none() {
                model.link_changed();
            }
        }
    }

    fn detach(&self, cluster: &Key) {
        self.0.lock().process.attached.remove(cluster);
    }

    fn credentials_secret(&self, _: &Key) -> Option<Arc<Secret>> {
        None
    }

    fn access(&self, cluster: &Key, _: &ConnectionOverride) -> Access {
        let process = &self.0.lock().process;
        let attached = process.attached.contains(cluster);
        process.access.clone().filter(|_| attached).unwrap_or(Access::Pending)
    }

    async fn lookup(
        &self,
        request: LookupVirtualMachineRequest,
    ) -> Result<LookupVirtualMachineResponse, Problem> {
        self.call(|model| model.look_up(&request)).await
    }

    async fn list(
        &self,
        _: ListVirtualMachinesRequest,
    ) -> Result<ListVirtualMachinesResponse, Problem> {
        let page = self.call(|model| {
            let virtual_machines = model.marked_vms()?;
            Ok(ListVirtualMachinesResponse { virtual_machines, ..Default::default() })
        });
        page.await
    }

    async fn diagnose(
        &self,
        request: DiagnoseVirtualMachineRequest,
    ) -> Result<DiagnoseVirtualMachineResponse, Problem> {
        let diagnosis = self.call(|model| {
            let id = model.resolve(request.identity)?;
            let frozen = model.vcenter[id].guest == Guest::Frozen;
            let cpu_percent = Some(if frozen { 100 } else { 5 });
            Ok(DiagnoseVirtualMachineResponse { cpu_percent, ..Default::default() })
        });
        diagnosis.await
    }

    async fn get(&self, request: GetVirtualMachineRequest) -> Result<VirtualMachine, Problem> {
        self.call(|model| model.get_vm(&request.name)).await
    }

    async fn request(&self, request: Harmless) -> Result<Operation, Problem> {
        self.send(match request {
            Harmless::Clone(request) => Request::Clone(request),
            Harmless::RenewClone(name) => Request::Renew(name),
            Harmless::Cancel(name) => Request::Cancel(name),
        })
        .await
    }
}

/// No cluster of the model has a zone or a module, so any other of these calls is a fault.
impl Placements for Simulated {
    async fn check_placement(
        &self,
        request: CheckPlacementRequest,
    ) -> Result<CheckPlacementResponse, Problem> {
        panic!("{request:?}")
    }

    async fn enrol(&self, enrolment: Enrolment) -> Result<(), Problem> {
        panic!("{enrolment:?}")
    }

    async fn create_module(&self, _: CreateClusterModuleRequest) -> Result<ClusterModule, Problem> {
        Err(Problem::new(ErrorReason::PermissionDenied, "the account may make no module"))
    }

    async fn module_members(
        &self,
        request: ListClusterModuleMembersRequest,
    ) -> Result<Vec<String>, Problem> {
        panic!("{request:?}")
    }
}

impl Workloads for Simulated {
    fn follow_workload(&self, cluster: &Key) {
        let model = &mut *self.0.lock();
        if !model.process.followers.contains_key(cluster) {
            model.process.followers.insert(cluster.clone(), Default::default());
            model.schedule_probes();
        }
    }

    fn forget_workload(&self, cluster: &Key) {
        let model = &mut *self.0.lock();
        if model.process.followers.remove(cluster).is_some() {
            model.events.stimulate(1, Stimulus::WorkloadChanged(cluster.clone()));
        }
    }

    fn workload(&self, cluster: &Key) -> Option<Arc<WorkloadView>> {
        Some(self.0.lock().process.followers.get(cluster)?.view.clone())
    }

    fn probe_workload(&self, cluster: &Key) {
        self.0.lock().events.stimulate(5, Stimulus::Probe(cluster.clone()));
    }
}
