//! The phases of a VM's life. Each is a pure function from a situation to the next step.

pub mod clone;
pub mod delete;
pub mod memberships;
pub mod post_boot;
pub mod start;
