//! The ways in which vCenter can be made to misbehave.

use std::time::Duration;

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

pub type FaultId = u32;

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    /// The call is served late
    Delay,
    /// The call is never served, and its connection closes when the fault is cleared
    Hang,
    /// The call gets HTTP 503
    Unavailable,
    /// The call is redirected to another path
    Redirect,
    /// The call's connection is reset
    Reset,
    /// The call's connection closes before vCenter hears of it
    DropRequest,
    /// The call is carried out, and then its connection closes
    LoseReply,
    /// The call is carried out, but answered only when the fault is cleared
    HoldReply,
    /// The call gets the named fault
    SoapFault,
    /// The call starts a task, which does nothing and fails with the named fault
    TaskFault,
    /// A clone's task runs for a time before the VM appears
    SlowClone,
    /// An administrator's task runs for a time before it takes effect
    SlowTask,
    /// A VM runs on, but cannot be seen
    Hide,
    /// vCenter claims to be another one
    InstanceUuid,
    /// Open connections are closed and new ones refused
    Refuse,
    /// As refuse, and every session ends
    Restart,
    /// A wait for updates is answered at once, with none
    NoNews,
    /// A wait for updates gets 200 more VMs, and the promise of another page
    EndlessPages,
    /// The call gets 60 MiB of a reply that never ends
    StallReply,
    /// The call's path is not served, as if a new vCenter had dropped it
    PathGone,
    /// Replies leave out single keys of extraConfig, so that a new VM seems to have no mark
    NoKeys,
    /// A power-on halts until its question is answered
    Question,
}

/// Where a VM can be hidden.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    /// The search index
    Searches,
    /// Property reads, and calls that name its reference
    Reads,
    /// Property collector updates
    Updates,
}

/// A rule for the proxy. It lasts until cleared.
#[derive(Clone, Debug, Serialize, Deserialize, Args)]
pub struct Fault {
    kind: FaultKind,
    /// The calls concerned, as a glob such as '*_Task' [default: all]
    #[arg(long)]
    method: Option<String>,
    /// The first matching call to suffer, counting from 1
    #[arg(long)]
    nth: Option<u32>,
    /// How many calls suffer [default: all]
    #[arg(long)]
    count: Option<u32>,
    /// How long a delay, slow clone, refusal or restart lasts [default: until cleared]
    #[arg(long)]
    millis: Option<u64>,
    /// The vSphere fault type, such as NoDiskSpace
    #[arg(long)]
    name: Option<String>,
    /// The text of the fault. In a SOAP fault's, {request} stands for the request
    #[arg(long)]
    message: Option<String>,
    /// The privilege that a NoPermission names
    #[arg(long)]
    privilege: Option<String>,
    /// The name of the VM to hide
    #[arg(long)]
    vm: Option<String>,
    /// Where to hide it [default: everywhere]
    #[arg(long, value_delimiter = ',')]
    from: Vec<Place>,
    /// The instance UUID to claim
    #[arg(long)]
    uuid: Option<String>,
}

impl Fault {
    pub fn new(kind: FaultKind) -> Self {
        Self {
            kind,
            method: None,
            nth: None,
            count: None,
            millis: None,
            name: None,
            message: None,
            privilege: None,
            vm: None,
            from: Vec::new(),
            uuid: None,
        }
    }

    /// Calls fail with a vSphere fault, such as `NoDiskSpace`.
    pub fn soap(name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..Self::new(FaultKind::SoapFault) }
    }

    /// Tasks fail with a vSphere fault.
    pub fn task(name: &str) -> Self {
        Self { kind: FaultKind::TaskFault, ..Self::soap(name) }
    }

    pub fn no_permission(privilege: &str) -> Self {
        Self { privilege: Some(privilege.to_owned()), ..Self::soap("NoPermission") }
    }

    /// Hides a VM from these places, or with none from all.
    pub fn hide(vm: &str, from: &[Place]) -> Self {
        Self { vm: Some(vm.to_owned()), from: from.to_vec(), ..Self::new(FaultKind::Hide) }
    }

    pub fn instance_uuid(uuid: &str) -> Self {
        Self { uuid: Some(uuid.to_owned()), ..Self::new(FaultKind::InstanceUuid) }
    }

    pub fn saying(self, message: &str) -> Self {
        Self { message: Some(message.to_owned()), ..self }
    }

    /// Only for the methods that match a glob.
    pub fn on(self, method: &str) -> Self {
        Self { method: Some(method.to_owned()), ..self }
    }

    /// Only from the nth matching call on, counting from 1.
    pub fn from_nth(self, nth: u32) -> Self {
        Self { nth: Some(nth), ..self }
    }

    pub fn times(self, count: u32) -> Self {
        Self { count: Some(count), ..self }
    }

    pub fn lasting(self, time: Duration) -> Self {
        Self { millis: time.as_millis().try_into().ok(), ..self }
    }
}

#[derive(Deserialize)]
pub(super) struct InForce {
    pub id: FaultId,
    pub hits: u32,
}
