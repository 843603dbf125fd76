//! Takes an import through the steps that `progress` decides on.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use mooring_proto::v1::Problem;
use mooring_vsphere::{ConfigSpec, Deployment, Element, Error, ObjectRef};
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use super::{
    OvfItem,
    imports::{self, ANNOTATION, await_task},
    item::unusable,
    progress::{Next, next},
};
use crate::{
    connection::{Connection, LiveSession, RECENT_TASKS_AGE, State},
    inventory::{Id, TaskKind, Vm, properties::EXTRA_CONFIG},
    problem::not_current,
    stamp::{self, Stamp},
};

const LONGEST_IMPORT: Duration = Duration::from_secs(4 * 3600);
const LOOK_AGAIN: Duration = Duration::from_secs(3);
const FETCH_AGAIN: Duration = Duration::from_secs(600);
/// How long a change takes to reach the inventory, at the very most.
const EFFECT_TIMEOUT: Duration = Duration::from_secs(60);

/// What to import, and where to.
pub struct Order {
    pub item: OvfItem,
    pub vcenter: String,
    pub folder: ObjectRef,
    pub pool: ObjectRef,
    pub datastore: ObjectRef,
    pub network: Option<ObjectRef>,
}

struct Import<'a> {
    connection: &'a Arc<Connection>,
    order: Order,
}

pub async fn run(connection: &Arc<Connection>, order: Order) -> Result<(), Problem> {
    let mut import = Import { connection, order };
    let outcome = timeout(LONGEST_IMPORT, import.complete()).await;
    outcome.unwrap_or_else(|_| {
        Err(unusable(&import.order.item.name, "was not imported within four hours"))
    })
}

impl Import<'_> {
    async fn complete(&mut self) -> Result<(), Problem> {
        // A deployment that seems to fail may have lost a race, or only its reply. So it is not the last word.
        let mut failure = None;
        while !self.is_done().await? {
            let live = self
                .connection
                .with_inventory(Some(&self.order.vcenter), |_, live| Ok(live.clone()))
                .await?;
            let (next, vm) = self.look(&live).await?;
            let step = match (next, &vm) {
                (Next::Deploy, _) if let Some(problem) = failure => return Err(problem),
                (Next::Deploy, _) if !self.order.item.info.cached => self.fetch().await,
                (Next::Deploy, _) => {
                    failure = self.deploy(&live).await.err();
                    if failure.is_some() {
                        sleep(LOOK_AGAIN).await;
                    }
                    Ok(())
                }
                (Next::Stamp, Some(vm)) => self.stamp(&live, &vm.id).await,
                (Next::MarkAsTemplate, Some(vm)) => self.mark_as_template(&live, &vm.id).await,
                (Next::Discard, Some(vm)) => imports::delete_import(self.connection, &vm.id).await,
                (Next::Blocked(why), Some(vm)) => {
                    let why = format!(
                        "cannot be imported, since the VM {} ({}) has the import's name, and {why}. Rename or remove that VM",
                        vm.name, vm.id
                    );
                    Err(unusable(&self.order.item.name, why))
                }
                _ => {
                    sleep(LOOK_AGAIN).await;
                    Ok(())
                }
            };
            if let Err(problem) = step {
                // Another replica may be taking the same steps.
                sleep(LOOK_AGAIN).await;
                return if self.is_done().await? { Ok(()) } else { Err(problem) };
            }
        }
        Ok(())
    }

    async fn is_done(&self) -> Result<bool, Problem> {
        Ok(imports::usable(self.connection, &self.order.item, Some(&self.order.folder.id))
            .await?
            .is_some())
    }

    fn namesake(&self) -> Option<Arc<Vm>> {
        let state = self.connection.state();
        let mut named = state.inventory.vms_named(&self.order.item.import_name());
        named.find(|vm| vm.folder.as_deref() == Some(&self.order.folder.id)).cloned()
    }

    async fn look(&self, live: &LiveSession) -> Result<(Next, Option<Arc<Vm>>), Problem> {
        self.connection
            .read_recent_tasks(live, RECENT_TASKS_AGE / 2)
            .await
            .map_err(|error| self.problem(error))?;
        let mut annotation = String::new();
        if let Some(vm) = self.namesake() {
            match live.observe(
                live.session.read(&ObjectRef::vm(&vm.id), &[ANNOTATION, EXTRA_CONFIG]).await,
            ) {
                Ok(Some(read)) => {
                    annotation = read.value(ANNOTATION).map_or("", Element::text).to_owned();
                    self.connection.learn_extra_config(read);
                }
                Err(error) if !error.is_not_found() => return Err(self.problem(error)),
                _ => return Ok((Next::Wait, None)),
            }
        }
        let vm = self.namesake();
        let found = vm.as_deref().map(|vm| (vm, annotation.as_str()));
        Ok((next(&self.connection.state().inventory, &self.order.item, found, Instant::now()), vm))
    }

    /// Has a subscribed library download the item. A download that fails says nothing, so it is asked for again.
    async fn fetch(&mut self) -> Result<(), Problem> {
        let (rest, id) = (self.connection.rest().await?, self.order.item.info.id.clone());
        rest.fetch_library_item(&id).await.map_err(|error| self.problem(error))?;
        let again_at = Instant::now() + FETCH_AGAIN;
        loop {
            self.order.item.info =
                rest.library_item(&id).await.map_err(|error| self.problem(error))?;
            if self.order.item.info.cached || again_at <= Instant::now() {
                return Ok(());
            }
            sleep(LOOK_AGAIN).await;
        }
    }

    /// vCenter's word that the copy is whole is as good as its task's, so this stamps it too.
    async fn deploy(&self, live: &LiveSession) -> Result<(), Problem> {
        let Order { item, folder, pool, datastore, network, .. } = &self.order;
        let token = format!("{}{:.8}", item.token_prefix(), Uuid::new_v4().to_string());
        let deployment = Deployment {
            name: item.import_name(),
            annotation: token.clone(),
            activation_id: token,
            folder: folder.clone(),
            pool: pool.clone(),
            datastore: datastore.clone(),
            network: network.clone(),
        };
        tracing::info!(item = %item.name, version = item.info.content_version, name = deployment.name, "importing");
        let made = self.connection.rest().await?.deploy(&item.info.id, &deployment).await;
        let made = made.map_err(|error| self.problem(error))?;
        if made.kind != "VirtualMachine" {
            return Err(unusable(
                &item.name,
                format!(
                    "is a vApp, and not one VM. Remove the vApp {} that was made from it",
                    deployment.name
                ),
            ));
        }
        self.stamp(live, &made.id.into()).await
    }

    async fn stamp(&self, live: &LiveSession, id: &Id) -> Result<(), Problem> {
        let OvfItem { name, info } = &self.order.item;
        let import = self.await_vm(id, |vm| vm.uuids.instance).await?;
        let stamp = Stamp {
            import,
            item: info.id.clone(),
            version: info.content_version.clone(),
            source: name.to_string(),
        };
        let spec = ConfigSpec {
            // Its clones inherit this.
            annotation: Some(format!("From {name}, version {}.", stamp.version)),
            extra_config: [(stamp::KEY.to_owned(), stamp.encode())].into(),
            ..ConfigSpec::default()
        };
        let started = live.observe(live.session.reconfigure(&ObjectRef::vm(id), &spec).await);
        await_task(
            self.connection,
            &started.map_err(|error| self.problem(error))?,
            TaskKind::Other,
            id,
        )
        .await
    }

    async fn mark_as_template(&self, live: &LiveSession, id: &Id) -> Result<(), Problem> {
        live.observe(live.session.mark_as_template(&ObjectRef::vm(id)).await)
            .map_err(|error| self.problem(error))?;
        self.await_vm(id, |vm| vm.template.then_some(())).await
    }

    async fn await_vm<T>(&self, id: &str, check: impl Fn(&Vm) -> Option<T>) -> Result<T, Problem> {
        let shown = self
            .connection
            .wait_for(EFFECT_TIMEOUT, |state: &State| check(state.inventory.vm(id)?))
            .await;
        shown.ok_or_else(|| {
            not_current(format!("the inventory does not show what was done to the import {id}"))
        })
    }

    fn problem(&self, error: Error) -> Problem {
        unusable(
            &self.order.item.name,
            format!("could not be imported: {}", self.connection.problem(&error)),
        )
    }
}
