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
        self.backdate_definitions().await?;
        self.etcd.post::<Value>("/v3/kv/txn", &json!({"success": puts})).await.map(drop)
    }

    /// In a snapshot, no CRD is younger than the objects.
    async fn backdate_definitions(&self) -> Result<()> {
        const LONG_AGO: &str = "2020-01-01T00:00:00Z";
        let folder = format!("{}/apiextensions.k8s.io/customresourcedefinitions", self.prefix);
        let [key, end] = ["/", "0"].map(|last| STANDARD.encode(format!("{folder}{last}")));
        let found: Value =
            self.etcd.post("/v3/kv/range", &json!({"key": key, "range_end": end})).await?;
        for entry in found["kvs"].as_array().context("no CRD is stored")? {
            let stored = STANDARD.decode(entry["value"].as_str().context("no value")?)?;
            let mut crd: Value = serde_json::from_slice(&stored)?;
            if crd["metadata"]["creationTimestamp"] != LONG_AGO {
                crd["metadata"]["creationTimestamp"] = LONG_AGO.into();
                let put = json!({"key": entry["key"], "value": STANDARD.encode(crd.to_string())});
                self.etcd.post::<Value>("/v3/kv/put", &put).await?;
            }
        }
        Ok(())
    }
}
