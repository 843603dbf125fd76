//! Each case takes one piece of evidence away from a permit that is granted. The permits of
//! repairs are tested so with the repair controller.

mod api_server;
mod asked;
mod claim;
mod now;
mod ours;
mod owed;
mod parting;
