//! Cluster modules.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use mooring_proto::v1::{
    ClusterModule, CreateClusterModuleRequest, ErrorReason, InventoryObject, Problem,
    VirtualMachine,
};
use mooring_vsphere::{Error, Fault, Module};
use parking_lot::Mutex;

use super::cluster_above;
use crate::{
    connection::Connection,
    locator::Locators,
    problem::{invalid, mismatch},
    request::check_request_id,
};

const REMEMBERED_FOR: Duration = Duration::from_secs(3600);

/// The id of the module that a request made. Its lock makes a repeat wait for the original.
type Made = Arc<tokio::sync::Mutex<Option<String>>>;

#[derive(Default)]
pub struct Modules {
    /// By vCenter, compute cluster and request id.
    requests: Mutex<HashMap<[String; 3], (Instant, Made)>>,
}

impl Modules {
    pub async fn create(
        &self,
        connection: &Arc<Connection>,
        request: &CreateClusterModuleRequest,
    ) -> Result<ClusterModule, Problem> {
        check_request_id(&request.request_id)?;
        let located = connection.with_inventory(None, |inventory, _| {
            let locators = Locators::new(inventory, "datacenter", &request.datacenter);
            let pool = locators.pool("resource_pool", &request.resource_pool)?;
            Ok((inventory.vcenter.clone(), cluster_above(inventory, &pool.id)?.id.to_string()))
        });
        let (vcenter, cluster) = located.await?;
        let made = match request.request_id.as_str() {
            "" => Made::default(),
            id => self.made_by([vcenter, cluster.clone(), id.to_owned()]),
        };
        let (rest, own) = (connection.rest().await?, connection.clone());
        let create = async move {
            let mut made = made.lock().await;
            if let Some(id) = made.clone() {
                match rest.module_members(&id).await {
                    Ok(_) => return Ok(Module { id, cluster }),
                    Err(error) if error.is_fault(Fault::REST_NOT_FOUND) => {}
                    Err(error) => return Err(own.problem(&error)),
                }
            }
            let id = rest.create_module(&cluster).await.map_err(|error| match error {
                _ if error.may_have_acted() => {
                    let message = format!("whether vCenter made a module is not known: {error}");
                    Problem::new(ErrorReason::OutcomeUnknown, message)
                }
                _ => own.problem(&error),
            })?;
            *made = Some(id.clone());
            Ok(Module { id, cluster })
        };
        Ok(render(connection, connection.detached(create).await?))
    }

    fn made_by(&self, key: [String; 3]) -> Made {
        let mut requests = self.requests.lock();
        requests.retain(|_, (asked, _)| asked.elapsed() < REMEMBERED_FOR);
        let (asked, made) =
            requests.entry(key).or_insert_with(|| (Instant::now(), Made::default()));
        *asked = Instant::now();
        made.clone()
    }

    pub async fn list(connection: &Arc<Connection>) -> Result<Vec<ClusterModule>, Problem> {
        let listed = connection.rest().await?.modules().await;
        let mut modules = listed.map_err(|error| connection.problem(&error))?;
        modules.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(modules.into_iter().map(|module| render(connection, module)).collect())
    }

    pub async fn members(connection: &Arc<Connection>, id: &str) -> Result<Vec<String>, Problem> {
        check_id(id)?;
        let members = connection.rest().await?.module_members(id).await;
        members.map_err(|error| module_problem(connection, id, &error))
    }

    pub async fn delete(connection: &Arc<Connection>, id: &str) -> Result<(), Problem> {
        check_id(id)?;
        match connection.rest().await?.delete_module(id).await {
            Err(error) if !error.is_fault(Fault::REST_NOT_FOUND) => Err(connection.problem(&error)),
            _ => Ok(()),
        }
    }

    /// Returns whether the VM had to be added.
    pub async fn add(
        connection: &Arc<Connection>,
        id: &str,
        vm: &VirtualMachine,
    ) -> Result<bool, Problem> {
        check_id(id)?;
        let problem = |error| module_problem(connection, id, &error);
        let rest = connection.rest().await?;
        if rest.module_members(id).await.map_err(problem)?.contains(&vm.reference) {
            return Ok(false);
        } else if rest.add_module_member(id, &vm.reference).await.map_err(problem)? {
            return Ok(true);
        } else if rest.module_members(id).await.map_err(problem)?.contains(&vm.reference) {
            // Someone else was quicker.
            return Ok(false);
        }
        let message = format!(
            "vCenter would not add {:?} to the cluster module {id}, which takes only VMs of its own compute cluster",
            vm.display_name
        );
        Err(mismatch("module_id", id, message))
    }
}

fn module_problem(connection: &Connection, id: &str, error: &Error) -> Problem {
    if !error.is_fault(Fault::REST_NOT_FOUND) {
        return connection.problem(error);
    }
    Problem::new(ErrorReason::ModuleNotFound, format!("vCenter has no cluster module {id}"))
        .with("value", id)
}

/// It becomes part of a URL, where an empty one would mean all modules.
fn check_id(id: &str) -> Result<(), Problem> {
    if !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        Ok(())
    } else {
        Err(invalid("module_id", format!("{id:?} is not the id of a cluster module")))
    }
}

fn render(connection: &Connection, module: Module) -> ClusterModule {
    let name = connection.state().inventory.path_of(&module.cluster);
    let cluster = InventoryObject { reference: module.cluster, name };
    ClusterModule { module_id: module.id, compute_cluster: Some(cluster) }
}
