//! Names of objects.

use std::fmt;

use compact_str::CompactString;
use kube::{Resource, ResourceExt};
use mooring_api::external::capi::CLUSTER_NAME_LABEL;

/// Each machine has a dozen of these in indexes and queues, so short names are held in place.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: CompactString,
    pub name: CompactString,
}

impl Key {
    pub fn new(namespace: impl AsRef<str>, name: impl AsRef<str>) -> Self {
        Self { namespace: namespace.as_ref().into(), name: name.as_ref().into() }
    }

    /// An object that is in no namespace.
    pub fn global(name: impl AsRef<str>) -> Self {
        Self::new("", name)
    }

    pub fn of(object: &impl Resource) -> Self {
        Self::beside(object, object.meta().name.as_deref().unwrap_or_default())
    }

    /// Another name in the object's namespace.
    pub fn beside(object: &impl Resource, name: impl AsRef<str>) -> Self {
        Self::new(object.meta().namespace.as_deref().unwrap_or_default(), name)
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
