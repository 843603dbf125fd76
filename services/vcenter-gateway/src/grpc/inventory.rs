//! `InventoryService`.

use std::{
    collections::{BTreeMap, VecDeque},
    time::{Duration, SystemTime},
};

use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use jiff::Timestamp;
use mooring_proto::v1::{
    ListEventsRequest, ListEventsResponse, ListResourcesRequest, ListResourcesResponse, Problem,
    Resource, Space, WatchResourcesRequest, WatchResourcesResponse,
    inventory_service_server::InventoryService, resource::Kind,
};
use mooring_vsphere::{Element, ObjectRef, ObjectUpdate, VmEvent};
use tokio::{sync::watch, time::sleep};
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use super::{Api, Reply, watch::check_open};
use crate::{connection::InUse, history, problem::invalid, request::PageRequest};

const DEFAULT_HISTORY: Duration = Duration::from_secs(24 * 3600);
const MAX_VMS_ASKED_ABOUT: usize = 10_000;
/// A comparison walks every VM, so a busy vCenter must not cause one for each change.
const WATCH_PACE: Duration = Duration::from_secs(1);

const HOST_MEMORY: [&str; 2] =
    ["summary.hardware.memorySize", "summary.quickStats.overallMemoryUsage"];
const POOL_MEMORY: [&str; 2] = ["runtime.memory.maxUsage", "runtime.memory.overallUsage"];

#[tonic::async_trait]
impl InventoryService for Api {
    type WatchResourcesStream = BoxStream<'static, Result<WatchResourcesResponse, Status>>;

    async fn list_resources(
        &self,
        request: Request<ListResourcesRequest>,
    ) -> Reply<ListResourcesResponse> {
        let (call, request) = self.open(request)?;
        let (kind, page) = (
            required(request.kind())?,
            PageRequest::parse(request.page_size, &request.page_token)?,
        );
        let connection = call.connection(&request.parent)?;
        let (all, live) = connection
            .with_inventory(None, |inventory, live| Ok((inventory.resources(kind), live.clone())))
            .await?;
        let rest = all.into_iter().filter(|resource| *resource.reference > *page.after);
        let (mut resources, next_page_token) = page.fill(rest, |resource| &resource.reference);

        let wanted = match kind {
            Kind::Host => Some(("HostSystem", &HOST_MEMORY[..])),
            Kind::ResourcePool => Some(("ResourcePool", &POOL_MEMORY[..])),
            _ => None,
        };
        if let Some(properties) = wanted.filter(|_| request.with_usage) {
            let objects: Vec<_> =
                resources.iter().map(|it| ObjectRef::new(&it.r#type, &it.reference)).collect();
            let read = live.observe(live.session.read_each(&objects, properties).await);
            let read = read.map_err(|error| connection.problem(&error))?;
            for resource in &mut resources {
                resource.memory =
                    read.iter().find(|it| it.object.id == resource.reference).and_then(memory);
            }
        }
        call.page(ListResourcesResponse { resources, next_page_token })
    }

    async fn watch_resources(
        &self,
        request: Request<WatchResourcesRequest>,
    ) -> Reply<Self::WatchResourcesStream> {
        let (call, request) = self.open(request)?;
        let (kind, connection) =
            (required(request.kind())?, call.connection_to_watch(&request.parent)?);
        // Otherwise a wrong password would look like an empty vCenter.
        connection.with_inventory(None, |_, _| Ok(())).await?;
        let watcher = ResourceWatcher {
            kind,
            changes: connection.subscribe(),
            connection,
            shutdown: self.shutdown.clone(),
            told: BTreeMap::new(),
            ready: VecDeque::new(),
        };
        let changes = stream::try_unfold(watcher, |mut watcher| async move {
            Ok(Some((watcher.next().await?, watcher)))
        });
        Ok(Response::new(changes.boxed()))
    }

    async fn list_events(&self, request: Request<ListEventsRequest>) -> Reply<ListEventsResponse> {
        let (call, ListEventsRequest { parent, since, vm_names, vm_references }) =
            self.open(request)?;
        if vm_names.len() + vm_references.len() > MAX_VMS_ASKED_ABOUT {
            return Err(invalid(
                "vm_names",
                format!("with vm_references, it has more than {MAX_VMS_ASKED_ABOUT} entries"),
            )
            .into());
        }
        let since = since.map_or(Ok(SystemTime::now() - DEFAULT_HISTORY), SystemTime::try_from);
        let since = since
            .ok()
            .and_then(|time| Timestamp::try_from(time).ok())
            .ok_or_else(|| invalid("since", "is no time"))?;
        let connection = call.connection(&parent)?;
        let live = connection.with_inventory(None, |_, live| Ok(live.clone())).await?;
        let is_wanted = |event: &VmEvent| {
            vm_names.is_empty() && vm_references.is_empty()
                || vm_names.contains(&event.vm_name)
                || vm_references.contains(&event.vm.id)
        };
        call.page(
            history::matching(&live, since, is_wanted)
                .await
                .map_err(|error| connection.problem(&error))?,
        )
    }
}

fn required(kind: Kind) -> Result<Kind, Problem> {
    Some(kind)
        .filter(|&kind| kind != Kind::Unspecified)
        .ok_or_else(|| invalid("kind", "is required"))
}

fn memory(read: &ObjectUpdate) -> Option<Space> {
    let number = |path| read.value(path).and_then(Element::value::<i64>);
    // A host gives its use in mebibytes.
    let capacity = number(HOST_MEMORY[0]).or(number(POOL_MEMORY[0]))?;
    let used =
        number(HOST_MEMORY[1]).map(|mib| mib.saturating_mul(1 << 20)).or(number(POOL_MEMORY[1]));
    Some(Space { capacity, free: capacity.saturating_sub(used.unwrap_or(0)).max(0) })
}

/// It compares only when the caller wants more, so a slow one holds no queue.
struct ResourceWatcher {
    kind: Kind,
    connection: InUse,
    changes: watch::Receiver<()>,
    shutdown: CancellationToken,
    told: BTreeMap<String, Resource>,
    ready: VecDeque<WatchResourcesResponse>,
}

impl ResourceWatcher {
    async fn next(&mut self) -> Result<WatchResourcesResponse, Problem> {
        loop {
            check_open(&self.connection, &self.shutdown)?;
            if self.ready.is_empty() {
                self.changes.mark_unchanged();
                self.compare();
            }
            if let Some(change) = self.ready.pop_front() {
                return Ok(change);
            }
            self.shutdown
                .run_until_cancelled(futures::future::join(
                    self.changes.changed(),
                    sleep(WATCH_PACE),
                ))
                .await;
        }
    }

    fn compare(&mut self) {
        let state = self.connection.state();
        if state.live_session().is_none() {
            return;
        }
        let mut before = std::mem::take(&mut self.told);
        for resource in state.inventory.steady_resources(self.kind) {
            if before.remove(&resource.reference).as_ref() != Some(&resource) {
                self.ready.push_back(WatchResourcesResponse {
                    resource: Some(resource.clone()),
                    removed: false,
                });
            }
            self.told.insert(resource.reference.clone(), resource);
        }
        self.ready.extend(
            before
                .into_values()
                .map(|gone| WatchResourcesResponse { resource: Some(gone), removed: true }),
        );
    }
}
