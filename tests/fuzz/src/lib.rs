//! Fuzz targets for what the services read. Each panics on a wrong result.
//!
//! `cases/NAME` holds a target's seeds and whatever has made it fail.

mod gateway;
mod reconciler;

pub type Target = fn(&[u8]);

pub const TARGETS: [(&str, Target); 5] = [
    ("soap", gateway::soap),
    ("locator", gateway::locator),
    ("uuid", gateway::uuid),
    ("annotations", reconciler::annotations),
    ("conversion", reconciler::conversion),
];
