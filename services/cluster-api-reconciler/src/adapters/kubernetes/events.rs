//! Sends Kubernetes Events, so that no reconcile waits for one.
//!
//! kube's `Recorder` would fold repeats into a series by their reason, and so lose a changed message.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::{
    api::core::{v1 as core, v1::EventSource},
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time},
};
use kube::{Api, api::PostParams};
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use super::history::{self, Recorder};
use crate::{adapters::root_cause, runtime::world::Event};

const BACKLOG: usize = 4096;
const SEND_TIMEOUT: Duration = Duration::from_secs(10);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Publisher {
    jobs: mpsc::Sender<Job>,
    history: Recorder,
}

enum Job {
    Send(Box<core::Event>),
    Flush(oneshot::Sender<()>),
}

/// What has been published and not yet sent. Only a leader sends it.
pub struct Backlog {
    jobs: mpsc::Receiver<Job>,
    history: history::Backlog,
}

impl Backlog {
    pub fn start(self, client: kube::Client, records_namespace: &str) {
        let Self { mut jobs, history } = self;
        history.start(client.clone(), records_namespace);
        tokio::spawn(async move {
            while let Some(job) = jobs.recv().await {
                match job {
                    Job::Send(event) => send(&client, &event).await,
                    Job::Flush(done) => drop(done.send(())),
                }
            }
        });
    }
}

impl Publisher {
    pub fn new() -> (Self, Backlog) {
        let ((sender, jobs), (recorder, history)) = (mpsc::channel(BACKLOG), Recorder::new());
        (Self { jobs: sender, history: recorder }, Backlog { jobs, history })
    }

    /// Every Event is logged too, so one that is dropped here is not lost.
    pub fn publish(&self, event: Event) {
        self.history.note(&event);
        let now = Some(Time(Timestamp::now()));
        let name = event.about.name.as_deref().unwrap_or_default();
        let event = core::Event {
            metadata: ObjectMeta {
                generate_name: Some(format!("{name}-")),
                // Kubernetes keeps the Events of objects with no namespace there.
                namespace: event.about.namespace.clone().or(Some("default".into())),
                ..ObjectMeta::default()
            },
            involved_object: event.about,
            type_: Some(if event.warning { "Warning" } else { "Normal" }.into()),
            reason: Some(event.reason),
            message: Some(event.note),
            source: Some(EventSource { component: Some("mooring".into()), host: None }),
            count: Some(1),
            first_timestamp: now.clone(),
            last_timestamp: now,
            ..core::Event::default()
        };
        if self.jobs.try_send(Job::Send(Box::new(event))).is_err() {
            tracing::warn!("an Event was dropped: too many are waiting to be sent");
        }
    }

    pub async fn flush(&self) {
        let (done, flushed) = oneshot::channel();
        if self.jobs.try_send(Job::Flush(done)).is_err()
            || timeout(FLUSH_TIMEOUT, flushed).await.is_err()
        {
            tracing::warn!("the last Events were not sent");
        }
    }
}

async fn send(client: &kube::Client, event: &core::Event) {
    let api =
        Api::namespaced(client.clone(), event.metadata.namespace.as_deref().unwrap_or_default());
    match timeout(SEND_TIMEOUT, api.create(&PostParams::default(), event)).await {
        Ok(Ok(_)) => {}
        Ok(Err(error)) => {
            tracing::warn!(error = root_cause(&error), "an Event was not sent")
        }
        Err(_) => tracing::warn!("an Event was not sent in time"),
    }
}
