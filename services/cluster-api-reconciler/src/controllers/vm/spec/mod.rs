//! Translates a VSphereVM's spec into what the gateway and the guest are given.

pub mod bootstrap;
pub mod cloud_init;
mod every_boot;
pub mod hardware;
pub mod validation;
