//! A connection's login to the Automation API. It lasts only while someone needs it.

use std::{
    ops::Deref,
    sync::{Arc, Weak},
};

use mooring_proto::v1::Problem;
use mooring_vsphere::{Fault, RestSession};
use tokio::sync::Mutex;
use tokio_util::task::task_tracker::TaskTrackerToken;
use tracing::Instrument;

use super::Connection;
use crate::problem::shutting_down;

/// Callers that overlap share one. It logs out when the last of them drops it.
pub struct RestLogin {
    session: Arc<RestSession>,
    /// Holds up the gateway's exit until the logout is under way.
    chore: TaskTrackerToken,
}

pub(super) type SharedRestLogin = Mutex<Weak<RestLogin>>;

impl Connection {
    pub async fn rest(self: &Arc<Self>) -> Result<Arc<RestLogin>, Problem> {
        let connection = self.clone();
        self.detached(async move { connection.share_rest_login().await }).await
    }

    /// Runs work to its end even if the caller goes away.
    pub async fn detached<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Problem>> + Send + 'static,
    ) -> Result<T, Problem> {
        self.chores.spawn(work.in_current_span()).await.unwrap_or_else(|_| Err(shutting_down()))
    }

    /// Must not be interrupted: a session whose id is never read cannot be ended.
    async fn share_rest_login(&self) -> Result<Arc<RestLogin>, Problem> {
        let mut shared = self.rest_login.lock().await;
        if let Some(login) = shared.upgrade().filter(|login| !login.has_expired()) {
            return Ok(login);
        }
        // A SOAP session outlives a change of password, so this may be the first to learn of
        // one. It has a key of its own so that this API's trouble never keeps SOAP logged out.
        let key = format!("rest:{}", self.settings.login_key());
        self.refusals.check(&key)?;
        // The SOAP login comes first, so that a wrong password is found out in one place.
        let server =
            self.with_inventory(None, |_, live| Ok(live.session.content().clone())).await?;
        let session = match self
            .client
            .rest_login(&server, &self.settings.username, &self.settings.password)
            .await
        {
            Ok(session) => Arc::new(session),
            Err(error) if error.is_fault(Fault::REST_UNAUTHENTICATED) => {
                return Err(self.note_refusal(key, Fault::REST_UNAUTHENTICATED));
            }
            Err(error) => return Err(self.problem(&error)),
        };
        let login = Arc::new(RestLogin { session, chore: self.chores.token() });
        *shared = Arc::downgrade(&login);
        Ok(login)
    }
}

impl Deref for RestLogin {
    type Target = RestSession;

    fn deref(&self) -> &RestSession {
        &self.session
    }
}

impl Drop for RestLogin {
    fn drop(&mut self) {
        let session = self.session.clone();
        self.chore.task_tracker().spawn(async move {
            // A second try, since each use would otherwise leave a session for 30 minutes.
            let result = match session.logout().await {
                Err(_) if !session.has_expired() => session.logout().await,
                result => result,
            };
            if let Err(error) = result
                && !session.has_expired()
            {
                tracing::warn!(%error, "could not log out of the Automation API; vCenter will expire the session");
            }
        });
    }
}
