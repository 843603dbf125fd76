//! An administrator's client for one namespace of an API server.

use anyhow::{Context, Result, bail, ensure};
use reqwest::{Method, RequestBuilder, header::CONTENT_TYPE};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Condition, Kind, Object,
    kind::{EVENT, collection},
};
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
    pub(crate) fn new(address: &str, ca: &str, token: &str) -> Result<Self> {
        let http = Http::new(format!("https://{address}"), Some(ca))?;
        Ok(Self { http, token: token.to_owned(), namespace: "default".to_owned() })
    }

    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self { namespace: namespace.to_owned(), ..self.clone() }
    }

    pub(super) fn with_token(&self, token: &str) -> Self {
        Self { token: token.to_owned(), ..self.clone() }
    }

    /// A ServiceAccount's token, good for longer than any lab runs.
    pub(super) async fn token_of(&self, account: &str) -> Result<String> {
        let path =
            format!("{}/{account}/token", collection("v1", "ServiceAccount", &self.namespace));
        let request = json!({"spec": {"expirationSeconds": 365 * 24 * 3600}});
        let answer: Object = parse(&send(self.request(Method::POST, &path).json(&request)).await?)?;
        Ok(answer.text("/status/token").to_owned())
    }

    pub async fn get(&self, kind: Kind, name: &str) -> Result<Object> {
        parse(&send(self.request(Method::GET, &self.path(kind, name))).await?)
    }

    pub async fn list(&self, kind: Kind) -> Result<Vec<Object>> {
        self.select(kind, "").await
    }

    /// Lists by label selector.
    pub async fn select(&self, kind: Kind, labels: &str) -> Result<Vec<Object>> {
        self.query(kind, &format!("labelSelector={labels}")).await
    }

    async fn query(&self, kind: Kind, query: &str) -> Result<Vec<Object>> {
        #[derive(Deserialize)]
        struct List {
            items: Vec<Object>,
        }
        let path = format!("{}?{query}", collection(kind.api_version, kind.name, &self.namespace));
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

    /// The same, as `kubectl delete --cascade=foreground` asks.
    pub async fn delete_in_foreground(&self, kind: Kind, name: &str) -> Result<()> {
        let options = json!({"propagationPolicy": "Foreground"});
        send(self.request(Method::DELETE, &self.path(kind, name)).json(&options)).await.map(drop)
    }

    /// Does what `kubectl replace` does with a manifest of the object's name and spec.
    pub async fn replace_with_its_spec(&self, kind: Kind, name: &str) -> Result<()> {
        eventually(&format!("{kind} {name} to be replaced"), async || {
            let old = self.get(kind, name).await?;
            let version = json!({"resourceVersion": old["metadata"]["resourceVersion"]});
            let manifest = kind.object(name, json!({"metadata": version, "spec": old["spec"]}));
            send(self.request(Method::PUT, &self.path(kind, name)).json(&manifest)).await.map(drop)
        })
        .await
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

    /// Waits for a condition to have a reason, and a message that holds all these words.
    pub async fn reason(
        &self,
        kind: Kind,
        name: &str,
        (condition, reason): (&str, &str),
        words: &[&str],
    ) -> Result<Condition> {
        let what = format!("{kind} {name} to give {reason} and {words:?} in {condition}");
        eventually(&what, async || {
            let mut all = self.get(kind, name).await?.conditions().into_iter();
            let found = all.find(|found| found.r#type == condition).context("no such condition")?;
            let said = words.iter().all(|word| found.message.contains(word));
            ensure!(found.reason == reason && said, "{found}");
            Ok(found)
        })
        .await
    }

    /// The messages of Mooring's Events with this reason, about objects of this name.
    pub async fn events(&self, name: &str, reason: &str) -> Result<Vec<String>> {
        let fields = format!("source=mooring,involvedObject.name={name},reason={reason}");
        let events = self.query(EVENT, &format!("fieldSelector={fields}")).await?;
        Ok(events.iter().map(|event| event.text("/message").to_owned()).collect())
    }

    /// Waits for one of [`Self::events`] that holds all these words, and returns it.
    pub async fn event(&self, name: &str, reason: &str, words: &[&str]) -> Result<String> {
        eventually(&format!("an Event {reason} about {name} that says {words:?}"), async || {
            let all = self.events(name, reason).await?;
            let found = all.iter().find(|said| words.iter().all(|word| said.contains(word)));
            found.cloned().with_context(|| format!("only {all:?}"))
        })
        .await
    }

    /// Sets an annotation, or with `None` removes it.
    pub async fn annotate(
        &self,
        kind: Kind,
        name: &str,
        key: &str,
        value: Option<&str>,
    ) -> Result<()> {
        self.patch(kind, name, json!({"metadata": {"annotations": {key: value}}})).await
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
