//! Changes to VMs. Each runs in a task of its own, detached from the request.
//!
//! A request is checked and becomes a [`VmChange`]; `table` admits it, one per VM;
//! `job` gives it the means to call vCenter and to wait; and `clone`, `power`,
//! `reconfigure` and `destroy` hold the steps.

mod clone;
mod clone_disks;
mod clone_plan;
mod clone_request;
mod clone_snapshot;
mod destroy;
mod extra_config;
mod job;
mod power;
mod prerequisites;
mod question;
mod reconfigure;
mod record;
mod start;
mod storage;
mod table;
mod tasks;

use std::time::Duration;

pub use clone_request::CloneRequest;
pub use destroy::Destroy;
pub use job::read_all;
use job::{Halt, Job};
use mooring_proto::v1::{Prerequisites, operation::Kind};
pub use power::Force;
pub use reconfigure::Reconfigure;
pub use record::Operation;
pub use start::{Request, check_changeable, find_present};
pub use storage::find_policy;
pub use table::Operations;

/// What is to be done to a VM that exists.
#[derive(Clone, PartialEq)]
pub enum VmChange {
    Reconfigure(Reconfigure),
    PowerOn(Prerequisites),
    PowerOff { force: Force, guest_timeout: Duration },
    Reset(Force),
    Destroy(Destroy),
}

impl VmChange {
    fn kind(&self) -> Kind {
        match self {
            Self::Reconfigure(_) => Kind::Reconfigure,
            Self::PowerOn(_) => Kind::PowerOn,
            Self::PowerOff { .. } => Kind::PowerOff,
            Self::Reset(_) => Kind::Reset,
            Self::Destroy(_) => Kind::Destroy,
        }
    }

    /// Every step first looks at how things stand, so an attempt can be made again.
    async fn attempt(&self, job: &Job) -> Result<(), Halt> {
        match self {
            Self::Reconfigure(change) => change.attempt(job).await,
            Self::PowerOn(wanted) => {
                prerequisites::meet(job, wanted).await?;
                power::on(job).await
            }
            Self::PowerOff { force, guest_timeout } => {
                power::off(job, *force, *guest_timeout).await
            }
            Self::Reset(force) => power::reset(job, *force).await,
            Self::Destroy(destroy) => destroy.attempt(job).await,
        }
    }
}
