//! The kinds and conventions of other projects, as far as Mooring reads them.

pub mod capi;
pub mod capv;
pub mod ipam;
