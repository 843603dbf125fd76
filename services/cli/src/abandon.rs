//! `mooring abandon`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use mooring_api::stored::annotations::ABANDON_VM;

use crate::{
    kubernetes::{Annotated, Family, Fleet, Guard, KubeFlags, Management, Object, title},
    output::{Consent, Format, print_changes},
};

#[derive(clap::Args)]
pub struct Abandon {
    /// The name of a Machine, a VSphereMachine or a VSphereVM.
    name: String,

    #[command(flatten)]
    consent: Consent,

    #[command(flatten)]
    kube: KubeFlags,
}

impl Abandon {
    pub async fn run(self, format: Format) -> Result<ExitCode> {
        let management = self.kube.connect().await?;
        let (namespace, name) = (&management.namespace, self.name.trim());
        let fleet = Fleet::read(&management, Some(namespace)).await?;
        let families = fleet.families();
        let family = Family::named(&families, name).with_context(|| {
            format!("namespace {namespace} has no Machine, VSphereMachine or VSphereVM {name:?}")
        })?;
        self.consent
            .obtain(&consequences(family), &format!("Abandon the VM of {}?", family.name()))?;

        // From the top down: once the VSphereVM is let go, the others follow it at once.
        let mut changes = Vec::new();
        changes.extend(mark(&management, family.machine).await?);
        changes.extend(mark(&management, family.vsphere_machine).await?);
        for vm in &family.vms {
            changes.extend(mark(&management, Some(*vm)).await?);
        }
        print_changes(format, &changes)?;
        Ok(ExitCode::SUCCESS)
    }
}

async fn mark(management: &Management, object: Option<&impl Object>) -> Result<Option<String>> {
    let Some(object) = object else { return Ok(None) };
    Ok(Some(
        match management.annotate(object, &[(ABANDON_VM, "true")], Guard::SameObject).await? {
            Annotated::Done => format!("{} annotated", title(object)),
            _ => format!("{} is gone already", title(object)),
        },
    ))
}

fn consequences(family: &Family) -> Vec<String> {
    let uuid = family.bios_uuid().map(|uuid| format!(" (BIOS UUID {uuid})")).unwrap_or_default();
    let mut lines = vec![
        format!("The deletion of {} will finish without destroying its VM{uuid}.", family.name()),
        "If that VM exists, it keeps running, with its disks, volumes and addresses, and nothing manages it.".into(),
        "Its addresses may be given to another machine. `mooring left` lists it.".into(),
    ];
    if !family.is_deleting() {
        lines.push(
            "It is not being deleted, and this does not delete it: it takes effect when it is."
                .into(),
        );
    }
    lines
}
