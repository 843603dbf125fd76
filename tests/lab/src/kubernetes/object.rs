//! Objects as plain JSON, so that scenarios see what users do and share no types with the product.

use std::{fmt, ops::Deref};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Index it as JSON: `machine["spec"]["providerID"]`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Object(Value);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    pub reason: String,
    pub message: String,
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Object {
    pub fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    /// The string at a JSON pointer, or "".
    pub fn text(&self, pointer: &str) -> &str {
        self.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn is_deleting(&self) -> bool {
        !self.text("/metadata/deletionTimestamp").is_empty()
    }

    pub fn conditions(&self) -> Vec<Condition> {
        Vec::deserialize(&self["status"]["conditions"]).unwrap_or_default()
    }

    /// Returns a condition if it has this status, and otherwise says what there is.
    pub fn has(&self, condition: &str, status: &str) -> Result<Condition> {
        let found = self.conditions().into_iter().find(|found| found.r#type == condition);
        let found =
            found.with_context(|| format!("{} has no condition {condition}", self.name()))?;
        ensure!(found.status == status, "{} has {found}", self.name());
        Ok(found)
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={} ({}) {}", self.r#type, self.status, self.reason, self.message)
    }
}
