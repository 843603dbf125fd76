//! An administrator's client for one namespace of an API server.

use anyhow::{Context, Result, bail, ensure};
use reqwest::{Method, RequestBuilder, header::CONTENT_TYPE};
use serde::Deserialize;
use serde_json::Value;

use super::{Condition, Kind, Object, kind::collection};
use crate::{
    eventually,
    http::{Http, parse, send},
};

#[derive(Clone)]
pub struct Kube {
    http: Http,
    token: String,
    pub namespace: String,
}

impl Kube {
    pub(super) fn new(address: &str, ca: &str, token: &str) -> Result<Self> {
        let http = Http::new(format!("https://{address}"), Some(ca))?;
        Ok(Self { http, token: token.to_owned(), namespace: "default".to_owned() })
    }

    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self { namespace: namespace.to_owned(), ..self.clone() }
    }

    pub async fn get(&self, kind: Kind, name: &str) -> Result<Object> {
        parse(&send(self.request(Method::GET, &self.path(kind, name))).await?)
    }

    pub async fn list(&self, kind: Kind) -> Result<Vec<Object>> {
        self.select(kind, "").await
    }

    /// Lists by label selector.
    pub async fn select(&self, kind: Kind, labels: &str) -> Result<Vec<Object>> {
        #[derive(Deserialize)]
        struct List {
            items: Vec<Object>,
        }
        let path = format!(
            "{}?labelSelector={labels}",
            collection(kind.api_version, kind.name, &self.namespace)
        );
        Ok(parse::<List>(&send(self.request(Method::GET, &path)).await?)?.items)
    }

    pub async fn names(&self, kind: Kind) -> Result<Vec<String>> {
        Ok(self.list(kind).await?.iter().map(|object| object.name().to_owned()).collect())
    }

    /// Creates an object. An unknown field is an error, as it is with kubectl.
    pub async fn create(&self, object: &Value) -> Result<()> {
        let field =
            |name: &str| object[name].as_str().with_context(|| format!("no {name} in {object}"));
        let path = collection(field("apiVersion")?, field("kind")?, &self.namespace);
        send(self.request(Method::POST, &format!("{path}?fieldValidation=Strict")).json(object))
            .await
            .map(drop)
    }

    /// Applies a JSON merge patch. For the status, name the object `NAME/status`.
    pub async fn patch(&self, kind: Kind, name: &str, patch: Value) -> Result<()> {
        let request = self
            .request(Method::PATCH, &format!("{}?fieldValidation=Strict", self.path(kind, name)));
        send(request.header(CONTENT_TYPE, "application/merge-patch+json").body(patch.to_string()))
            .await
            .map(drop)
    }

    /// Asks for a deletion, and does not wait.
    pub async fn delete(&self, kind: Kind, name: &str) -> Result<()> {
        send(self.request(Method::DELETE, &self.path(kind, name))).await.map(drop)
    }

    /// Waits for a condition to have a status, and returns it.
    pub async fn condition(
        &self,
        kind: Kind,
        name: &str,
        condition: &str,
        status: &str,
    ) -> Result<Condition> {
        let what = format!("{kind} {name} to have {condition}={status}");
        eventually(&what, async || self.get(kind, name).await?.has(condition, status)).await
    }

    /// Waits for a condition to be False with a message that holds all these words.
    pub async fn complaint(
        &self,
        kind: Kind,
        name: &str,
        condition: &str,
        words: &[&str],
    ) -> Result<Condition> {
        eventually(&format!("{kind} {name} to mention {words:?} in {condition}"), async || {
            let found = self.get(kind, name).await?.has(condition, "False")?;
            ensure!(words.iter().all(|word| found.message.contains(word)), "{found}");
            Ok(found)
        })
        .await
    }

    /// Waits until an object no longer exists.
    pub async fn gone(&self, kind: Kind, name: &str) -> Result<()> {
        eventually(&format!("{kind} {name} to go"), async || {
            let all = self.list(kind).await?;
            let Some(object) = all.iter().find(|object| object.name() == name) else {
                return Ok(());
            };
            let deleting =
                object.has("Deleting", "True").map(|found| found.to_string()).unwrap_or_default();
            bail!("finalizers {} {deleting}", object["metadata"]["finalizers"])
        })
        .await
    }

    pub(super) async fn probe(&self, path: &str) -> Result<()> {
        send(self.request(Method::GET, path)).await.map(drop)
    }

    fn path(&self, kind: Kind, name: &str) -> String {
        format!("{}/{name}", collection(kind.api_version, kind.name, &self.namespace))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, path).bearer_auth(&self.token)
    }
}
