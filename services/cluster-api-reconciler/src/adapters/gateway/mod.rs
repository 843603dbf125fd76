//! The vCenters, through `vcenter-gateway`.

mod connection;
pub mod connections;
mod credentials;
mod login;
mod placement;
