//! How objects explain themselves: conditions, their reasons and their messages.

pub mod conditions;
pub mod reason;
pub mod wait;
