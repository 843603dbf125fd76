//! What it takes to call a VM missing once the inventory has no trace of it.

use std::collections::BTreeSet;

use mooring_proto::v1::{ErrorReason, Missing, Problem, absent::Evidence, missing::Doubt};
use mooring_syntax::bios_uuid;

use super::{
    Finding, Findings, Probe, Question, Verdict,
    judge::{absent, unknown},
};
use crate::{
    identity::optional_id,
    inventory::{Departure, Fate, Inventory, Task, Vm},
    locator::Locators,
    problem::not_current,
};

/// Decides on a VM of which the inventory has no trace. The first case that holds decides.
///
/// | Case | Verdict |
/// |---|---|
/// | Its folder cannot be resolved, or a VM with unreadable UUIDs could be it | Unknown |
/// | A probe has not been run | Needs those probes |
/// | A probe failed, or found something that the inventory lacks | Unknown |
/// | It was never seen, there is no doubt, and a destroy of its reference succeeded | Destroyed |
/// | Otherwise | Missing, with every doubt |
pub(super) fn prove(inventory: &Inventory, question: &Question, findings: &Findings) -> Verdict {
    let departures: Vec<_> = inventory.departures_of(&question.identity).collect();
    let undecided = |cause| {
        Verdict::Answer(unknown(cause, departures.last().map(|gone| gone.last_seen.clone())))
    };
    let probes = match probes_for(inventory, question, &departures) {
        Ok(probes) => probes,
        Err(cause) => return undecided(cause),
    };
    let outstanding: Vec<_> =
        probes.iter().filter(|p| !findings.contains_key(p)).cloned().collect();
    if !outstanding.is_empty() {
        return Verdict::Needs(outstanding);
    }
    let objection = probes.iter().find_map(|p| objection(inventory, question, p, &findings[p]));
    if let Some(cause) = objection {
        return undecided(cause);
    }

    let doubts = doubts(inventory, question, &departures);
    // A replica that never saw the VM may still see its destroy among the recent tasks.
    let hint =
        question.identity.reference.as_deref().filter(|id| inventory.departure(id).is_none());
    let destroyed = hint.and_then(|id| inventory.tasks_on(id).find_map(Task::destruction));
    Verdict::Answer(absent(match destroyed {
        Some(evidence) if doubts.is_empty() && departures.is_empty() => {
            Evidence::Destroyed(evidence)
        }
        _ => Evidence::Missing(Missing { doubts: doubts.into_iter().map(i32::from).collect() }),
    }))
}

/// What must come up empty before the VM is missing: a search by each UUID, in both byte orders
/// for the BIOS UUID; a read of each reference that it had; and a read of each folder that it was
/// in. Fails if no probe could settle it.
fn probes_for(
    inventory: &Inventory,
    question: &Question,
    departures: &[&Departure],
) -> Result<BTreeSet<Probe>, Problem> {
    let identity = &question.identity;
    let mut probes = BTreeSet::new();
    probes.extend(identity.uuids.instance.map(Probe::ByInstanceUuid));
    let both_orders = identity.uuids.bios.into_iter().flat_map(bios_uuid::spellings);
    probes.extend(both_orders.map(Probe::ByBiosUuid));

    // A reference that is in the inventory was found to be another VM's.
    let references =
        identity.reference.as_deref().into_iter().chain(departures.iter().map(|gone| &*gone.id));
    probes
        .extend(references.filter(|id| inventory.vm(id).is_none()).map(|id| Probe::Vm(id.into())));

    let last_folders =
        departures.iter().filter_map(|gone| gone.folder.as_deref().map(str::to_owned));
    let mut folders: Vec<_> = last_folders.collect();
    let is_placed = !folders.is_empty() || !question.folder.is_empty();
    folders.extend(named_folder(inventory, question)?);

    // A VM that once existed, in a folder that nobody remembers, could be anywhere.
    let could_be_anywhere = !is_placed && identity.uuids.bios.is_some();
    let locators = Locators::new(inventory, "datacenter", &question.datacenter);
    let datacenter = locators.datacenter().ok().filter(|_| !question.datacenter.is_empty());
    let could_be_it = |vm: &Vm| match &vm.folder {
        Some(folder) if could_be_anywhere => datacenter.is_none_or(|datacenter| {
            inventory.lineage(Some(folder)).any(|place| place.id == datacenter.id)
        }),
        Some(folder) => folders.iter().any(|own| **own == **folder),
        None => could_be_anywhere,
    };
    let last_names = departures.iter().map(|gone| &gone.last_seen.display_name);
    let names: Vec<_> =
        last_names.chain([&question.name]).filter(|name| !name.is_empty()).collect();
    let mut unidentifiable = inventory.unidentifiable().filter(|vm| could_be_named(vm, &names));
    if let Some(vm) = unidentifiable.find(|vm| could_be_it(vm) && !is_being_cloned(inventory, vm)) {
        let path = inventory.path_of(vm.folder.as_deref().unwrap_or_default());
        let message = format!(
            "the UUIDs of {path}/{} ({}) cannot be read; it may be this VM",
            vm.name, vm.id
        );
        return Err(Problem::new(ErrorReason::UnidentifiableVm, message).with("object", &*vm.id));
    }
    probes.extend(folders.into_iter().map(Probe::Folder));
    Ok(probes)
}

/// vCenter adds to the name of a VM that is registered twice, and shows one that it cannot open by
/// the path of its file, or as "Unknown". With no name to go by, any VM could be the one.
fn could_be_named(vm: &Vm, names: &[&String]) -> bool {
    let shown = vm.name.to_lowercase();
    names.is_empty()
        || shown.is_empty()
        || shown.starts_with("unknown")
        || names.iter().any(|name| shown.contains(&name.to_lowercase()))
}

/// Whether this replica is cloning that VM. It was found not to be the one in question.
fn is_being_cloned(inventory: &Inventory, vm: &Vm) -> bool {
    let mut targets = inventory.unfinished_tasks().filter_map(|task| task.target.as_ref());
    targets.any(|target| *target.name == *vm.name && vm.folder.as_ref() == Some(&target.folder))
}

fn named_folder(inventory: &Inventory, question: &Question) -> Result<Option<String>, Problem> {
    let locator = &question.folder;
    if locator.starts_with("Folder:")
        && let Ok(Some(id)) = optional_id("folder", "Folder", locator)
    {
        return Ok(Some(id));
    }
    let named = !locator.is_empty() || !question.datacenter.is_empty();
    match Locators::new(inventory, "datacenter", &question.datacenter).folder("folder", locator) {
        Ok(folder) => Ok(Some(folder.id.to_string())),
        Err(problem) if named && question.identity.uuids.bios.is_some() => {
            let message = format!("the VM's folder cannot be checked: {problem}");
            Err(Problem { reason: ErrorReason::FolderUnreadable.into(), message, ..problem })
        }
        // No VM was ever made there, and a typing mistake must not block a deletion.
        Err(_) => Ok(None),
    }
}

/// Why this finding stands in the way of "missing", if it does. Only these do not:
///
/// - a search that matched nothing;
/// - a VM or a folder that vCenter says does not exist;
/// - a folder that can be read, and that the inventory shows;
/// - a VM whose UUIDs can be read, and are not those asked for.
fn objection(
    inventory: &Inventory,
    question: &Question,
    probe: &Probe,
    finding: &Finding,
) -> Option<Problem> {
    let wanted = &question.identity.uuids;
    let unlisted = |id: &str| {
        not_current(format!("vCenter has {id}, which the inventory does not show"))
            .with("object", id)
    };
    match (probe, finding) {
        (Probe::Folder(id), Finding::Failed(problem)) if is_refusal(problem) => {
            let message = format!("the VM's folder {id} cannot be read: {problem}");
            let reason = ErrorReason::FolderUnreadable.into();
            Some(Problem { reason, message, ..problem.clone() }.with("field", "folder"))
        }
        (_, Finding::Failed(problem)) => Some(problem.clone()),
        (Probe::Vm(_) | Probe::Folder(_), Finding::NotFound) => None,
        (Probe::Folder(id), Finding::Exists(_)) => inventory.place(id).is_none().then(|| {
            let message =
                format!("the VM's folder {id} exists, but the inventory does not show it");
            Problem::new(ErrorReason::FolderUnreadable, message).with("field", "folder")
        }),
        (Probe::Vm(id), Finding::Exists(uuids)) if uuids.is_empty() => {
            let message = format!("{id} still exists, and its UUIDs cannot be read");
            Some(Problem::new(ErrorReason::VmInaccessible, message).with("object", id))
        }
        (Probe::Vm(id), Finding::Exists(uuids)) => {
            (wanted.is_empty() || wanted.any_in(uuids)).then(|| unlisted(id))
        }
        (Probe::ByBiosUuid(_) | Probe::ByInstanceUuid(_), Finding::Matches(ids)) => {
            ids.first().map(|id| unlisted(id))
        }
        _ => Some(not_current("a probe of vCenter gave an answer of the wrong kind")),
    }
}

fn is_refusal(problem: &Problem) -> bool {
    matches!(problem.reason(), ErrorReason::PermissionDenied | ErrorReason::VcenterFault)
}

/// The signs that a missing VM may still run: it was seen to be unregistered or migrated, or a
/// host that it was last on has left the inventory or is not connected.
fn doubts(
    inventory: &Inventory,
    question: &Question,
    departures: &[&Departure],
) -> BTreeSet<Doubt> {
    let seen = departures.iter().filter_map(|gone| match gone.fate {
        Fate::Unregistered => Some(Doubt::Unregistered),
        Fate::Migrated => Some(Doubt::Migrated),
        _ => None,
    });
    let hosts = departures.iter().filter_map(|gone| gone.host.as_deref());
    let hosts =
        hosts.chain(question.last_host.as_deref()).filter_map(|id| match inventory.place(id) {
            None => Some(Doubt::HostGone),
            Some(host) => (!host.is_connected_host()).then_some(Doubt::HostNotConnected),
        });
    seen.chain(hosts).collect()
}
