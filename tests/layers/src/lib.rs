//! Checks that the services' modules import each other in one direction only.
//!
//! [`Crate::read`] finds every path by which a crate names its own items, and each rule returns
//! a line for each path that breaks it. Inline tests count like any other code.

mod paths;
mod rules;
mod source;

pub use rules::{cycles, layer_violations};
pub use source::Crate;
