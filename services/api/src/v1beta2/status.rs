//! The parts of a status that the kinds share.

use compact_str::CompactString;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

const CONDITION_TYPE: &str = r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$";
const CONDITION_REASON: &str = r"^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$";

/// A standard Kubernetes condition.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// What it is about.
    #[serde(rename = "type")]
    #[schemars(length(max = 316))]
    #[schemars(regex(pattern = CONDITION_TYPE))]
    #[schemars(with = "String")]
    pub type_: CompactString,
    /// Whether it holds.
    pub status: ConditionStatus,
    /// Why, for programs.
    #[schemars(length(min = 1, max = 1024))]
    #[schemars(regex(pattern = CONDITION_REASON))]
    #[schemars(with = "String")]
    pub reason: CompactString,
    /// Why, for people.
    #[schemars(length(max = 32768))]
    pub message: String,
    /// When the status last changed.
    pub last_transition_time: Time,
    /// The generation of the object that it was set for.
    #[schemars(range(min = 0))]
    pub observed_generation: Option<i64>,
}

/// A condition in the form of Cluster API's v1beta1 contract.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LegacyCondition {
    /// What it is about.
    #[serde(rename = "type")]
    #[schemars(length(min = 1, max = 256))]
    #[schemars(with = "String")]
    pub type_: CompactString,
    /// `True`, `False` or `Unknown`.
    #[schemars(with = "String")]
    pub status: CompactString,
    /// `Error`, `Warning` or `Info`, when it is false.
    #[schemars(length(max = 32))]
    pub severity: Option<String>,
    /// Why, for programs.
    #[schemars(length(min = 1, max = 256))]
    pub reason: Option<String>,
    /// Why, for people.
    #[schemars(length(min = 1, max = 10240))]
    pub message: Option<String>,
    /// When the status last changed.
    pub last_transition_time: Time,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ConditionStatus {
    True,
    False,
    Unknown,
}

/// What Cluster API waits for.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("minProperties" = 1))]
pub struct Initialization {
    /// Whether the infrastructure has been ready. It never goes back to false.
    pub provisioned: Option<bool>,
}

/// Status for clients of older API versions.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Deprecated{T}")]
pub struct Deprecated<T> {
    /// What v1beta1 shows as its status.
    pub v1beta1: Option<T>,
}

/// The v1beta1 status of a cluster.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LegacyStatus {
    /// The conditions, in the older form.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<LegacyCondition>,
}

/// The v1beta1 status of a machine or VM.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LegacyMachineStatus {
    /// The conditions, in the older form.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<LegacyCondition>,
    /// Left by older providers. It has no effect.
    pub failure_reason: Option<String>,
    /// Left by older providers. It has no effect.
    #[schemars(length(min = 1, max = 10240))]
    pub failure_message: Option<String>,
}
