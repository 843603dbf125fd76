//! `mooring adopt`.

use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    stored::{
        keeper::{self, Home, Keeper, Stance},
        vm_record::{self, VmRecord},
    },
    v1beta2::VSphereVM,
};
use mooring_proto::v1::{
    LookupVirtualMachineRequest, VirtualMachine, VmIdentity,
    lookup_virtual_machine_response::Answer,
};

use crate::{
    gateway::{Gateway, GatewayFlags, answer},
    kubernetes::{Family, Fleet, KubeFlags, plain_name},
    output::{Consent, Format, print_changes},
    vm::Target,
};

#[derive(clap::Args)]
pub struct Adopt {
    /// The name of a Machine, a VSphereMachine or a VSphereVM.
    name: String,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    kube: KubeFlags,
}

impl Adopt {
    pub async fn run(self, flags: &GatewayFlags, format: Format) -> Result<ExitCode> {
        let (management, gateway) = tokio::try_join!(self.kube.connect(), flags.connect())?;
        let (namespace, name) = (&management.namespace, plain_name(&self.name));
        let fleet = Fleet::read(&management, Some(namespace)).await?;
        let groups = fleet.groups();
        let found =
            groups.iter().find_map(|group| Some((group, Family::named(&group.families, name)?)));
        let (group, family) = found.with_context(|| {
            format!("namespace {namespace} has no Machine, VSphereMachine or VSphereVM {name:?}")
        })?;
        let object = family.vm().with_context(|| {
            format!("{name} has no VSphereVM yet; unpause its cluster, and one is made")
        })?;
        let known = gateway.list_connections().await?;
        let connection = match gateway.parent.as_str() {
            "" if group.is_away(family) => {
                group.connection_in_zone(&management, &gateway, &known, family).await?
            }
            "" => group.connection(&management, &gateway, &known).await?,
            chosen => chosen.to_owned(),
        };
        let target = find(&gateway, connection, object).await?;
        let home = Home { cluster: management.uid().await?, namespace: namespace.clone() };
        let question = format!("Hand {} over to {}?", target.vm.display_name, family.name());
        self.consent.obtain(&consequences(&target.vm, family, &management.address), &question)?;

        management.note_command(group, "adopt", &family.name()).await;
        let keeper = Keeper { by: home.signs(Timestamp::now()), stance: Stance::Adopts };
        let mut labels = keeper.labels(object, target.vm.labels.clone());
        labels.insert(keeper::MACHINE.to_owned(), family.name());
        target.label(&gateway, labels).await?;
        print_changes(
            format,
            &[format!(
                "{} ({}) is now kept by {home}",
                target.vm.display_name, target.vm.reference
            )],
        )?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The VM that the object's own UUIDs lead to, so no other can be handed to it by mistake.
async fn find(gateway: &Gateway, parent: String, object: &VSphereVM) -> Result<Target> {
    let record = VmRecord::of(object).context("the VSphereVM's record cannot be read")?;
    let text = |uuid: Option<uuid::Uuid>| uuid.map(|uuid| uuid.to_string()).unwrap_or_default();
    let identity = VmIdentity {
        bios_uuid: text(vm_record::bios_uuid(object)),
        instance_uuid: text(record.instance_uuid),
        vcenter_instance_uuid: record.vcenter.unwrap_or_default(),
        ..Default::default()
    };
    ensure!(
        !identity.bios_uuid.is_empty() || !identity.instance_uuid.is_empty(),
        "the VSphereVM {} names no VM yet",
        object.name_any()
    );
    let request =
        LookupVirtualMachineRequest { parent, identity: Some(identity), ..Default::default() };
    let response = answer(gateway.virtual_machines().lookup_virtual_machine(request).await)?;
    match response.answer {
        Some(Answer::Present(present)) => {
            Ok(Target::new(present.vm.unwrap_or_default(), response.vcenter_instance_uuid))
        }
        Some(Answer::Unknown(unknown)) => {
            Err(anyhow::Error::from(unknown.cause.unwrap_or_default())
                .context("its VM cannot be looked up"))
        }
        Some(Answer::Ambiguous(_)) => bail!("several VMs have its UUID; see `mooring vm find`"),
        _ => bail!("its VM is not in vCenter"),
    }
}

fn consequences(vm: &VirtualMachine, family: &Family, address: &str) -> Vec<String> {
    let keeper = match Keeper::among(&vm.labels) {
        Some(Ok(keeper)) => format!("Its keeper is {}.", keeper.by.home),
        Some(Err(_)) => "Its keeper label cannot be read.".to_owned(),
        None => "It has no keeper.".to_owned(),
    };
    let when = if family.is_deleting() {
        "That object is being deleted, so THE VM IS DESTROYED AT ONCE"
    } else {
        "Deleting that object will then destroy the VM"
    };
    vec![
        format!("The VM is {} ({}). {keeper}", vm.display_name, vm.bios_uuid),
        format!("It will belong to {} at {address}. {when}.", family.name()),
        "Any other object for this VM, in any management cluster, can no longer change it.".into(),
    ]
}
