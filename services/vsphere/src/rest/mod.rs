//! The Automation API, which alone has tags, libraries and cluster modules. It has a login of its own.

mod dialect;
mod library;
mod modules;
mod tags;

use std::sync::atomic::{AtomicBool, Ordering};

use dialect::{Dialect, Endpoint, sentences};
use mooring_limits::json_weight;
use reqwest::{Method, RequestBuilder, header::HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use crate::{Client, Error, Fault, ServiceContent, reply};

pub use library::{Deployment, LibraryItemInfo};
pub use modules::Module;
pub use tags::Tag;

const SESSION: Endpoint = Endpoint::new("session", "com/vmware/cis/session");
const SESSION_HEADER: &str = "vmware-api-session-id";

/// One login to the Automation API.
pub struct RestSession {
    client: Client,
    dialect: Dialect,
    token: HeaderValue,
    expired: AtomicBool,
}

/// A request, and the form in which its answer comes.
struct Call {
    request: RequestBuilder,
    dialect: Dialect,
}

impl Client {
    /// A refused user name or password is the fault [`Fault::REST_UNAUTHENTICATED`].
    pub async fn rest_login(
        &self,
        server: &ServiceContent,
        username: &str,
        password: &SecretString,
    ) -> Result<RestSession, Error> {
        let dialect = Dialect::of(server);
        let request = self
            .request(Method::POST, SESSION.url(&self.address, dialect, None, None))
            .basic_auth(username, Some(password.expose_secret()))
            // vCenter asks for this header as a guard against requests forged by a browser.
            .header("vmware-use-header-authn", "true");
        let _concealed = self.secrets.add_password(password.expose_secret());
        let token: String =
            self.observed("Session.create", exchange(self, Call { request, dialect })).await?;
        let mut token = HeaderValue::from_str(&token).map_err(|_| Error::lacking("session id"))?;
        token.set_sensitive(true);
        Ok(RestSession { client: self.clone(), dialect, token, expired: AtomicBool::new(false) })
    }
}

impl RestSession {
    pub async fn logout(&self) -> Result<(), Error> {
        self.call::<IgnoredAny>("Session.delete", self.prepare(Method::DELETE, SESSION, None, None))
            .await
            .map(drop)
    }

    /// Whether vCenter has said that it no longer knows this login.
    pub fn has_expired(&self) -> bool {
        self.expired.load(Ordering::Relaxed)
    }

    fn prepare(
        &self,
        method: Method,
        endpoint: Endpoint,
        id: Option<&str>,
        action: Option<&str>,
    ) -> Call {
        let dialect = endpoint.dialect_under(self.dialect);
        let request =
            self.client.request(method, endpoint.url(&self.client.address, dialect, id, action));
        Call { request, dialect }
    }

    fn get(&self, endpoint: Endpoint, id: Option<&str>) -> Call {
        self.prepare(Method::GET, endpoint, id, None)
    }

    fn post(
        &self,
        endpoint: Endpoint,
        id: Option<&str>,
        action: Option<&str>,
        body: Value,
    ) -> Call {
        let call = self.prepare(Method::POST, endpoint, id, action);
        Call { request: call.request.json(&body), ..call }
    }

    async fn call<T: DeserializeOwned>(&self, name: &str, call: Call) -> Result<T, Error> {
        let call = Call { request: call.request.header(SESSION_HEADER, &self.token), ..call };
        let result = self.client.observed(name, exchange(&self.client, call)).await;
        if result.as_ref().is_err_and(|error| error.is_fault(Fault::REST_UNAUTHENTICATED)) {
            self.expired.store(true, Ordering::Relaxed);
        }
        result
    }
}

async fn exchange<T: DeserializeOwned>(client: &Client, call: Call) -> Result<T, Error> {
    let (response, mut memory) = client.send(call.request).await?;
    let status = response.status();
    let body = reply::read(response, &mut memory).await?;
    memory.grow_patiently(json_weight(&body)).await?;
    call.dialect.open(status, &body, &client.secrets)
}
