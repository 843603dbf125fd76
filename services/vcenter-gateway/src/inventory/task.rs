//! vCenter's tasks: ours, and everyone else's that the account can see.

use std::{
    collections::HashSet,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use mooring_proto::{
    v1 as api,
    v1::{Destroyed, InventoryObject, task::State},
};
use mooring_vsphere::{Element, Fault, ObjectUpdate, TaskInfo, TaskState};
use prost_types::Timestamp;
use uuid::Uuid;

use super::{Effects, Id, Inventory, Vm};

/// A task that the watch does not report is first read after this long, then ever more rarely.
/// Any sooner would add to the load of a vCenter whose watch is merely slow.
const FIRST_READ: Duration = Duration::from_secs(5);
const SLOWEST_READ: Duration = Duration::from_secs(10);
/// How long a clone whose task may not be read is taken to be still running.
const UNREADABLE_CLONE: Duration = Duration::from_secs(3600);
/// Long enough for whoever follows a task to learn how it ended.
const KEEP_ENDED: Duration = Duration::from_secs(600);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TaskKind {
    Clone,
    Destroy,
    Migrate,
    EditCluster,
    EnterMaintenance,
    Revert,
    Other,
}

impl TaskKind {
    fn of(description_id: &str) -> Self {
        match description_id.split_once('.').unwrap_or_default() {
            ("VirtualMachine", method) if method.starts_with("clone") => Self::Clone,
            ("VirtualMachine", method) if method.starts_with("relocate") => Self::Migrate,
            ("VirtualMachine", method) if method.starts_with("migrate") => Self::Migrate,
            (kind, method)
                if kind.ends_with("ComputeResource") && method.starts_with("reconfigure") =>
            {
                Self::EditCluster
            }
            ("HostSystem", "enterMaintenanceMode") => Self::EnterMaintenance,
            _ if description_id.contains(".revert") => Self::Revert,
            (_, "destroy") => Self::Destroy,
            _ => Self::Other,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Progress {
    Unfinished {
        percent: i32,
    },
    Succeeded {
        user: String,
        time: Option<Timestamp>,
    },
    Failed(Fault),
    /// vCenter no longer has it, and its end was not seen.
    Lost,
}

/// The VM that a clone task is making. It is known only for this replica's own.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CloneTarget {
    pub instance_uuid: Uuid,
    pub folder: Id,
    pub name: String,
}

/// What only people need to know of a task.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TaskDetails {
    pub description_id: String,
    pub entity_name: String,
    pub user: String,
    pub activation_id: String,
    pub queued: Option<SystemTime>,
    pub started: Option<SystemTime>,
    pub completed: Option<SystemTime>,
}

#[derive(Debug, Clone)]
pub struct Task {
    pub id: Id,
    pub kind: TaskKind,
    pub entity: Option<Id>,
    pub progress: Progress,
    pub target: Option<CloneTarget>,
    pub details: TaskDetails,
    pub first_seen: Instant,
    /// When it was first seen to have ended.
    pub ended: Option<Instant>,
    /// Whether the watch reports its changes. If not, it has to be read.
    pub(super) watched: bool,
    /// Whether it has been put in the session's list view, which has the watch report it.
    in_list_view: bool,
    /// Whether the last read of the recent tasks had it. Forgotten, it would be news at the next.
    was_read: bool,
    last_heard: Instant,
    next_read: Instant,
}

impl Task {
    fn new(id: &str, now: Instant) -> Self {
        Self {
            id: id.into(),
            kind: TaskKind::Other,
            entity: None,
            progress: Progress::Unfinished { percent: 0 },
            target: None,
            details: TaskDetails::default(),
            first_seen: now,
            ended: None,
            watched: false,
            in_list_view: false,
            was_read: false,
            last_heard: now,
            next_read: now + FIRST_READ,
        }
    }

    pub fn is_unfinished(&self) -> bool {
        self.ended.is_none()
    }

    /// A vCenter that was reverted to a snapshot or a backup gives out the same ids again.
    fn is_other_than(&self, queued: Option<SystemTime>) -> bool {
        self.details.queued.zip(queued).is_some_and(|(own, other)| own != other)
    }

    pub fn render(&self) -> api::Task {
        let (state, progress_percent, fault) = match &self.progress {
            Progress::Unfinished { percent } => (State::Running, *percent, ""),
            Progress::Succeeded { .. } => (State::Succeeded, 100, ""),
            Progress::Failed(fault) => (State::Failed, 0, fault.kind.as_str()),
            Progress::Lost => (State::Unspecified, 0, ""),
        };
        let details = self.details.clone();
        api::Task {
            reference: self.id.to_string(),
            description_id: details.description_id,
            entity: (self.entity.as_ref())
                .map(|id| InventoryObject { reference: id.to_string(), name: details.entity_name }),
            state: state.into(),
            progress_percent,
            user: details.user,
            fault: fault.to_owned(),
            queue_time: details.queued.map(Into::into),
            end_time: details.completed.map(Into::into),
        }
    }

    /// The evidence that this task gives, if it is a destroy that succeeded.
    pub fn destruction(&self) -> Option<Destroyed> {
        match &self.progress {
            Progress::Succeeded { user, time } if self.kind == TaskKind::Destroy => {
                let task_reference = self.id.to_string();
                Some(Destroyed { user: user.clone(), time: *time, task_reference })
            }
            _ => None,
        }
    }
}

impl Inventory {
    pub fn task(&self, id: &str) -> Option<&Task> {
        self.tasks.get(id)
    }

    /// In order of id, leaving out any that vCenter has yet to describe.
    pub fn described_tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.values().filter(|task| !task.details.description_id.is_empty())
    }

    pub fn unfinished_tasks(&self) -> impl Iterator<Item = &Task> {
        self.unfinished.iter().filter_map(|id| self.tasks.get(id))
    }

    pub fn unfinished_tasks_on<'a>(&'a self, entity: &'a str) -> impl Iterator<Item = &'a Task> {
        self.unfinished_tasks().filter(move |task| task.entity.as_deref() == Some(entity))
    }

    fn note_revert(&mut self, vm: &str, revert: api::Revert, effects: &mut Effects) {
        let seconds = |revert: &api::Revert| revert.time.map(|time| time.seconds);
        let is_news = |vm: &&Arc<Vm>| {
            vm.last_revert.as_deref().is_none_or(|last| seconds(last) < seconds(&revert))
        };
        if let Some(old) = self.vm(vm).filter(is_news) {
            let new = Vm { last_revert: Some(Box::new(revert)), ..Vm::clone(old) };
            effects.changed.insert(new.id.clone());
            self.store(new);
        }
    }

    pub fn tasks_on<'a>(&'a self, entity: &'a str) -> impl Iterator<Item = &'a Task> {
        self.tasks.values().filter(move |task| task.entity.as_deref() == Some(entity))
    }

    /// Notes a task that this replica started, so that it is followed to its end
    /// whether or not the watch reports it.
    pub fn expect_task(
        &mut self,
        id: &str,
        kind: TaskKind,
        entity: &str,
        target: Option<CloneTarget>,
        now: Instant,
    ) {
        // The watch may have reported it already, but not as being about something else.
        if self.task(id).is_some_and(|known| {
            known.entity.as_deref().is_some_and(|own| own != entity) && !known.watched
        }) {
            self.tasks.remove(id);
        }
        let task = self.task_or_new(id, now);
        (task.kind, task.entity, task.target) = (kind, Some(entity.into()), target);
    }

    /// The unfinished tasks that the watch is silent about, and that are not yet in the list view.
    pub fn take_tasks_to_list(&mut self) -> Vec<Id> {
        let silent =
            self.tasks.values_mut().filter(|t| t.is_unfinished() && !t.watched && !t.in_list_view);
        let listed = silent.map(|task| {
            task.in_list_view = true;
            task.id.clone()
        });
        listed.collect()
    }

    /// Takes in a read of the recent tasks. One that is new began after `since`, the read before.
    pub fn record_recent_tasks(
        &mut self,
        reads: &[ObjectUpdate],
        since: Instant,
        now: Instant,
    ) -> Effects {
        let mut effects = Effects::default();
        self.tasks.values_mut().for_each(|task| task.was_read = false);
        for read in reads {
            let (id, Some(info)) = (read.object.id.as_str(), read.value("info")) else { continue };
            let is_new = self.task(id).is_none();
            self.record_task(id, info.into(), now, &mut effects);
            let Some(task) = self.tasks.get_mut(id) else { continue };
            task.was_read = true;
            if is_new {
                // A task that ended long ago must not explain a VM that has only now left.
                let age =
                    task.details.completed.and_then(|end| end.elapsed().ok()).unwrap_or_default();
                task.ended = task.ended.map(|_| now - age.min(now - since));
                task.first_seen = since;
            }
        }
        effects
    }

    /// The unfinished tasks that the watch is silent about, and that are due to be read.
    pub fn take_tasks_to_read(&mut self, now: Instant) -> Vec<Id> {
        let unwatched = self.tasks.values_mut().filter(|t| t.is_unfinished() && !t.watched);
        let due = unwatched.filter(|task| task.next_read <= now).map(|task| {
            task.next_read = now + ((now - task.first_seen) / 4).clamp(FIRST_READ, SLOWEST_READ);
            task.id.clone()
        });
        due.collect()
    }

    pub fn has_unwatched_tasks(&self) -> bool {
        self.unfinished_tasks().any(|task| !task.watched)
    }

    /// Takes in a task's `info`, from the watch or from a read.
    pub fn record_task(&mut self, id: &str, info: TaskInfo, now: Instant, effects: &mut Effects) {
        if self.task(id).is_some_and(|known| known.is_other_than(info.queue_time.map(Into::into))) {
            self.tasks.remove(id);
        }
        let task = self.task_or_new(id, now);
        task.last_heard = now;
        if task.kind == TaskKind::Other {
            task.kind = TaskKind::of(&info.description_id);
        }
        // A task can lose its entity when that is deleted.
        task.entity = info.entity.map(|entity| entity.id.into()).or(task.entity.take());
        // Stale changes can be replayed: a task never starts running again.
        if info.state == TaskState::Unfinished && !task.is_unfinished() {
            return;
        }
        task.details = TaskDetails {
            description_id: info.description_id,
            entity_name: info.entity_name,
            activation_id: info.activation_id,
            user: info.user.clone().unwrap_or_default(),
            queued: info.queue_time.map(Into::into),
            started: info.start_time.map(Into::into),
            completed: info.complete_time.map(Into::into),
        };
        let progress = match info.state {
            TaskState::Unfinished => Progress::Unfinished { percent: info.progress.unwrap_or(0) },
            TaskState::Failed(fault) => Progress::Failed(fault),
            TaskState::Succeeded => Progress::Succeeded {
                user: info.user.unwrap_or_default(),
                time: task.details.completed.map(Into::into),
            },
        };
        self.advance_task(id, progress, now, effects);
    }

    /// A read of the task gave no `info`: vCenter has `forgotten` it, or withholds it.
    pub fn lose_task(&mut self, id: &str, forgotten: bool, now: Instant, effects: &mut Effects) {
        let Some(task) = self.tasks.get(id).filter(|task| task.is_unfinished()) else { return };
        // A destroy's task can vanish from sight with its VM. A clone may yet produce one.
        if forgotten || task.kind != TaskKind::Clone || now - task.last_heard > UNREADABLE_CLONE {
            self.advance_task(id, Progress::Lost, now, effects);
        }
    }

    fn task_or_new(&mut self, id: &str, now: Instant) -> &mut Task {
        self.tasks.entry(id.into()).or_insert_with(|| {
            let task = Task::new(id, now);
            self.unfinished.insert(task.id.clone());
            task
        })
    }

    fn advance_task(&mut self, id: &str, progress: Progress, now: Instant, effects: &mut Effects) {
        let Some(task) = self.tasks.get_mut(id) else { return };
        if task.is_unfinished() && !matches!(progress, Progress::Unfinished { .. }) {
            task.ended = Some(now);
            self.unfinished.remove(id);
            effects.surroundings |= task.kind == TaskKind::Clone;
        }
        let is_news = task.ended == Some(now) || task.first_seen == now;
        task.progress = progress;
        match (task.entity.clone(), task.destruction()) {
            (Some(vm), Some(evidence)) => self.bury(&vm, evidence, now, effects),
            (Some(host), _) if is_news && task.kind == TaskKind::EnterMaintenance => {
                self.note_host_changed(&host, effects)
            }
            (Some(vm), _)
                if task.kind == TaskKind::Revert
                    && let Progress::Succeeded { user, time } = task.progress.clone() =>
            {
                self.note_revert(&vm, api::Revert { user, time }, effects)
            }
            _ => {}
        }
    }

    pub(super) fn set_task_watched(&mut self, id: &str, watched: bool) {
        if let Some(task) = self.tasks.get_mut(id) {
            task.watched = watched;
        }
    }

    /// Takes in `recentTask`, which holds only so many: the rest are no longer reported.
    pub(super) fn limit_watched_tasks(&mut self, recent: &Element) {
        let recent: HashSet<_> = recent.children().iter().map(Element::text).collect();
        for task in self.tasks.values_mut() {
            task.watched &= task.in_list_view || recent.contains(&*task.id);
        }
    }

    pub(super) fn prune_tasks(&mut self, now: Instant) {
        // Nobody follows or asks about the many tasks of other kinds for long.
        self.tasks.retain(|_, task| {
            let keep = if task.kind == TaskKind::Other { KEEP_ENDED / 10 } else { KEEP_ENDED };
            task.watched || task.was_read || task.ended.is_none_or(|ended| now - ended < keep)
        });
    }

    /// Carries tasks over from before a break. The new watch has not listed them all.
    pub(super) fn adopt_tasks(&mut self, earlier: impl Iterator<Item = Task>) {
        for old in earlier {
            match self.tasks.get_mut(&old.id) {
                Some(task) if task.is_other_than(old.details.queued) => {}
                Some(task) => {
                    (task.first_seen, task.target) = (old.first_seen, old.target);
                    task.entity = task.entity.take().or(old.entity);
                }
                None => {
                    self.unfinished.extend(old.is_unfinished().then(|| old.id.clone()));
                    self.tasks.insert(
                        old.id.clone(),
                        Task { watched: false, in_list_view: false, was_read: false, ..old },
                    );
                }
            }
        }
    }
}
