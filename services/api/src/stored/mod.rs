//! What people and Mooring store on objects. Every later release must read all of it.

pub mod annotations;
pub mod history;
pub mod keeper;
pub mod leader;
pub mod ledger;
pub mod left;
pub mod policy;
pub mod secrets;
pub mod trust;
pub mod vm_record;
pub mod zone_settings;
