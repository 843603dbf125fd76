//! Leader election on a Lease, by the rules of client-go, with which CAPV holds the same Lease.
//!
//! Expiry is judged by how long this process has seen the Lease unchanged, never by
//! comparing clocks, and a leader that cannot renew stops before anyone else may start.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::{
    Api,
    api::{ListParams, PostParams},
};
use mooring_api::stored::leader::Leader;
use tokio::time::{sleep, timeout, timeout_at};
use uuid::Uuid;

use super::{flags::ElectionFlags, rivals::Rivals};
use crate::{
    adapters::{kubernetes::cache_health::CacheHealth, root_cause},
    runtime::scope::Scope,
};

pub struct Election<'a> {
    api: Api<Lease>,
    flags: &'a ElectionFlags,
    /// What we say of ourselves on the Lease.
    own: Leader,
    rivals: Rivals,
    /// The namespace of the Lease that we last yielded to.
    yielding_to: Option<String>,
    /// The Lease as last read, and since when it has been so.
    seen: Option<(LeaseSpec, Instant)>,
    /// When the last successful renewal was begun.
    renewed: Instant,
}

impl<'a> Election<'a> {
    /// `None` if the flags turn election off.
    pub fn new(client: &kube::Client, flags: &'a ElectionFlags, scope: &Scope) -> Option<Self> {
        let namespace = flags.leader_election_namespace.as_deref().filter(|name| !name.is_empty());
        flags.leader_elect.then(|| Self {
            api: Api::namespaced(client.clone(), namespace.unwrap_or(client.default_namespace())),
            own: Leader {
                holder: format!(
                    "{}_{}",
                    std::env::var("HOSTNAME").unwrap_or("mooring".into()),
                    Uuid::new_v4()
                ),
                namespace: scope.namespace.clone(),
                watch_filter: scope.watch_filter.clone(),
                is_outside: std::env::var_os("KUBERNETES_SERVICE_HOST").is_none(),
                stale_caches: vec![],
            },
            rivals: Rivals::default(),
            yielding_to: None,
            seen: None,
            renewed: Instant::now(),
            flags,
        })
    }

    /// Returns once we lead, with what `prepare` made after the last leader had stopped acting.
    ///
    /// A leader stops when it has not renewed for the renew deadline, which is some seconds before
    /// its Lease expires. `prepare` is called then, and its result is dropped if the Lease changes.
    pub async fn win<T>(&mut self, prepare: impl Fn() -> T) -> T {
        tracing::info!(
            lease = self.flags.leader_election_id,
            identity = self.own.holder,
            "waiting to lead"
        );
        let mut prepared = None;
        loop {
            let leads = self.try_to_lead().await;
            let unchanged_since = self.seen.as_ref().map(|(_, since)| *since);
            if prepared.take_if(|(since, _)| Some(*since) != unchanged_since).is_some() {
                tracing::info!("the Lease has changed; dropping the caches");
            }
            let mut rest = self.flags.leader_elect_retry_period;
            match (leads, &self.seen) {
                (Some(true), _) => break,
                (Some(false), Some((spec, since))) => {
                    // A leader with another duration has another deadline too.
                    if self.duration_of(spec) == self.flags.leader_elect_lease_duration
                        && since.elapsed() > self.flags.leader_elect_renew_deadline
                    {
                        prepared.get_or_insert_with(|| {
                            tracing::info!("the leader has fallen silent; filling the caches");
                            (*since, prepare())
                        });
                    }
                    rest = rest.min(self.duration_of(spec).saturating_sub(since.elapsed()));
                }
                _ => {}
            }
            sleep(rest).await;
        }
        tracing::info!("leading");
        prepared.map_or_else(prepare, |(_, prepared)| prepared)
    }

    /// Returns when the Lease is, or may soon be, someone else's.
    pub async fn hold(&mut self, caches: &CacheHealth) {
        loop {
            let deadline = self.renewed + self.flags.leader_elect_renew_deadline;
            let renewal = async {
                sleep(self.flags.leader_elect_retry_period).await;
                self.own.stale_caches = caches.stale_kinds();
                self.try_to_lead().await
            };
            if let Err(_) | Ok(Some(false)) = timeout_at(deadline.into(), renewal).await {
                return;
            }
        }
    }

    /// Lets another replica lead at once.
    pub async fn resign(self) {
        let release = async {
            let mut lease = self.api.get(&self.flags.leader_election_id).await?;
            if let Some(spec) = lease
                .spec
                .as_mut()
                .filter(|spec| spec.holder_identity.as_ref() == Some(&self.own.holder))
            {
                spec.holder_identity = None;
                self.api
                    .replace(&self.flags.leader_election_id, &PostParams::default(), &lease)
                    .await?;
            }
            Ok::<_, kube::Error>(())
        };
        if !matches!(timeout(Duration::from_secs(3), release).await, Ok(Ok(()))) {
            tracing::warn!("the Lease was not given up, and will have to expire");
        }
    }

    /// Whether we lead, or `None` if the API could not tell.
    async fn try_to_lead(&mut self) -> Option<bool> {
        let begun = Instant::now();
        // One call that hangs must leave time for another.
        let attempt =
            timeout(self.flags.leader_elect_renew_deadline / 3, self.take_or_renew()).await;
        let leads = attempt
            .map_err(|_| "no answer in time".to_owned())
            .and_then(|leads| leads.map_err(|error| root_cause(&error)));
        let leads =
            leads.inspect_err(|error| tracing::warn!(error, "the Lease cannot be reached")).ok()?;
        if leads {
            self.renewed = begun;
        }
        Some(leads)
    }

    async fn take_or_renew(&mut self) -> kube::Result<bool> {
        if self.must_yield().await? {
            self.seen = None;
            return Ok(false);
        }
        let name = &self.flags.leader_election_id;
        let existing = self.api.get_opt(name).await?;
        let mut lease = existing.clone().unwrap_or_default();
        lease.metadata.name = Some(name.clone());
        let spec = lease.spec.get_or_insert_default();
        let now = Some(MicroTime(Timestamp::now()));
        if spec.holder_identity.as_ref() != Some(&self.own.holder) {
            if !self.is_free(spec) {
                return Ok(false);
            }
            spec.holder_identity = Some(self.own.holder.clone());
            spec.acquire_time = now.clone();
            spec.lease_transitions =
                Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.renew_time = now;
        spec.lease_duration_seconds =
            Some(self.flags.leader_elect_lease_duration.as_secs_f64().ceil() as i32);
        self.own.store(&mut lease);
        match existing {
            Some(_) => self.api.replace(name, &PostParams::default(), &lease).await?,
            None => self.api.create(&PostParams::default(), &lease).await?,
        };
        Ok(true)
    }

    async fn must_yield(&mut self) -> kube::Result<bool> {
        if !self.own.is_outside {
            return Ok(false);
        }
        let named = ListParams::default()
            .fields(&format!("metadata.name={}", self.flags.leader_election_id));
        let leases = match Api::<Lease>::all(self.api.clone().into_client()).list(&named).await {
            // An account that is held to one namespace cannot know of others.
            Err(kube::Error::Api(status)) if status.code == 403 => vec![],
            listed => listed?.items,
        };
        let rival = self.rivals.find(&self.own, self.api.namespace().unwrap_or_default(), &leases);
        if rival.is_some() && rival != self.yielding_to {
            tracing::warn!(
                namespace = rival,
                "another provider holds this Lease in that namespace, so this reconciler does not lead"
            );
        }
        self.yielding_to = rival;
        Ok(self.yielding_to.is_some())
    }

    fn is_free(&mut self, spec: &LeaseSpec) -> bool {
        self.seen.take_if(|(seen, _)| seen != spec);
        let since = self.seen.get_or_insert_with(|| (spec.clone(), Instant::now())).1;
        spec.holder_identity.as_deref().is_none_or(str::is_empty)
            || since.elapsed() > self.duration_of(spec)
    }

    fn duration_of(&self, spec: &LeaseSpec) -> Duration {
        let seconds = spec.lease_duration_seconds.and_then(|seconds| u64::try_from(seconds).ok());
        seconds.map_or(self.flags.leader_elect_lease_duration, Duration::from_secs)
    }
}
