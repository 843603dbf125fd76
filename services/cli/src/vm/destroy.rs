//! `mooring vm destroy`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use mooring_proto::v1::{VirtualMachine, virtual_machine::PowerState};

use super::target::{Purpose, Selector, path_of};
use crate::{
    gateway::Gateway,
    output::{Consent, Format, print_changes},
};

#[derive(clap::Args)]
pub struct Destroy {
    #[command(flatten)]
    selector: Selector,

    /// Cut the power first, if the VM is on.
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    consent: Consent,
}

impl Destroy {
    pub async fn run(self, gateway: &Gateway, format: Format) -> Result<ExitCode> {
        let target = self.selector.resolve(gateway, Purpose::Change).await?;
        let (vm, name) = (&target.vm, &target.vm.display_name);
        ensure!(
            self.force || vm.power_state() != PowerState::On,
            "{name} is powered on; stop it with `mooring vm power off`, or pass --force"
        );
        self.consent.obtain(&consequences(vm), &format!("Destroy {name}?"))?;
        let kept = target.destroy(gateway, self.force).await?.detached_disk_files;
        let kept = kept.iter().map(|file| format!("{file} kept"));
        let changes: Vec<_> =
            kept.chain([format!("{name} ({}) destroyed", vm.reference)]).collect();
        print_changes(format, &changes)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn consequences(vm: &VirtualMachine) -> Vec<String> {
    let mut lines = vec![format!("{} ({}) will be deleted for good.", path_of(vm), vm.bios_uuid)];
    lines.extend(vm.mark.iter().map(|mark| format!("It has the mark of {:?}.", mark.owner)));
    lines.extend(vm.disks.iter().map(|disk| {
        if disk.foreign {
            format!("  kept:    {}", disk.file)
        } else {
            format!("  deleted: {}", disk.file)
        }
    }));
    lines
}
