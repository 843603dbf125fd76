//! haproxy, as the control plane endpoint. It also leads the nodes to vCenter.

use std::path::Path;

use anyhow::Result;
use tokio::process::Command;

use super::{SWITCH, image, of_the_image};
use crate::{output, paths::write, process::Process, vcenter::VCenter};

/// Not kubeadm's own, so that a template which leaves that in place fails.
pub const API_PORT: u16 = 7443;
/// Leads to the API during a partition too.
pub const SCENARIO_PORT: u16 = 7444;
/// `tests/nodes/node` numbers them from 10.
const NODES: std::ops::Range<u8> = 10..26;

pub fn start(directory: &Path, vcenter: &VCenter) -> Result<Process> {
    let nodes: String =
        NODES.map(|n| format!("  server node-{n} 198.18.0.{n}:{API_PORT}\n")).collect();
    let configuration = format!(
        "global
  maxconn 500
  log stdout format rfc3164 daemon notice
defaults
  log global
  mode tcp
  retries 3
  option redispatch 1
  timeout connect 1s
  timeout check 10s
  timeout client 1h
  timeout server 1h
listen vcenter
  bind {SWITCH}:443
  server vcenter {}
listen api
  bind {SWITCH}:{API_PORT},{SWITCH}:{SCENARIO_PORT}
  option httpchk GET /readyz
  default-server check check-ssl verify none inter 2s fall 2 rise 1 on-marked-down shutdown-sessions
{nodes}",
        vcenter.address
    );
    let root = image()?.join("root");
    let mut haproxy = Command::new(root.join("usr/sbin/haproxy"));
    haproxy.env("LD_LIBRARY_PATH", root.join("usr/lib/x86_64-linux-gnu"));
    haproxy.args(["-db", "-f", &write(directory, "haproxy.cfg", configuration)?]);
    Process::start(directory, "haproxy", &mut haproxy)
}

/// Adds or deletes the rule that drops what the lab's own programs send to the endpoint.
pub async fn filter(action: &str) -> Result<()> {
    let rule = format!("OUTPUT --out-interface lo --protocol tcp --dport {API_PORT} --jump DROP");
    output(of_the_image("iptables")?.arg(action).args(rule.split(' '))).await.map(drop)
}
