//! Gets whole, applicable updates out of the property collector.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use mooring_proto::v1::connection::Quirk;
use mooring_vsphere::{Error, ObjectRef, ObjectUpdate, Session, UpdateKind};
use tokio::time::sleep_until;

use super::{footprint::Footprint, pacing::Pacing};
use crate::inventory::{
    Inventory,
    properties::{VIEW_TYPES, Wanted},
};

/// They tell of tasks that change no watched property, and of which vCenter need give no other notice.
const TASK_EVENTS: [&str; 2] =
    ["EnteringMaintenanceModeEvent", "com.vmware.vc.vm.VmStateRevertedToSnapshot"];

/// One session's property collector.
pub(super) struct Collector<'a> {
    session: &'a Session,
    wanted: Wanted,
    version: String,
    /// It changes with each of [`TASK_EVENTS`].
    task_events: Option<ObjectRef>,
    pub pacing: Pacing,
    pub quirk: Option<Quirk>,
}

pub(super) struct UpdatePage {
    pub updates: Vec<ObjectUpdate>,
    pub truncated: bool,
}

impl<'a> Collector<'a> {
    /// `footprint` grows with the inventory.
    pub async fn load(
        session: &'a Session,
        footprint: &mut Footprint,
    ) -> Result<(Self, Inventory), Error> {
        let view = session.create_view(VIEW_TYPES).await?;
        // Tasks first: a server that keeps this order reports a task before its effect.
        session.watch_recent_tasks().await?;
        let (mut wanted, mut quirk) = (Wanted::keyed(), None);
        match session.watch_view(&view, &wanted.filter()).await {
            Err(error) if error.is_fault("InvalidProperty") => {
                (wanted, quirk) = (Wanted::unkeyed(), Some(Quirk::KeyedPathsRefused));
                session.watch_view(&view, &wanted.filter()).await?;
            }
            result => result?,
        }

        let task_events = match session.watch_events(&TASK_EVENTS).await {
            Err(error @ (Error::Fault(_) | Error::Malformed(_))) => {
                tracing::warn!(%error, "events cannot be watched, so maintenance and reverts may go unnoticed");
                None
            }
            watched => Some(watched?),
        };

        let mut collector = Self {
            session,
            task_events,
            wanted,
            quirk,
            version: String::new(),
            pacing: Pacing::new(Instant::now()),
        };
        let content = session.content();
        let mut inventory =
            Inventory::new(&content.instance_uuid, &content.root_folder.id, Instant::now());
        loop {
            let page = collector.next_page(0, |update| inventory.lacks_subject_of(update)).await?;
            inventory.built_at = Instant::now();
            inventory.apply(&page.updates, inventory.built_at);
            footprint.update(&inventory, &page.updates)?;
            collector.pacing.note_page(page.truncated, inventory.object_count())?;
            if collector.version.is_empty() {
                // Even an empty vCenter has a task manager to report.
                return Err(Error::Malformed("the property collector reported nothing".into()));
            } else if !page.truncated {
                return Ok((collector, inventory));
            }
        }
    }

    /// Every update in the page can be applied as it is. `lacks` tells which ones change
    /// something that the inventory does not have.
    pub async fn next_page(
        &mut self,
        max_wait_seconds: u32,
        lacks: impl Fn(&ObjectUpdate) -> bool,
    ) -> Result<UpdatePage, Error> {
        let turn = self.pacing.turn(Instant::now());
        if turn > Instant::now() {
            sleep_until(turn.into()).await;
        }
        let set = self.session.wait_for_updates(&self.version, max_wait_seconds).await?;
        let is_empty = set.as_ref().is_none_or(|set| set.updates.is_empty() && !set.truncated);
        let is_early = turn.elapsed() < Duration::from_secs(max_wait_seconds.into()) / 2;
        if self.pacing.note_answer(is_empty && is_early, Instant::now()) {
            tracing::warn!(
                vcenter = self.session.content().instance_uuid,
                "vCenter answers at once that it has no news, so it is asked less often, and changes are noticed later"
            );
        }
        let Some(mut set) = set else {
            return Ok(UpdatePage { updates: Vec::new(), truncated: false });
        };
        self.version = set.version;
        let (mut entered, mut to_read) = (HashSet::new(), vec![]);
        for update in &mut set.updates {
            let needs_a_read = self.wanted.is_partial(update)
                || lacks(update) && !entered.contains(&update.object);
            if needs_a_read || update.kind == UpdateKind::Enter {
                entered.insert(update.object.clone());
            }
            to_read.extend(needs_a_read.then_some(update));
        }
        let together = self.read_vms(to_read.iter().map(|update| &update.object)).await;
        for update in to_read {
            *update = match together.iter().find(|whole| whole.object == update.object) {
                Some(whole) => whole.clone(),
                None => self.read_whole(&update.object).await?,
            };
        }
        Ok(UpdatePage { updates: set.updates, truncated: set.truncated })
    }

    /// One call for a burst's VMs. It fails if any has gone, and each is then read alone.
    async fn read_vms(&self, objects: impl Iterator<Item = &ObjectRef>) -> Vec<ObjectUpdate> {
        const KIND: &str = "VirtualMachine";
        let vms: HashSet<_> = objects.filter(|object| object.kind == KIND).cloned().collect();
        if vms.len() < 2 {
            return vec![];
        }
        self.session
            .read_each(&Vec::from_iter(vms), (KIND, self.wanted.paths_of(KIND)))
            .await
            .unwrap_or_default()
    }

    pub fn tells_of_tasks(&self, page: &UpdatePage) -> bool {
        page.updates.iter().any(|update| Some(&update.object) == self.task_events.as_ref())
    }

    /// An object that is gone or out of sight reads as leaving.
    pub async fn read_whole(&self, object: &ObjectRef) -> Result<ObjectUpdate, Error> {
        match self.session.read(object, self.wanted.paths_of(&object.kind)).await {
            Ok(Some(whole)) => Ok(whole),
            Err(error) if !error.is_not_found() && !error.is_fault("NoPermission") => Err(error),
            Ok(None) | Err(_) => Ok(ObjectUpdate {
                kind: UpdateKind::Leave,
                object: object.clone(),
                changes: Vec::new(),
                missing: Vec::new(),
                memory: None,
            }),
        }
    }
}
