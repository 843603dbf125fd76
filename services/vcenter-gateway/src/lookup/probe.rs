//! Uncached questions to vCenter, asked before a VM is called missing.

use std::collections::BTreeMap;

use mooring_proto::v1::{ErrorReason, Problem};
use mooring_vsphere::{Error, ObjectRef, UuidKind};
use uuid::Uuid;

use crate::{
    connection::LiveSession,
    identity::Uuids,
    inventory::{
        Vm,
        properties::{BIOS_UUID, INSTANCE_UUID},
    },
    problem,
};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Probe {
    ByInstanceUuid(Uuid),
    ByBiosUuid(Uuid),
    /// Read the VM with this id.
    Vm(String),
    /// Read the folder with this id.
    Folder(String),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Finding {
    /// The ids that a search gave.
    Matches(Vec<String>),
    /// The object was read; a VM's UUIDs come with it, if it has any.
    Exists(Uuids),
    /// vCenter said that there is no such object.
    NotFound,
    Failed(Problem),
}

pub type Findings = BTreeMap<Probe, Finding>;

impl Probe {
    pub async fn run(&self, live: &LiveSession) -> Finding {
        let result = match self {
            Self::ByInstanceUuid(uuid) => search(live, UuidKind::Instance, uuid).await,
            Self::ByBiosUuid(uuid) => search(live, UuidKind::Bios, uuid).await,
            Self::Vm(id) => {
                read(live, ObjectRef::vm(id), &["name", BIOS_UUID, INSTANCE_UUID]).await
            }
            // A name can be read with the bare privilege to browse; the status cannot.
            Self::Folder(id) => {
                read(live, ObjectRef::new("Folder", id), &["name", "overallStatus"]).await
            }
        };
        live.observe(result).unwrap_or_else(|error| Finding::Failed(problem::from_error(&error)))
    }
}

async fn search(live: &LiveSession, kind: UuidKind, uuid: &Uuid) -> Result<Finding, Error> {
    let found = live.session.find_vms(kind, &uuid.to_string()).await?;
    Ok(Finding::Matches(found.into_iter().map(|vm| vm.id).collect()))
}

async fn read(live: &LiveSession, object: ObjectRef, paths: &[&str]) -> Result<Finding, Error> {
    match live.read_complete(&object, paths).await {
        Ok(Some(read)) => Ok(Finding::Exists(Vm::from_read(&read).uuids)),
        Ok(None) => {
            let message = format!("vCenter neither shows {object} nor says that it is gone");
            Ok(Finding::Failed(Problem::new(ErrorReason::PermissionDenied, message)))
        }
        Err(error) if error.is_not_found() => Ok(Finding::NotFound),
        Err(error) => Err(error),
    }
}
