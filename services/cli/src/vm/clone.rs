//! `mooring vm clone`.

use std::{collections::BTreeMap, fs, process::ExitCode, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use mooring_api::v1beta2::{CloneSpec, NetworkDevice, NetworkSpec};
use mooring_proto::v1::{clone_virtual_machine_request::Mode, *};
use mooring_syntax::{LibraryItem, strip_bom};
use uuid::Uuid;

use super::{Target, VmView};
use crate::{
    gateway::{Gateway, reason_of},
    operation::complete,
    output::{Format, printable},
};

/// A clone that is still queued is dropped this long after Ctrl-C.
const QUEUE_LEASE: Duration = Duration::from_secs(15);

/// Each takes a name, a path or a reference.
#[derive(clap::Args)]
pub struct Place {
    /// The datacenter, if there are several.
    #[arg(long, env = "GOVC_DATACENTER", value_name = "NAME", value_parser = locator)]
    pub datacenter: Option<String>,

    /// The VM's folder. Without it: the datacenter's own.
    #[arg(long, env = "GOVC_FOLDER", value_name = "NAME", value_parser = locator)]
    pub folder: Option<String>,

    /// The resource pool, if there are several.
    #[arg(long, env = "GOVC_RESOURCE_POOL", value_name = "NAME", value_parser = locator)]
    pub pool: Option<String>,

    /// The datastore or datastore cluster, if there are several.
    #[arg(long, env = "GOVC_DATASTORE", value_name = "NAME", value_parser = locator)]
    pub datastore: Option<String>,

    /// A network; repeat it for more adapters. Without it: the template's networks.
    #[arg(long = "network", env = "GOVC_NETWORK", value_name = "NAME", value_parser = locator)]
    networks: Vec<String>,
}

/// A variable that was read from a file often ends in a line break.
fn locator(text: &str) -> Result<String, std::convert::Infallible> {
    Ok(text.trim_end_matches(['\r', '\n']).to_owned())
}

pub struct Template {
    locator: String,
    /// Unset for an OVF item that has not been imported.
    pub vm: Option<VirtualMachine>,
}

impl Place {
    pub fn of(spec: &CloneSpec) -> Self {
        Self {
            datacenter: spec.datacenter.clone(),
            folder: spec.folder.clone(),
            pool: spec.resource_pool.clone(),
            datastore: spec.datastore.clone(),
            networks: spec
                .network
                .devices
                .iter()
                .map(|device| device.network_name.clone())
                .collect(),
        }
    }

    /// A spec that names these places and nothing else.
    pub fn spec(&self) -> CloneSpec {
        let given = |field: &Option<String>| field.clone().filter(|it| !it.is_empty());
        let devices = self
            .networks(None)
            .into_iter()
            .map(|network_name| NetworkDevice { network_name, ..Default::default() });
        CloneSpec {
            datacenter: given(&self.datacenter),
            folder: given(&self.folder),
            resource_pool: given(&self.pool),
            datastore: given(&self.datastore),
            network: NetworkSpec { devices: devices.collect(), ..Default::default() },
            ..Default::default()
        }
    }

    pub fn placement(&self) -> Placement {
        let given = |field: &Option<String>| field.clone().unwrap_or_default();
        Placement {
            datacenter: given(&self.datacenter),
            folder: given(&self.folder),
            resource_pool: given(&self.pool),
            datastore: given(&self.datastore),
        }
    }

    pub async fn template(&self, gateway: &Gateway, name: &str) -> Result<Template> {
        let request = ResolveTemplateRequest {
            parent: gateway.parent.clone(),
            datacenter: self.placement().datacenter,
            template: name.to_owned(),
        };
        let vm = match crate::gateway::answer(
            gateway.virtual_machines().resolve_template(request).await,
        ) {
            Err(error) if reason_of(&error) == Some(ErrorReason::NotImported) => None,
            found => Some(found?),
        };
        let locator = match &vm {
            Some(vm) if LibraryItem::parse(name).is_none() => {
                format!("VirtualMachine:{}", vm.reference)
            }
            _ => name.to_owned(),
        };
        ensure!(
            vm.is_some() || !self.networks(None).is_empty(),
            "{name} has not been imported yet, so its networks are not known; pass --network"
        );
        Ok(Template { locator, vm })
    }

    pub fn networks(&self, template: Option<&VirtualMachine>) -> Vec<String> {
        let given: Vec<_> = self.networks.iter().filter(|name| !name.is_empty()).cloned().collect();
        let inherited = template.iter().flat_map(|vm| &vm.nics).map(|nic| {
            if nic.network_reference.is_empty() {
                &nic.network_name
            } else {
                &nic.network_reference
            }
        });
        if given.is_empty() { inherited.cloned().collect() } else { given }
    }

    /// A full clone with the template's size.
    pub fn request(
        &self,
        gateway: &Gateway,
        template: &Template,
        name: &str,
    ) -> CloneVirtualMachineRequest {
        let nic = |network| NicSpec { network, ..NicSpec::default() };
        CloneVirtualMachineRequest {
            parent: gateway.parent.clone(),
            instance_uuid: Uuid::new_v4().to_string(),
            display_name: name.to_owned(),
            owner: own_owner(gateway),
            template: template.locator.clone(),
            placement: Some(self.placement()),
            mode: Mode::Full.into(),
            nics: self.networks(template.vm.as_ref()).into_iter().map(nic).collect(),
            queue_lease: QUEUE_LEASE.try_into().ok(),
            ..Default::default()
        }
    }
}

fn own_owner(gateway: &Gateway) -> String {
    gateway.caller.owners.first().map_or("mooring-cli", |owner| owner).to_owned()
}

#[derive(clap::Args)]
pub struct Clone {
    /// The new VM's name.
    name: String,

    /// The template's name, path or instance UUID, or library://LIBRARY/ITEM.
    #[arg(long, value_name = "NAME", value_parser = locator)]
    template: String,

    #[command(flatten)]
    place: Place,

    /// Link to the template's snapshot, and do not copy its disks.
    #[arg(long)]
    linked: bool,

    /// The number of CPUs. Without it: the template's.
    #[arg(long, value_name = "N")]
    cpus: Option<u16>,

    /// The memory, in MiB. Without it: the template's.
    #[arg(long, value_name = "MIB")]
    memory_mib: Option<u32>,

    /// Grow the first disk to this size.
    #[arg(long, value_name = "GIB", conflicts_with = "linked")]
    disk_gib: Option<u16>,

    /// An entry of extraConfig; repeat it for more. KEY=@FILE takes the value from a file, which
    /// keeps a secret out of the list of processes.
    #[arg(long = "set", value_name = "KEY=VALUE")]
    entries: Vec<String>,

    /// The owner in the VM's mark. Without it: this client's first, or "mooring-cli".
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,

    /// With the same one, a repeated command makes no second VM. Without it: a new one.
    #[arg(long, value_name = "UUID")]
    instance_uuid: Option<Uuid>,

    /// Start the VM once it is made.
    #[arg(long)]
    power_on: bool,
}

impl Clone {
    pub async fn run(self, gateway: &Gateway, format: Format) -> Result<ExitCode> {
        let template = self.place.template(gateway, &self.template).await?;
        let usual = self.place.request(gateway, &template, &self.name);
        let instance_uuid =
            self.instance_uuid.map_or(usual.instance_uuid.clone(), |id| id.to_string());
        let request = CloneVirtualMachineRequest {
            instance_uuid: instance_uuid.clone(),
            owner: self.owner.unwrap_or(usual.owner.clone()),
            mode: if self.linked { Mode::Linked } else { Mode::Full }.into(),
            cpus: self.cpus.unwrap_or(0).into(),
            memory_mib: self.memory_mib.unwrap_or(0).into(),
            disk_sizes_gib: self.disk_gib.into_iter().map(i32::from).collect(),
            extra_config: extra_config(&self.entries)?,
            ..usual
        };
        let started = gateway.virtual_machines().clone_virtual_machine(request).await;
        let made = complete(gateway, &format!("Cloning {}", self.name), started).await;
        let made = made.map_err(|error| match reason_of(&error) {
            Some(
                ErrorReason::GatewayUnavailable
                | ErrorReason::OperationNotFound
                | ErrorReason::OutcomeUnknown
                | ErrorReason::LimitExceeded,
            ) => {
                anyhow!("{error:#}; to make no second VM, add --instance-uuid {instance_uuid}")
            }
            _ => error,
        })?;
        for warning in made.clone_plan.iter().flat_map(|plan| &plan.warnings) {
            eprintln!("warning: {}", printable(warning));
        }
        let mut target = Target::find(gateway, made.vm.unwrap_or_default()).await?;
        if self.power_on {
            target.power_on(gateway).await.context("the VM was made, and did not start")?;
            target = target.refreshed(gateway).await?;
        }
        VmView::from(target.vm).print(format)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Errors name keys only, since values may be secret.
fn extra_config(entries: &[String]) -> Result<BTreeMap<String, String>> {
    let mut all = BTreeMap::new();
    for entry in entries {
        let (key, value) = entry.split_once('=').context("--set takes KEY=VALUE or KEY=@FILE")?;
        let value = match value.strip_prefix('@') {
            Some(file) => {
                let text = fs::read_to_string(file);
                let text = text.with_context(|| format!("--set {key}: cannot read the file"))?;
                ensure!(!strip_bom(&text).trim().is_empty(), "--set {key}: the file is empty");
                strip_bom(&text).to_owned()
            }
            None => value.to_owned(),
        };
        ensure!(all.insert(key.to_owned(), value).is_none(), "--set {key} is given twice");
    }
    Ok(all)
}
