//! `mooring check`.

mod assumptions;
mod module;
mod report;
mod role;
mod scratch;

use std::{path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Result, anyhow};
use mooring_proto::v1::*;
use report::{Report, Verdict};

use crate::{
    gateway::{Gateway, GatewayFlags, answer, reason_of},
    output::{Format, word},
    vm::{Place, Template},
};

#[derive(clap::Args)]
pub struct Check {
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

    /// A storage policy for the scratch VM.
    #[arg(long, value_name = "NAME", requires = "scratch_vm")]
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
        let gateway = flags.connect().await?;
        let mut report = Report::new(format);
        let Caller { name, .. } = &gateway.caller;
        let role =
            word(gateway.caller.role().as_str_name(), "ROLE_").replace("unspecified", "none");
        report.add(Verdict::Ok, "gateway", format!("client {name}, role {role}"))?;
        if log_in(&gateway, &mut report).await? {
            let template = self.check_template(&gateway, &mut report).await?;
            let networks = self.place.networks(template.as_ref().and_then(|it| it.vm.as_ref()));
            self.check_places(&gateway, &networks, &mut report).await?;
            self.check_privileges(&gateway, networks, &mut report).await?;
            if let Some(template) = template.filter(|_| self.scratch_vm && !report.has_failure()) {
                self.try_scratch_vm(&gateway, &template, &mut report).await?;
            } else if self.scratch_vm {
                report.add(Verdict::Skipped, "scratch VM", "mend what failed first")?;
            }
        }
        report.finish()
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

    async fn check_template(
        &self,
        gateway: &Gateway,
        report: &mut Report,
    ) -> Result<Option<Template>> {
        let Some(name) = self.template.as_deref().map(str::trim).filter(|name| !name.is_empty())
        else {
            let verdict = if self.scratch_vm { Verdict::Failed } else { Verdict::Skipped };
            return report.add(verdict, "template", "pass --template").map(|()| None);
        };
        let template = self.place.template(gateway, name).await;
        report.note("template", template, |template| match &template.vm {
            Some(vm) => format!("{} ({})", vm.display_name, vm.reference),
            None => format!("{name}, an OVF item that its first clone will import"),
        })
    }

    /// The gateway stops at the first thing that is wrong, so each is asked about alone.
    async fn check_places(
        &self,
        gateway: &Gateway,
        networks: &[String],
        report: &mut Report,
    ) -> Result<()> {
        let Placement { datacenter, folder, resource_pool, datastore } = self.place.placement();
        let base = CheckPlacementRequest {
            parent: gateway.parent.clone(),
            datacenter: datacenter.clone(),
            ..Default::default()
        };
        let mut checks = vec![
            ("datacenter", datacenter, base.clone()),
            ("folder", folder.clone(), CheckPlacementRequest { folder, ..base.clone() }),
            (
                "resource pool",
                resource_pool.clone(),
                CheckPlacementRequest { resource_pool, ..base.clone() },
            ),
            ("datastore", datastore.clone(), CheckPlacementRequest { datastore, ..base.clone() }),
        ];
        checks.extend(networks.iter().map(|name| {
            (
                "network",
                name.clone(),
                CheckPlacementRequest { networks: vec![name.clone()], ..base.clone() },
            )
        }));
        for (what, value, request) in checks {
            if value.is_empty() && what != "datacenter" {
                report.add(Verdict::Skipped, what, "not given, so a clone takes the default")?;
                continue;
            }
            let checked = answer(gateway.placement().check_placement(request).await);
            let checked = checked
                .and_then(|found| found.problem.map_or(Ok(()), |problem| Err(problem.into())));
            let shown = if value.is_empty() { "the only one".to_owned() } else { value };
            if report.note(what, checked, |()| shown)?.is_none() && what == "datacenter" {
                break;
            }
        }
        Ok(())
    }

    async fn check_privileges(
        &self,
        gateway: &Gateway,
        networks: Vec<String>,
        report: &mut Report,
    ) -> Result<()> {
        let request = CheckPrivilegesRequest {
            parent: gateway.parent.clone(),
            template: self.template.as_deref().unwrap_or_default().trim().to_owned(),
            placement: Some(self.place.placement()),
            networks,
        };
        let found = match answer(gateway.placement().check_privileges(request).await) {
            Ok(found) => found,
            Err(error) => return report.add(Verdict::Failed, "privileges", error),
        };
        if found.missing.is_empty() {
            let names: Vec<_> = found.checked.iter().map(|object| &*object.name).collect();
            report.add(Verdict::Ok, "privileges", format!("on {}", names.join(", ")))?;
        }
        found.missing.into_iter().try_for_each(|missing| {
            let MissingPrivilege { privilege, object, needed_for, essential } = missing;
            let detail = format!(
                "{privilege} is missing on {}, for {needed_for}",
                object.unwrap_or_default().name
            );
            report.add(
                if essential { Verdict::Failed } else { Verdict::Warning },
                "privilege",
                detail,
            )
        })
    }
}

/// Returns whether the inventory can be read.
async fn log_in(gateway: &Gateway, report: &mut Report) -> Result<bool> {
    let parent = gateway.parent.clone();
    let request =
        ListVirtualMachinesRequest { parent: parent.clone(), page_size: 1, ..Default::default() };
    // A large inventory takes longer to load than one call waits.
    let mut retries = 0..30;
    let listed = loop {
        match answer(gateway.virtual_machines().list_virtual_machines(request.clone()).await) {
            Err(error)
                if reason_of(&error) == Some(ErrorReason::InventoryNotCurrent)
                    && retries.next().is_some() =>
            {
                tokio::time::sleep(crate::gateway::RETRY_PAUSE).await;
            }
            listed => break listed,
        }
    };
    let failure = listed.as_ref().err().map(reason_of);
    let stage = match failure {
        None | Some(Some(ErrorReason::LoginFailed | ErrorReason::VcenterUnsupported)) => "login",
        Some(Some(ErrorReason::CertificateUntrusted)) => "trust",
        Some(_) => "connection",
    };
    if stage == "login" {
        let connection = answer(
            gateway.connections().get_connection(GetConnectionRequest { name: parent }).await,
        )?;
        if connection.insecure {
            report.add(Verdict::Warning, "trust", "the certificate is not checked")?
        } else {
            report.add(
                Verdict::Ok,
                "trust",
                format!("{} has a trusted certificate", connection.address),
            )?
        }
        let describe =
            |_: &_| format!("{} on vCenter {}", connection.username, connection.vcenter_version);
        return Ok(report.note(stage, listed, describe)?.is_some());
    }
    report.add(Verdict::Failed, stage, listed.err().unwrap_or(anyhow!("no answer")))?;
    Ok(false)
}
