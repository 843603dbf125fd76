//! Logging in without locking the account.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use mooring_proto::v1::{ErrorReason, Problem};
use mooring_vsphere::{Error, ServiceContent, Session};
use parking_lot::Mutex;

use super::{Connection, state::About};
use crate::problem;

const OLDEST_MAJOR_VERSION: u32 = 7;

/// Remembers refused credentials. It belongs to the gateway, not to a connection, so
/// that deleting and registering one again earns no further attempt.
pub(super) struct Refusals {
    retry_interval: Duration,
    latest: Mutex<HashMap<String, (Instant, Problem)>>,
}

impl Refusals {
    pub fn new(retry_interval: Duration) -> Self {
        Self { retry_interval, latest: Mutex::default() }
    }

    pub fn check(&self, key: &str) -> Result<(), Problem> {
        let mut latest = self.latest.lock();
        latest.retain(|_, (at, _)| at.elapsed() < self.retry_interval);
        latest.get(key).map_or(Ok(()), |(_, problem)| Err(problem.clone()))
    }
}

impl Connection {
    /// Replaces the session in `held`. The old one is ended first if vCenter still has it.
    pub(super) async fn log_in(
        &self,
        held: &mut Option<Arc<Session>>,
    ) -> Result<Arc<Session>, Problem> {
        let key = self.settings.login_key();
        self.refusals.check(&key)?;
        let content = self.client.service_content().await.map_err(|error| self.problem(&error))?;
        self.change_state(|state| {
            let (instance_uuid, version) = (content.instance_uuid.clone(), content.version.clone());
            state.vcenter = About { instance_uuid, version };
        });
        self.log_out(held).await;
        self.check_supported(&content)?;

        let settings = &self.settings;
        match self.client.login(content, &settings.username, &settings.password).await {
            Ok(session) => {
                self.change_state(|state| state.logged_in = true);
                Ok(held.insert(Arc::new(session)).clone())
            }
            Err(Error::Fault(fault))
                if matches!(&*fault.kind, "InvalidLogin" | "PasswordExpired") =>
            {
                Err(self.note_refusal(key, &fault.kind))
            }
            Err(error) => Err(self.problem(&error)),
        }
    }

    pub(super) fn note_refusal(&self, key: String, fault: &str) -> Problem {
        let message = format!(
            "vCenter {} refused the user name or password of {:?}; the same ones are tried \
             again only every {}, so that the account is not locked",
            self.settings.address,
            self.settings.username,
            humantime::format_duration(self.refusals.retry_interval),
        );
        let problem = Problem::new(ErrorReason::LoginFailed, message).with("fault", fault);
        self.refusals.latest.lock().insert(key, (Instant::now(), problem.clone()));
        problem
    }

    pub(super) async fn log_out(&self, held: &mut Option<Arc<Session>>) {
        let Some(session) = held.take() else { return };
        match session.logout().await {
            Err(error) if !error.is_session_expired() => {
                tracing::warn!(connection = self.name, %error, "could not log out; vCenter will expire the session");
            }
            _ => tracing::debug!(connection = self.name, "logged out"),
        }
        self.change_state(|state| state.logged_in = false);
    }

    /// Like [`problem::from_error`], and says which vCenter is meant.
    pub fn problem(&self, error: &Error) -> Problem {
        let problem = problem::from_error(error);
        match error {
            Error::Fault(_) => problem,
            _ => Problem {
                message: format!("vCenter {}: {error}", self.settings.address),
                ..problem
            },
        }
    }

    fn check_supported(&self, content: &ServiceContent) -> Result<(), Problem> {
        let what = if !content.is_vcenter || content.instance_uuid.is_empty() {
            "an ESXi host".to_owned()
        } else if content.major_version() < OLDEST_MAJOR_VERSION {
            format!("vCenter {}", content.version)
        } else {
            return Ok(());
        };
        let message =
            format!("{} is {what}; vCenter 7.0 or later is needed", self.settings.address);
        Err(Problem::new(ErrorReason::VcenterUnsupported, message))
    }
}
