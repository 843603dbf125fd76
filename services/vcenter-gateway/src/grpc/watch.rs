//! `WatchVirtualMachines`: one caller's way through snapshots and the journal.
//!
//! Events are made only as fast as the caller takes them, so a slow one holds no
//! queue. If the journal moves on without it, it gets a new snapshot.

use std::{collections::VecDeque, sync::Arc, vec};

use futures::stream::{self, BoxStream, StreamExt};
use mooring_proto::v1::{
    self as api, Problem, WatchVirtualMachinesRequest, WatchVirtualMachinesResponse,
    watch_virtual_machines_response::{Event, Signal},
};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use crate::{
    connection::{Connections, Cursor, InUse, State},
    inventory::Vm,
    problem::shutting_down,
};

/// How many events are made under one hold of the state's lock.
const BATCH: usize = 128;

pub struct VmWatcher {
    connection: InUse,
    changes: watch::Receiver<()>,
    shutdown: CancellationToken,
    skip_snapshot_vms: bool,
    told_connection: Option<api::Connection>,
    position: Position,
    ready: VecDeque<WatchVirtualMachinesResponse>,
}

enum Position {
    NeedsSnapshot,
    InSnapshot { rest: vec::IntoIter<Arc<Vm>>, taken_at: Cursor },
    Following(Cursor),
}

impl VmWatcher {
    pub fn new(
        connection: InUse,
        request: &WatchVirtualMachinesRequest,
        shutdown: CancellationToken,
    ) -> Self {
        Self {
            changes: connection.subscribe(),
            connection,
            shutdown,
            skip_snapshot_vms: request.skip_snapshot_vms,
            told_connection: None,
            position: Cursor::parse(&request.resume_token)
                .map_or(Position::NeedsSnapshot, Position::Following),
            ready: VecDeque::new(),
        }
    }

    pub fn into_stream(self) -> BoxStream<'static, Result<WatchVirtualMachinesResponse, Status>> {
        let events = stream::try_unfold(self, |mut watcher| async move {
            Ok(Some((watcher.next().await?, watcher)))
        });
        events.boxed()
    }

    async fn next(&mut self) -> Result<WatchVirtualMachinesResponse, Problem> {
        loop {
            self.changes.mark_unchanged();
            check_open(&self.connection, &self.shutdown)?;
            if self.ready.is_empty() {
                let connection = Arc::clone(&self.connection);
                self.refill(&connection.state());
            }
            if let Some(response) = self.ready.pop_front() {
                return Ok(response);
            }
            self.shutdown.run_until_cancelled(self.changes.changed()).await;
        }
    }

    fn refill(&mut self, state: &State) {
        if matches!(&self.position, Position::Following(cursor) if state.journal.since(cursor).is_none())
        {
            self.position = Position::NeedsSnapshot;
        }
        let mut emit = |event, cursor: Option<&Cursor>| {
            let resume_token = cursor.map(Cursor::to_string).unwrap_or_default();
            self.ready.push_back(WatchVirtualMachinesResponse { event: Some(event), resume_token });
        };
        let connection = self.connection.describe(state);
        if self.told_connection.replace(connection.clone()).as_ref() != Some(&connection) {
            let cursor =
                if let Position::Following(cursor) = &self.position { Some(cursor) } else { None };
            emit(Event::Connection(connection), cursor);
        }

        match &mut self.position {
            Position::NeedsSnapshot if state.live_session().is_none() => {}
            Position::NeedsSnapshot => {
                let vms = state.inventory.vms().take_while(|_| !self.skip_snapshot_vms).cloned();
                let rest = vms.collect::<Vec<_>>().into_iter();
                self.position = Position::InSnapshot { rest, taken_at: state.journal.end() };
                emit(Event::SnapshotStart(Signal {}), None);
            }
            Position::InSnapshot { rest, taken_at } => {
                for vm in rest.by_ref().take(BATCH) {
                    let name = self.connection.vm_name(&vm.id);
                    emit(
                        Event::Changed(api::VirtualMachine { name, ..state.inventory.render(&vm) }),
                        None,
                    );
                }
                if rest.len() == 0 {
                    emit(Event::SnapshotEnd(Signal {}), Some(taken_at));
                    self.position = Position::Following(taken_at.clone());
                }
            }
            Position::Following(cursor) => {
                for (event, next) in state.journal.since(cursor).into_iter().flatten().take(BATCH) {
                    emit(event.clone(), Some(&next));
                    *cursor = next;
                }
            }
        }
    }
}

/// Says why a watch must end, if it must.
pub fn check_open(connection: &InUse, shutdown: &CancellationToken) -> Result<(), Problem> {
    if shutdown.is_cancelled() {
        Err(shutting_down())
    } else if connection.is_deleted() {
        Err(Connections::not_found(&connection.name))
    } else {
        Ok(())
    }
}
