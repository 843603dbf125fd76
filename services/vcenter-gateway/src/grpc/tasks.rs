//! `TaskService`.

use std::collections::{HashMap, VecDeque};

use futures::stream::{self, BoxStream, StreamExt};
use mooring_proto::v1::{task_service_server::TaskService, *};
use tokio::{sync::watch, time::timeout};
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use super::{Api, Reply, watch::check_open};
use crate::{
    connection::{InUse, RECENT_TASKS_AGE},
    inventory::{Id, Progress},
    request::PageRequest,
};

#[tonic::async_trait]
impl TaskService for Api {
    type WatchTasksStream = BoxStream<'static, Result<WatchTasksResponse, Status>>;

    async fn list_tasks(&self, request: Request<ListTasksRequest>) -> Reply<ListTasksResponse> {
        let (call, request) = self.open(request)?;
        let page = PageRequest::parse(request.page_size, &request.page_token)?;
        let connection = call.connection(&request.parent)?;
        read_recent_tasks(&connection).await?;
        let listed = connection.with_inventory(None, |inventory, _| {
            let rest = inventory.described_tasks().filter(|task| *task.id > *page.after);
            let (tasks, next_page_token) =
                page.fill(rest.map(|task| task.render()), |task| &task.reference);
            Ok(ListTasksResponse { tasks, next_page_token })
        });
        call.page(listed.await?)
    }

    async fn watch_tasks(
        &self,
        request: Request<WatchTasksRequest>,
    ) -> Reply<Self::WatchTasksStream> {
        let (call, request) = self.open(request)?;
        let connection = call.connection_to_watch(&request.parent)?;
        // Otherwise a wrong password would look like a quiet vCenter.
        read_recent_tasks(&connection).await?;
        let watcher = TaskWatcher {
            changes: connection.subscribe(),
            connection,
            shutdown: self.shutdown.clone(),
            told: HashMap::new(),
            ready: VecDeque::new(),
        };
        let tasks = stream::try_unfold(watcher, |mut watcher| async move {
            Ok(Some((WatchTasksResponse { task: Some(watcher.next().await?) }, watcher)))
        });
        Ok(Response::new(tasks.boxed()))
    }
}

async fn read_recent_tasks(connection: &InUse) -> Result<(), Problem> {
    let live = connection.with_inventory(None, |_, live| Ok(live.clone())).await?;
    let read = connection.read_recent_tasks(&live, RECENT_TASKS_AGE).await;
    read.map(drop).map_err(|error| connection.problem(&error))
}

/// It compares only when the caller wants more, so a slow one holds no queue.
struct TaskWatcher {
    connection: InUse,
    changes: watch::Receiver<()>,
    shutdown: CancellationToken,
    told: HashMap<Id, Progress>,
    ready: VecDeque<Task>,
}

impl TaskWatcher {
    async fn next(&mut self) -> Result<Task, Problem> {
        loop {
            self.changes.mark_unchanged();
            check_open(&self.connection, &self.shutdown)?;
            if self.ready.is_empty() {
                self.compare();
            }
            if let Some(task) = self.ready.pop_front() {
                return Ok(task);
            }
            let news = async {
                let _quiet = timeout(RECENT_TASKS_AGE, self.changes.changed()).await;
                // A watch outlasts an outage.
                let _tried_again = read_recent_tasks(&self.connection).await;
            };
            self.shutdown.run_until_cancelled(news).await;
        }
    }

    fn compare(&mut self) {
        let state = self.connection.state();
        let mut told = std::mem::take(&mut self.told);
        if state.live_session().is_none() {
            return;
        }
        let mut news = Vec::new();
        for task in state.inventory.described_tasks() {
            if told.remove(&task.id).as_ref() != Some(&task.progress) {
                news.push(task);
            }
            self.told.insert(task.id.clone(), task.progress.clone());
        }
        news.sort_by_key(|task| task.details.queued);
        self.ready.extend(news.into_iter().map(|task| task.render()));
    }
}
