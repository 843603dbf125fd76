//! The flags that decisions depend on.

use std::time::Duration;

use clap::{ArgAction, Parser, ValueEnum, builder::BoolishValueParser};
use mooring_api::stored::policy::DEFAULT_BRAKE_PERCENT;
use mooring_syntax::parse_duration;

use super::{
    feature_gates::FeatureGates,
    scope::{Scope, label_value},
};

#[derive(Debug, Clone, Parser)]
#[command(next_help_heading = "Lost machines and repair", about = None, long_about = None)]
pub struct Settings {
    /// The name written into the mark of each VM. Give each installation that shares a vCenter
    /// its own, so that none reports another's VMs as orphans.
    #[arg(long, value_name = "NAME", default_value = mooring_api::defaults::OWNER_NAME, value_parser = owner_name)]
    pub owner_name: String,

    /// Whether to remove bootstrap data, which holds keys and tokens, from the guestinfo of a VM
    /// that Mooring cloned, once its Node has joined.
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, default_value_t = true)]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    pub wipe_bootstrap_data: bool,

    /// How long a VM that nobody saw destroyed must stay missing before it counts as gone.
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = parse_duration)]
    pub missing_vm_grace: Duration,

    /// How long a Node's Lease must be seen not to change before it counts as stale. Keep it
    /// above twice the kubelets' renewal interval.
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = parse_duration)]
    pub node_lease_timeout: Duration,

    /// How long after its Node's last sign of life a machine whose VM is missing is replaced. A
    /// worker that has lost its VSphereMachine before it had a VM is replaced at this age.
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = parse_duration)]
    pub replace_after_stale_lease: Duration,

    /// How long a machine whose VM is missing is kept while its Node's Lease cannot be read.
    #[arg(long, value_name = "TIME", default_value = "15m", value_parser = parse_duration)]
    pub replace_after_unreadable_lease: Duration,

    /// How long a host must be unreachable, and a Node on it silent, before that machine is replaced
    /// and its VM is recorded for later destruction. vSphere HA has this long to restart the VM elsewhere.
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = parse_duration)]
    pub dead_host_timeout: Duration,

    /// How old a VM's snapshot must be to be reported as drift.
    #[arg(long, value_name = "TIME", default_value = "72h", value_parser = parse_duration)]
    pub snapshot_age: Duration,

    /// How long a control plane VM must be off the network, with the workload API unreachable,
    /// before it is restarted.
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = parse_duration)]
    pub restart_guest_after: Duration,

    /// How long after a boot a VM is not restarted, nor replaced for having no address.
    #[arg(long, value_name = "TIME", default_value = "15m", value_parser = parse_duration)]
    pub guest_boot_grace: Duration,

    /// How long a MachineHealthCheck has to replace a Machine whose VM is gone. After that, Mooring
    /// deletes the Machine itself.
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = parse_duration)]
    pub health_check_timeout: Duration,

    /// How long a restored or moved object must have been its VM's keeper before it may destroy or
    /// restart it. Give the same time to all installations that share a vCenter.
    #[arg(long, value_name = "TIME", default_value = "1m", value_parser = parse_duration)]
    pub keeper_probation: Duration,

    /// Repair stops when more than this share, and more than one, of a cluster's or a vCenter's
    /// machines fail together. 100 turns the brake off.
    #[arg(long, value_name = "PERCENT", default_value_t = DEFAULT_BRAKE_PERCENT)]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=100))]
    pub brake_percent: u8,

    /// How long a repaired machine still counts towards the brake.
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = parse_duration)]
    pub brake_window: Duration,

    /// Repairs to report but not make, separated by commas.
    #[arg(long, value_name = "REPAIRS", value_delimiter = ',', ignore_case = true)]
    pub disable_repairs: Vec<RepairKind>,

    /// Trust only what a cluster names, and the system's roots. The annotation
    /// certificate-check=skip and the pins of first certificates then have no effect.
    #[arg(long, help_heading = "vCenter")]
    pub require_certificate_check: bool,

    /// NodeAntiAffinity=true keeps the VMs of each control plane and MachineDeployment on
    /// different hosts, through cluster modules.
    #[arg(long, value_name = "GATES", default_value = "", hide_default_value = true)]
    #[arg(value_parser = FeatureGates::parse, help_heading = "vCenter")]
    pub feature_gates: FeatureGates,

    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum RepairKind {
    /// Every repair below.
    All,
    /// Replacing a Machine whose VM is gone.
    ReplaceMachine,
    /// Letting a deleting Machine skip its drain.
    ReleaseDeletion,
    /// Restarting a control plane VM that is off the network.
    RestartGuest,
    /// Deleting a Node whose VM and Machine are gone.
    DeleteNode,
    /// Acting on a health check's VSphereRemediation.
    Remediate,
    /// Replacing a machine whose host is dead.
    WriteOff,
    /// Replacing a machine that keeps its host out of maintenance.
    Evacuate,
    /// Replacing a worker whose VM no longer matches its spec.
    ReplaceDrifted,
}

impl RepairKind {
    /// As written in `--disable-repairs` and in metrics.
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}

impl Settings {
    pub fn allows(&self, repair: RepairKind) -> bool {
        !self.disable_repairs.iter().any(|&off| off == repair || off == RepairKind::All)
    }

    /// A clone that nobody renews leaves the gateway's queue before its VM can count as missing.
    pub fn clone_queue_lease(&self) -> Duration {
        self.missing_vm_grace * 2 / 3
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::parse_from(["defaults"])
    }
}

fn owner_name(text: &str) -> Result<String, String> {
    Some(label_value(text)?).filter(|name| !name.is_empty()).ok_or("it must not be empty".into())
}
