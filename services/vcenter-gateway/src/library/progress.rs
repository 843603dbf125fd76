//! How far an import has come, and what is to be done next. All of that is read from vCenter, so
//! any replica can go on from wherever another stopped.
//!
//! 1. The item is deployed. The attempt's token is the VM's annotation, and its task's activation id.
//! 2. Once that is known to have succeeded, the VM gets its stamp, and loses the token.
//! 3. It is made a template.

use std::time::{Duration, Instant};

use super::OvfItem;
use crate::inventory::{Inventory, Progress, Vm};

/// How long a VM with no task to account for it is left to whoever may be making it.
const GRACE: Duration = Duration::from_secs(15);

#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    Wait,
    Deploy,
    Stamp,
    MarkAsTemplate,
    /// Nothing shows that the copy is whole.
    Discard,
    /// It continues the sentence "The VM that has the import's name ...".
    Blocked(&'static str),
}

/// `found` is the VM in the folder that has the import's name, and its annotation.
pub fn next(
    inventory: &Inventory,
    item: &OvfItem,
    found: Option<(&Vm, &str)>,
    now: Instant,
) -> Next {
    let prefix = item.token_prefix();
    let mut running = inventory.unfinished_tasks();
    let is_on_it = |entity: Option<&str>| found.is_some_and(|(vm, _)| entity == Some(&vm.id));
    if running.any(|task| {
        task.details.activation_id.starts_with(&prefix) || is_on_it(task.entity.as_deref())
    }) {
        return Next::Wait;
    }
    let Some((vm, annotation)) = found else { return Next::Deploy };
    let mut attempt = inventory
        .described_tasks()
        .filter(|task| task.details.activation_id == annotation)
        .peekable();
    let is_whole = attempt.peek().is_some()
        && attempt.all(|task| matches!(task.progress, Progress::Succeeded { .. }));
    let is_attempt = annotation.starts_with(&prefix) && vm.mark.is_none() && !vm.template;
    let is_stamped = item.is_imported_as(vm) && !vm.template;
    match () {
        () if vm.has_run => Next::Blocked("has been powered on"),
        () if is_stamped && was_just_stamped(inventory, vm) => Next::MarkAsTemplate,
        () if is_attempt && is_whole && vm.is_accessible() => Next::Stamp,
        () if now < vm.appeared + GRACE => Next::Wait,
        () if !vm.is_accessible() => Next::Blocked("cannot be read"),
        () if is_attempt => Next::Discard,
        () if is_stamped => Next::Blocked("is not a template, so it may have been used"),
        () => Next::Blocked("is not an import of this version"),
    }
}

/// A person can make a VM of an import again, and boot it while no replica watches.
fn was_just_stamped(inventory: &Inventory, vm: &Vm) -> bool {
    let did = |method: &str| {
        inventory.tasks_on(&vm.id).any(|task| task.details.description_id.starts_with(method))
    };
    did("VirtualMachine.reconfig") && !did("VirtualMachine.powerOn")
}

#[cfg(test)]
mod tests {
    use mooring_syntax::LibraryItem;
    use mooring_vsphere::{Element, LibraryItemInfo, ObjectRef, UpdateKind};

    use super::*;
    use crate::{fixtures::*, stamp::Stamp};

    fn item() -> OvfItem {
        let info = LibraryItemInfo {
            id: "id".into(),
            kind: "ovf".into(),
            cached: true,
            content_version: "2".into(),
        };
        OvfItem { name: LibraryItem { library: "l".into(), item: "i".into() }, info }
    }

    /// With the VM changed so, a task of the attempt `a` in this state, and so many seconds gone by.
    fn after(change: impl Fn(&mut Vm), annotation: &str, task: Option<&str>, seconds: u64) -> Next {
        let token = |attempt: &str| attempt.replace('*', &item().token_prefix());
        let mut world = World::with(&[vm("vm-1", 1, 1)]);
        if let Some(task) = task {
            let (method, state) = task.split_once(' ').unwrap_or(("deploy", task));
            let mut info = Element::new("val")
                .field("descriptionId", method)
                .field("state", state)
                .field("activationId", token("*a"));
            if method != "deploy" {
                info = info.reference("entity", &ObjectRef::vm("vm-1"));
            }
            world.hears(&[update(UpdateKind::Enter, "Task:task-1", vec![("info", info)])]);
        }
        let mut vm = Vm::clone(world.inventory.vm("vm-1").unwrap());
        vm.name = item().import_name().into();
        change(&mut vm);
        next(
            &world.inventory,
            &item(),
            Some((&vm, &token(annotation))),
            world.now + Duration::from_secs(seconds),
        )
    }

    #[test]
    fn only_a_copy_whose_own_task_succeeded_is_trusted() {
        for (annotation, task, seconds, expected) in [
            ("*a", Some("running"), 99, Next::Wait),
            ("*a", Some("success"), 0, Next::Stamp),
            ("*a", Some("error"), 99, Next::Discard),
            ("*b", Some("success"), 99, Next::Discard),
            ("*a", None, 0, Next::Wait),
            ("*a", None, 99, Next::Discard),
        ] {
            assert_eq!(after(|_| {}, annotation, task, seconds), expected, "{annotation} {task:?}");
        }
    }

    #[test]
    fn nothing_is_discarded_or_trusted_that_a_person_may_have_made_or_used() {
        let stamp = |import, version: &str| {
            Some(Box::new(Stamp {
                import: uuid(import),
                item: "id".into(),
                version: version.into(),
                source: String::new(),
            }))
        };
        let stamping = Some("VirtualMachine.reconfigure success");
        assert_eq!(after(|vm| vm.stamp = stamp(1, "2"), "", stamping, 0), Next::MarkAsTemplate);
        for next in [
            after(|vm| vm.stamp = stamp(1, "2"), "", None, 99),
            after(|vm| (vm.stamp, vm.name) = (stamp(1, "2"), "mine".into()), "", stamping, 99),
            after(|_| {}, "", None, 99),
            after(|vm| vm.has_run = true, "*a", None, 99),
            after(|vm| vm.template = true, "*a", None, 99),
            after(|vm| vm.mark = Some(Default::default()), "*a", Some("success"), 99),
            after(|vm| vm.stamp = stamp(1, "1"), "", None, 99),
            after(|vm| vm.stamp = stamp(9, "2"), "", None, 99),
            after(
                |vm| (vm.stamp, vm.mark) = (stamp(1, "2"), Some(Default::default())),
                "",
                None,
                99,
            ),
        ] {
            assert!(matches!(next, Next::Blocked(_)), "{next:?}");
        }
    }
}
