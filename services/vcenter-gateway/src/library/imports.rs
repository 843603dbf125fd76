//! The imports that exist: which one a clone uses, and how they are listed and removed.

use std::{collections::HashMap, time::Duration};

use mooring_proto::{
    privileges::ON_TEMPLATE,
    v1::{ErrorReason, InventoryObject, LibraryImport, Problem},
};
use mooring_vsphere::{Element, ObjectRef, ObjectUpdate, escape_name};

use super::OvfItem;
use crate::{
    connection::Connection,
    inventory::{Id, Inventory, Progress, TaskKind, Vm, properties::Wanted},
    problem::from_fault,
    stamp::NAME_PREFIX,
};

pub(super) const ANNOTATION: &str = "config.annotation";
const TASK_TIMEOUT: Duration = Duration::from_secs(600);
/// Of imports in other folders, each of which costs a call.
const MAX_TRIED: usize = 5;

/// The import in this folder or, failing that, one elsewhere that the account may clone.
pub(super) async fn usable(
    connection: &Connection,
    item: &OvfItem,
    folder: Option<&str>,
) -> Result<Option<Id>, Problem> {
    let candidates = |inventory: &Inventory, live: &crate::connection::LiveSession| {
        let imports = inventory
            .vms()
            .filter(|vm| vm.template && item.is_imported_as(vm) && vm.is_accessible());
        Ok((imports.cloned().collect::<Vec<_>>(), live.clone()))
    };
    let (imports, live) = connection.with_inventory(None, candidates).await?;
    if let Some(near) = imports.iter().find(|vm| vm.folder.as_deref() == folder) {
        return Ok(Some(near.id.clone()));
    }
    for import in imports.iter().take(MAX_TRIED) {
        let granted =
            live.session.granted(&ObjectRef::vm(&import.id), &[ON_TEMPLATE[0].privilege]).await;
        if !live.observe(granted).map_err(|error| connection.problem(&error))?.is_empty() {
            return Ok(Some(import.id.clone()));
        }
    }
    Ok(None)
}

/// Only its annotation can tell for sure, which is not watched.
fn looks_unfinished(vm: &Vm) -> bool {
    vm.name.starts_with(NAME_PREFIX) && vm.stamp.is_none() && vm.mark.is_none() && !vm.template
}

pub fn list_imports(inventory: &Inventory) -> Vec<LibraryImport> {
    let mut clones = HashMap::new();
    for vm in inventory.vms().filter(|vm| vm.as_import().is_none()) {
        vm.stamp.iter().for_each(|stamp| *clones.entry(stamp.import).or_insert(0) += 1);
    }
    let imports = inventory.vms().filter(|vm| vm.as_import().is_some() || looks_unfinished(vm));
    let rendered = imports.map(|vm| {
        let path = format!(
            "{}/{}",
            inventory.path_of(vm.folder.as_deref().unwrap_or_default()),
            escape_name(&vm.name)
        );
        let stamp = vm.as_import();
        LibraryImport {
            template: Some(InventoryObject { reference: vm.id.to_string(), name: path }),
            source: stamp.map(|stamp| stamp.source.clone()).unwrap_or_default(),
            version: stamp.map(|stamp| stamp.version.clone()).unwrap_or_default(),
            finished: stamp.is_some() && vm.template,
            clone_count: stamp.and_then(|stamp| clones.get(&stamp.import)).copied().unwrap_or(0),
        }
    });
    rendered.collect()
}

/// Destroys an import, if an uncached read shows that it is one and that nothing else would be lost.
pub async fn delete_import(connection: &Connection, id: &str) -> Result<(), Problem> {
    let live = connection.with_inventory(None, |_, live| Ok(live.clone())).await?;
    let trouble = |error| connection.problem(&error);
    connection.read_recent_tasks(&live, Duration::ZERO).await.map_err(trouble)?;
    let (target, paths) = (
        ObjectRef::vm(id),
        [Wanted::unkeyed().paths_of("VirtualMachine"), &[ANNOTATION, "snapshot"]].concat(),
    );
    let read = match live.observe(live.session.read(&target, &paths).await) {
        Ok(Some(read)) => read.complete().map_err(trouble)?,
        Err(error) if !error.is_not_found() => return Err(trouble(error)),
        _ => return Err(Problem::new(ErrorReason::VmNotFound, format!("vCenter shows no {id}"))),
    };
    if let Some(why) = objection(&connection.state().inventory, &read) {
        return Err(Problem::new(
            ErrorReason::VmProtected,
            format!("{id} was not destroyed, since {why}"),
        )
        .with("object", id));
    }
    tracing::info!(import = id, "destroying an import");
    let task = live.observe(live.session.destroy(&target).await).map_err(trouble)?;
    await_task(connection, &task, TaskKind::Destroy, id).await
}

fn objection(inventory: &Inventory, read: &ObjectUpdate) -> Option<&'static str> {
    let (vm, token) = (Vm::from_read(read), read.value(ANNOTATION).map_or("", Element::text));
    let is_unfinished = looks_unfinished(&vm) && token.starts_with(NAME_PREFIX);
    let is_busy = inventory.unfinished_tasks().any(|task| {
        task.entity.as_ref() == Some(&vm.id) || is_unfinished && task.details.activation_id == token
    });
    let objections = [
        (vm.as_import().is_none() && !is_unfinished, "it is not an import"),
        (
            !vm.is_accessible() || !vm.managed_by.is_empty(),
            "it cannot be read, or another product manages it",
        ),
        (vm.is_on(), "it is powered on"),
        (is_busy, "it is being imported or cloned"),
        (read.value("snapshot").is_some(), "it has a snapshot, on which linked clones may rest"),
        (
            vm.disks.iter().any(|disk| disk.is_foreign_to(&vm)),
            "it has a disk that may not be its own",
        ),
    ];
    objections.into_iter().find_map(|(applies, why)| applies.then_some(why))
}

pub(super) async fn await_task(
    connection: &Connection,
    task: &ObjectRef,
    kind: TaskKind,
    vm: &str,
) -> Result<(), Problem> {
    match connection.await_task(&task.id, kind, vm, TASK_TIMEOUT).await {
        Progress::Succeeded { .. } => Ok(()),
        Progress::Failed(fault) => Err(from_fault(&fault)),
        _ => Err(Problem::new(
            ErrorReason::OutcomeUnknown,
            format!("{}, on the import {vm}, was not seen to end", task.id),
        )),
    }
}
