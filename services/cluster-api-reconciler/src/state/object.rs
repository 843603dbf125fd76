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
