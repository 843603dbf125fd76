//! What the reconciler needs of a Kubernetes kind.

use std::fmt::Debug;

use k8s_openapi::{ClusterResourceScope, NamespaceResourceScope};
use kube::Resource;
use serde::de::DeserializeOwned;

/// Whether the objects of a scope are in namespaces.
pub trait Reach {
    const IS_NAMESPACED: bool;
}

impl Reach for NamespaceResourceScope {
    const IS_NAMESPACED: bool = true;
}

impl Reach for ClusterResourceScope {
    const IS_NAMESPACED: bool = false;
}

/// A Kubernetes kind.
pub trait Object:
    Resource<DynamicType = (), Scope: Reach>
    + DeserializeOwned
    + Clone
    + Debug
    + PartialEq
    + Send
    + Sync
    + 'static
{
}

impl<K> Object for K where
    K: Resource<DynamicType = (), Scope: Reach>
        + DeserializeOwned
        + Clone
        + Debug
        + PartialEq
        + Send
        + Sync
        + 'static
{
}

/// Whether this is the last that the API server showed of an object: its last finalizer has gone.
pub fn is_gone(object: &impl Resource) -> bool {
    let meta = object.meta();
    meta.deletion_timestamp.is_some() && meta.finalizers.as_ref().is_none_or(Vec::is_empty)
}
