//! The Automation API, which alone has tags and cluster modules. It has a login of its own.
//!
//! The paths are those under `/rest`: vCenter 7.0 has no others before Update 2.

mod modules;
mod tags;

use std::sync::atomic::{AtomicBool, Ordering};

use mooring_limits::json_weight;
use mooring_syntax::text::{clipped, printable};
use reqwest::{Method, RequestBuilder, StatusCode, Url, header::HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use crate::{Client, Error, Fault, reply, secrets::Secrets};

pub use modules::Module;
pub use tags::Tag;

const SESSION: &str = "com/vmware/cis/session";
const SESSION_HEADER: &str = "vmware-api-session-id";

/// One login to the Automation API.
pub struct RestSession {
    client: Client,
    token: HeaderValue,
    expired: AtomicBool,
}

impl Client {
    /// A refused user name or password is the fault [`Fault::REST_UNAUTHENTICATED`].
    pub async fn rest_login(
        &self,
        username: &str,
        password: &SecretString,
    ) -> Result<RestSession, Error> {
        let request = self
            .request(Method::POST, self.rest_url(SESSION, &[]))
            .basic_auth(username, Some(password.expose_secret()))
            // vCenter asks for this header as a guard against requests forged by a browser.
            .header("vmware-use-header-authn", "true");
        let _concealed = self.secrets.add_password(password.expose_secret());
        let token: String = self.observed("Session.create", exchange(self, request)).await?;
        let mut token = HeaderValue::from_str(&token).map_err(|_| Error::lacking("session id"))?;
        token.set_sensitive(true);
        Ok(RestSession { client: self.clone(), token, expired: AtomicBool::new(false) })
    }

    /// Each of `rest` is one more segment of the path, whatever it holds.
    fn rest_url(&self, path: &str, rest: &[&str]) -> Url {
        self.address.beside(["rest"].into_iter().chain(path.split('/')).chain(rest.iter().copied()))
    }
}

impl RestSession {
    pub async fn logout(&self) -> Result<(), Error> {
        self.delete("Session.delete", SESSION, &[]).await
    }

    /// Whether vCenter has said that it no longer knows this login.
    pub fn has_expired(&self) -> bool {
        self.expired.load(Ordering::Relaxed)
    }

    fn get(&self, path: &str, rest: &[&str]) -> RequestBuilder {
        self.client.request(Method::GET, self.client.rest_url(path, rest))
    }

    async fn delete(&self, name: &str, path: &str, rest: &[&str]) -> Result<(), Error> {
        let request = self.client.request(Method::DELETE, self.client.rest_url(path, rest));
        self.call::<IgnoredAny>(name, request).await.map(drop)
    }

    fn post(&self, path: &str, rest: &[&str], query: Option<&str>, body: Value) -> RequestBuilder {
        let mut url = self.client.rest_url(path, rest);
        url.set_query(query);
        self.client.request(Method::POST, url).json(&body)
    }

    async fn call<T: DeserializeOwned>(
        &self,
        name: &str,
        request: RequestBuilder,
    ) -> Result<T, Error> {
        let request = request.header(SESSION_HEADER, &self.token);
        let result = self.client.observed(name, exchange(&self.client, request)).await;
        if result.as_ref().is_err_and(|error| error.is_fault(Fault::REST_UNAUTHENTICATED)) {
            self.expired.store(true, Ordering::Relaxed);
        }
        result
    }
}

async fn exchange<T: DeserializeOwned>(
    client: &Client,
    request: RequestBuilder,
) -> Result<T, Error> {
    let (response, mut memory) = client.send(request).await?;
    let status = response.status();
    let body = reply::read(response, &mut memory).await?;
    memory.grow_patiently(json_weight(&body)).await?;
    open(status, &body, &client.secrets)
}

fn open<T: DeserializeOwned>(
    status: StatusCode,
    body: &[u8],
    secrets: &Secrets,
) -> Result<T, Error> {
    let mut reply: Value = serde_json::from_slice(body).unwrap_or_default();
    let value = reply.get_mut("value").map(Value::take).unwrap_or_default();
    let kind = match status {
        // The parser's own words would quote the reply, which may be a session id.
        _ if status.is_success() => {
            return T::deserialize(value).map_err(|_| Error::lacking("value of the right form"));
        }
        StatusCode::UNAUTHORIZED => Fault::REST_UNAUTHENTICATED,
        StatusCode::FORBIDDEN => Fault::REST_UNAUTHORIZED,
        StatusCode::NOT_FOUND => Fault::REST_NOT_FOUND,
        _ if status.is_client_error() => "InvalidRequest",
        _ => return Err(Error::NoAnswer(format!("HTTP {status}"))),
    };
    let said = secrets.mask(&[&clipped(&sentences(&value["messages"]), 4096)]).concat();
    Err(Fault::plain(kind, printable(&said)).into())
}

/// The text of a list of localizable messages.
fn sentences(messages: &Value) -> String {
    let texts = messages.as_array().into_iter().flatten();
    texts.filter_map(|message| message["default_message"].as_str()).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(status: u16, body: &str) -> Result<Vec<String>, Error> {
        open(StatusCode::from_u16(status).unwrap(), body.as_bytes(), &Secrets::default())
    }

    #[test]
    fn a_refusal_keeps_vcenter_s_words() {
        let body = r#"{"type": "com.vmware.vapi.std.errors.unauthorized",
            "value": {"messages": [{"default_message": "No."}, {"default_message": "Ask."}]}}"#;
        assert_eq!(read(403, body).unwrap_err().to_string(), "Unauthorized: No. Ask.");
        assert!(read(404, "404 page not found").unwrap_err().is_fault(Fault::REST_NOT_FOUND));
    }

    #[test]
    fn what_is_not_an_answer_is_never_an_empty_list() {
        assert_eq!(read(200, r#"{"value": ["a"]}"#).unwrap(), ["a"]);
        for (status, body) in [(200, "<html>"), (200, "[]"), (200, ""), (302, ""), (503, "{}")] {
            assert!(read(status, body).unwrap_err().may_have_acted(), "{status} {body}");
        }
    }
}
