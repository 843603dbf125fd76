//! Names of objects.

use std::fmt;

use kube::{Resource, ResourceExt};
use mooring_api::capi::CLUSTER_NAME_LABEL;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(namespace: impl Into<String>, name: impl Into<String>) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    /// An object that is in no namespace.
    pub fn global(name: impl Into<String>) -> Self {
        Self::new("", name)
    }

    pub fn of(object: &impl Resource) -> Self {
        Self::beside(object, object.name_any())
    }

    /// Another name in the object's namespace.
    pub fn beside(object: &impl Resource, name: impl Into<String>) -> Self {
        Self::new(object.namespace().unwrap_or_default(), name)
    }

    /// The Cluster that the object's label names.
    pub fn cluster_of(object: &impl Resource) -> Option<Self> {
        object.labels().get(CLUSTER_NAME_LABEL).map(|name| Self::beside(object, name))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => f.write_str(&self.name),
            namespace => write!(f, "{namespace}/{}", self.name),
        }
    }
}
