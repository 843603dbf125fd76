//! The phases of a VM's life. Each is a pure function from a situation to the next step.

pub mod clone;
pub mod delete;
pub mod keeper;
pub mod memberships;
pub mod parting;
pub mod post_boot;
pub mod start;
