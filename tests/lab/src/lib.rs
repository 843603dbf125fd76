//! The lab: real programs on loopback around a simulated vCenter. `docs/lab.md` is its manual.

mod authority;
mod balancer;
mod cluster;
mod cluster_plan;
mod gateway_site;
mod harness;
mod http;
mod installation;
pub mod kubernetes;
mod manifest;
mod paths;
mod ports;
mod process;
mod service;
mod site;
pub mod soak;
pub mod tools;
mod traces;
pub mod vcenter;
mod wait;

pub use authority::Authority;
pub use balancer::Balancer;
pub use cluster::Cluster;
pub use cluster_plan::ClusterPlan;
pub use gateway_site::GatewaySite;
pub use harness::{Scenario, Stage, is_full, run};
pub use installation::{Installation, Uids, capv_crds, capv_directory};
pub use paths::{fresh_directory, product, repository};
pub use process::{output, spawn, stop_everything};
pub use service::Service;
pub use site::Site;
pub use traces::{Jaeger, Span, Step, Traces};
pub use wait::{eventually, throughout, within};
