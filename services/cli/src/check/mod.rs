//! `mooring check`.

mod assumptions;
mod capacity;
mod image;
mod login;
mod manifest;
mod module;
mod pool;
mod preflight;
mod report;
mod role;
mod scratch;
mod variables;

use std::{path::PathBuf, process::ExitCode, time::Duration};

use anyhow::Result;
use mooring_api::v1beta2::CloneSpec;
use mooring_proto::v1::*;
use report::{Report, Verdict};

use self::{manifest::Manifest, pool::Checked, variables::preferring};
use crate::{
    gateway::{Gateway, GatewayFlags},
    output::{Format, word},
    vm::{Place, Template},
};

#[derive(clap::Args)]
#[command(
    mut_arg("datacenter", preferring("VSPHERE_DATACENTER")),
    mut_arg("folder", preferring("VSPHERE_FOLDER")),
    mut_arg("pool", preferring("VSPHERE_RESOURCE_POOL")),
    mut_arg("datastore", preferring("VSPHERE_DATASTORE")),
    mut_arg("networks", preferring("VSPHERE_NETWORK"))
)]
pub struct Check {
    /// A manifest to check, as `clusterctl generate` prints it, or - for standard input. It may be
    /// repeated. Without it, the flags below and the templates' VSPHERE_* variables are checked.
    #[arg(short, long = "filename", value_name = "FILE", conflicts_with_all = ["scratch_vm", "print_role"])]
    files: Vec<PathBuf>,

    /// The template's name, path or instance UUID, or library://LIBRARY/ITEM.
    #[arg(long, env = "VSPHERE_TEMPLATE", value_name = "NAME")]
    template: Option<String>,

    #[command(flatten)]
    place: Place,

    /// Also clone a VM, start it, stop it and destroy it, testing at each step what Mooring
    /// assumes of vCenter. Without this, nothing is changed.
    #[arg(long, requires = "template")]
    scratch_vm: bool,

    /// How long the scratch VM's guest is given to start, and to shut down.
    #[arg(long, value_name = "TIME", default_value = "3m", value_parser = mooring_syntax::parse_duration)]
    guest_timeout: Duration,

    /// A storage policy.
    #[arg(long, env = "VSPHERE_STORAGE_POLICY", value_name = "NAME")]
    storage_policy: Option<String>,

    /// A key provider with which to encrypt the scratch VM.
    #[arg(long, value_name = "ID", requires = "scratch_vm")]
    key_provider: Option<String>,

    /// Where to write what the scratch VM showed. The file holds no names, addresses or secrets, so
    /// it can be sent to Mooring's maintainers.
    #[arg(long, value_name = "FILE", default_value = "mooring-check.json")]
    report: PathBuf,

    /// Only print the govc command that creates a role with every privilege that Mooring can use.
    #[arg(long, conflicts_with = "scratch_vm")]
    print_role: bool,
}

impl Check {
    pub async fn run(self, flags: &GatewayFlags, format: Format) -> Result<ExitCode> {
        if self.print_role {
            return role::print(format).map(|()| ExitCode::SUCCESS);
        }
        let manifest = Manifest::read(&self.files)?;
        let gateway = flags.connect().await?;
        let mut report = Report::new(format);
        let Caller { name, .. } = &gateway.caller;
        let role =
            word(gateway.caller.role().as_str_name(), "ROLE_").replace("unspecified", "none");
        report.add(Verdict::Ok, "gateway", format!("client {name}, role {role}"))?;
        if self.files.is_empty() {
            self.check_variables(&gateway, &mut report).await?;
        } else {
            preflight::run(&gateway, &manifest, &mut report).await?;
        }
        report.finish()
    }

    async fn check_variables(&self, gateway: &Gateway, report: &mut Report) -> Result<()> {
        let given = |flag: &Option<String>| {
            flag.as_deref().map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned)
        };
        let pool = variables::pool(CloneSpec {
            template: given(&self.template).unwrap_or_default(),
            storage_policy_name: given(&self.storage_policy),
            ..self.place.spec()
        })?;
        let way = login::find_way(
            gateway,
            variables::server().as_deref(),
            variables::registration(),
            report,
        )
        .await?;
        let Some(gateway) = way else { return Ok(()) };
        let Checked { template, demand } = pool.check(&gateway, report).await?;
        capacity::check(&gateway, &[demand], report).await?;
        match template.filter(|_| !report.has_failure()) {
            _ if !self.scratch_vm => Ok(()),
            Some(template) => self.try_scratch_vm(&gateway, &template, report).await,
            None if report.has_failure() => {
                report.add(Verdict::Skipped, "scratch VM", "correct the failures above first")
            }
            None => report.add(Verdict::Failed, "scratch VM", "pass --template"),
        }
    }

    async fn try_scratch_vm(
        &self,
        gateway: &Gateway,
        template: &Template,
        report: &mut Report,
    ) -> Result<()> {
        let name = format!("mooring-check-{:.8}", uuid::Uuid::new_v4().to_string());
        let text = |flag: &Option<String>| flag.as_deref().unwrap_or_default().trim().to_owned();
        let request = CloneVirtualMachineRequest {
            storage_policy: text(&self.storage_policy),
            encryption: Some(Encryption {
                key_provider: text(&self.key_provider),
                ..Default::default()
            }),
            ..self.place.request(gateway, template, &name)
        };
        let shown = scratch::live_a_life(gateway, request, self.guest_timeout, report).await?;
        shown.add_to(report)?;
        let path = self.report.display();
        match shown.write(&self.report, report) {
            Ok(()) => report.add(Verdict::Ok, "report", format!("written to {path}")),
            Err(error) => report.add(
                Verdict::Warning,
                "report",
                format!("{path} cannot be written: {error}. Pass --report"),
            ),
        }
    }
}
