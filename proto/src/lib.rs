//! The vcenter-gateway gRPC API, generated from `vcenter/gateway/v1`.

mod digest;
mod endpoint;
mod hardware;
mod label;
mod nic;
pub mod privileges;
mod problem;
mod redact;
mod virtual_machine;

pub use digest::sha256_hex;
pub use endpoint::{DEFAULT_ADDRESS, InvalidEndpoint, endpoint};
pub use hardware::hardware_version_number;
pub use label::enum_label;
pub use problem::ERROR_DOMAIN;
pub use virtual_machine::{MAX_NICS, NO_DISK, OwnDisks};

/// Version 1 of the API.
#[allow(clippy::large_enum_variant, reason = "generated code")]
pub mod v1 {
    tonic::include_proto!("vcenter.gateway.v1");
}

/// The API's encoded `FileDescriptorSet`, for server reflection.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
