//! The Kubernetes side of the lab: real API servers and controllers, and an untyped client.

mod address_pool;
mod api_proxy;
mod api_server;
mod bare;
mod client;
mod cluster_api;
mod etcd;
pub mod kind;
mod management;
mod object;
mod peer;
mod pki;
mod provider;
mod storage;
mod workload;

pub use address_pool::AddressPool;
pub use api_proxy::{ApiProxy, Cut};
pub use bare::BareApi;
pub use client::Kube;
pub use kind::Kind;
pub use management::Management;
pub use object::{Condition, Object};
pub use peer::Peer;
pub use provider::UNCHECKED_LABEL;
pub(crate) use provider::reconciler_pod;
pub use workload::Workload;
