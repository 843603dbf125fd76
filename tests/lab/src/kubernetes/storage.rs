//! An API server's part of etcd.

use anyhow::{Context, Result};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use super::{etcd::Etcd, kind::plural};
use crate::{http::Http, manifest::merge};

pub(super) struct Storage {
    pub prefix: String,
    etcd: Http,
}

impl Storage {
    pub fn new(etcd: &Etcd) -> Result<Self> {
        let prefix = format!("/{}", uuid::Uuid::new_v4());
        Ok(Self { prefix, etcd: Http::new(etcd.url.clone(), None)? })
    }

    /// Writes namespaced custom resources at once, as restoring a snapshot would. The API would
    /// give them new uids, and drop their status and their deletion timestamps.
    pub async fn restore(&self, objects: &[Value]) -> Result<()> {
        let put = |object: &Value| {
            let field = |pointer| object.pointer(pointer).and_then(Value::as_str).context(pointer);
            let (group, _) = field("/apiVersion")?.split_once('/').context("no group")?;
            let key = format!(
                "{}/{group}/{}/{}/{}",
                self.prefix,
                plural(field("/kind")?),
                field("/metadata/namespace")?,
                field("/metadata/name")?
            );
            let mut stored = object.clone();
            merge(&mut stored, &json!({"metadata": {"resourceVersion": null}}));
            let [key, value] = [key, stored.to_string()].map(|text| STANDARD.encode(text));
            Ok(json!({"requestPut": {"key": key, "value": value}}))
        };
        let puts = objects.iter().map(put).collect::<Result<Vec<_>>>()?;
        self.etcd.post::<Value>("/v3/kv/txn", &json!({"success": puts})).await.map(drop)
    }
}
