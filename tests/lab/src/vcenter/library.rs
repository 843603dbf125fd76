//! Content Libraries and their items.

use std::fs;

use anyhow::Result;

use super::{DATASTORE, RESOURCE_POOL, TEMPLATE, VCenter};

const OVF: &str = include_str!("node.ovf");

impl VCenter {
    /// Adds a library that others can subscribe to.
    pub async fn add_library(&self, name: &str) -> Result<()> {
        self.govc(&["library.create", "-ds", DATASTORE, "-pub", name]).await.map(drop)
    }

    /// Adds a library that fetches another's items when they are needed.
    pub async fn subscribe(&self, name: &str, to: &str) -> Result<()> {
        let url = self.govc(&["library.info", "-U", to]).await?;
        let line = ["library.create", "-ds", DATASTORE, "-sub", url.trim(), "-sub-ondemand", name];
        self.govc(&line).await.map(drop)
    }

    /// Adds an OVF item with one NIC and one disk of 20 GiB.
    pub async fn add_ovf_item(&self, library: &str, name: &str) -> Result<()> {
        let file = self.directory.join(format!("{name}.ovf"));
        fs::write(&file, OVF)?;
        self.govc(&["library.import", library, &file.to_string_lossy()]).await.map(drop)
    }

    /// Gives an item a new content version.
    pub async fn revise_item(&self, library: &str, name: &str) -> Result<()> {
        let shown = self.govc(&["library.info", "-json", &format!("{library}/{name}")]).await?;
        self.control
            .post("/item-revisions", &serde_json::from_str::<serde_json::Value>(&shown)?[0]["id"])
            .await
    }

    /// Adds a copy of [`TEMPLATE`] as a VM template item.
    pub async fn add_template_item(&self, library: &str, name: &str) -> Result<()> {
        let line = [
            "library.clone",
            "-vm",
            TEMPLATE,
            "-pool",
            RESOURCE_POOL,
            "-ds",
            DATASTORE,
            library,
            name,
        ];
        self.govc(&line).await.map(drop)
    }
}
