//! `mooring vm power`.

use std::{process::ExitCode, time::Duration};

use anyhow::{Result, ensure};
use mooring_proto::v1::{
    ErrorReason, power_off_virtual_machine_request::Mode as Off,
    reset_virtual_machine_request::Mode as Reset,
};

use super::{
    VmView,
    target::{Purpose, Selector},
};
use crate::{
    gateway::{Gateway, reason_of},
    output::Format,
};

#[derive(clap::Args)]
pub struct Power {
    /// What to do to the VM.
    #[arg(value_enum, ignore_case = true)]
    action: Action,

    #[command(flatten)]
    selector: Selector,

    /// Cut the power, or press the reset button, and do not ask the guest.
    #[arg(long)]
    hard: bool,

    /// How long the guest is given to shut down. [default: 5m]
    #[arg(long, value_name = "TIME", value_parser = mooring_syntax::parse_duration, conflicts_with = "hard")]
    timeout: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Action {
    On,
    Off,
    Reset,
}

impl Power {
    pub async fn run(self, gateway: &Gateway, format: Format) -> Result<ExitCode> {
        ensure!(
            self.timeout.is_none() || self.action == Action::Off,
            "--timeout is for `power off`"
        );
        ensure!(
            !self.hard || self.action != Action::On,
            "--hard is for `power off` and `power reset`"
        );
        let target = self.selector.resolve(gateway, Purpose::Change).await?;
        let outcome = match (self.action, self.hard) {
            (Action::On, _) => target.power_on(gateway).await,
            (Action::Off, false) => target.power_off(gateway, Off::Soft, self.timeout).await,
            (Action::Off, true) => target.power_off(gateway, Off::Hard, None).await,
            (Action::Reset, false) => target.reset(gateway, Reset::Soft).await,
            (Action::Reset, true) => target.reset(gateway, Reset::Hard).await,
        };
        outcome.map_err(|error| match reason_of(&error) {
            Some(ErrorReason::GuestUnavailable | ErrorReason::GuestShutdownTimeout) => {
                anyhow::anyhow!("{error}; pass --hard to go on without the guest's help")
            }
            _ => error,
        })?;
        VmView::from(target.refreshed(gateway).await?.vm).print(format)?;
        Ok(ExitCode::SUCCESS)
    }
}
