//! What the product's accounts may do.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::VCenter;

#[derive(Serialize)]
pub struct Role {
    pub privileges: BTreeSet<&'static str>,
    /// Whether it is granted from the root folder down, and not only in the datacenter.
    pub everywhere: bool,
    /// The paths of objects on which it is taken away.
    pub unreadable: Vec<&'static str>,
}

impl Default for Role {
    /// The role that the manual lists.
    fn default() -> Self {
        Self {
            privileges: mooring_proto::privileges::role(),
            everywhere: false,
            unreadable: vec![],
        }
    }
}

impl VCenter {
    pub async fn grant(&self, role: &Role) -> Result<()> {
        self.control.post("/role", role).await
    }
}
