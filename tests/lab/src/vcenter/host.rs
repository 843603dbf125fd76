//! What befalls hosts.

use anyhow::Result;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::VCenter;

/// The hosts of the one compute cluster. Clones go to the first that can take them.
pub const HOSTS: [&str; 3] = ["DC0_C0_H0", "DC0_C0_H1", "DC0_C0_H2"];

#[derive(Clone, Copy, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HostEvent {
    /// It stops, with its guests
    Fail,
    /// vCenter loses it, and its guests run on
    Isolate,
    /// vSphere HA starts the VMs that failed with it on another host
    HaRestart,
    /// It answers again, and VMs that failed with it are off
    Return,
}

impl VCenter {
    pub async fn befall(&self, host: &str, event: HostEvent) -> Result<()> {
        self.control.post(&format!("/hosts/{host}"), &event).await
    }

    pub async fn migrate(&self, vm: &str, host: &str) -> Result<()> {
        self.govc(&["vm.migrate", "-host", host, vm]).await.map(drop)
    }
}
