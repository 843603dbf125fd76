//! Installations that were recorded once, and are brought back to life in the lab: one that CAPV
//! left, and one for each release of Mooring.

mod installation;
mod release;
mod replay;
mod rewrite;

pub use installation::{Installation, Uids};
pub use release::{Loaded, Release, record_release};
