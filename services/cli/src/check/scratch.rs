//! A scratch VM's whole life, which tests what only a real vCenter can show.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use mooring_proto::v1::{
    absent::Evidence, lookup_virtual_machine_response::Answer,
    power_off_virtual_machine_request::Mode, *,
};
use mooring_syntax::LibraryItem;
use serde_json::{Map, json};
use tokio::time::{Instant, sleep};

use super::{
    assumptions::{Assumption, Shown},
    module::Module,
    report::{Report, Verdict},
};
use crate::{
    gateway::{Gateway, RETRY_PAUSE, answer, is_passing, reason_of},
    operation::complete,
    vm::{Target, VmView},
};

const METADATA: &str = "guestinfo.metadata";

pub async fn live_a_life(
    gateway: &Gateway,
    mut request: CloneVirtualMachineRequest,
    guest_timeout: Duration,
    report: &mut Report,
) -> Result<Shown> {
    let mut shown = Shown::default();
    let name = request.display_name.clone();
    eprintln!("If this is interrupted, remove the VM with: mooring vm destroy --force {name}");
    // Linked if it can be, which takes seconds and no space. An encrypted clone cannot be.
    if !is_encrypted(&request) {
        request.set_mode(clone_virtual_machine_request::Mode::Unspecified);
    }
    request.extra_config.insert(METADATA.to_owned(), metadata(&name, &[]));
    request.extra_config.insert(format!("{METADATA}.encoding"), "base64".to_owned());
    let identity =
        VmIdentity { instance_uuid: request.instance_uuid.clone(), ..Default::default() };

    let started = gateway.virtual_machines().clone_virtual_machine(request.clone()).await;
    let cloned = complete(gateway, &format!("Cloning {name}"), started).await;
    let describe =
        |made: &Operation| match made.clone_plan.as_ref().map(|plan| &*plan.snapshot_reference) {
            None | Some("") => format!("{name}, a full clone"),
            Some(snapshot) => format!("{name}, linked to {snapshot}"),
        };
    let was_cloned = cloned.is_ok();
    if let Ok(Operation { clone_plan: Some(plan), .. }) = &cloned {
        let tried = [
            (Assumption::CloneUuid, true),
            (Assumption::LinkedClone, !plan.snapshot_reference.is_empty()),
            (Assumption::LibraryClone, LibraryItem::parse(&request.template).is_some()),
        ];
        tried
            .into_iter()
            .filter(|(_, tried)| *tried)
            .for_each(|(assumption, _)| shown.note(assumption, true));
    }
    // Whatever goes wrong from here on, printing included, the VM must be destroyed.
    let printed = report.note("clone", cloned, describe);
    // A clone that failed, or that we lost sight of, can still leave a VM.
    let target = match await_vm(gateway, &identity).await {
        Ok(target) => target,
        Err(error) if was_cloned || reason_of(&error).is_some() => {
            return report
                .add(Verdict::Failed, "lookup", format!("{error:#}; {name} may remain"))
                .map(|()| shown);
        }
        Err(_) => return printed.map(|_| shown),
    };
    let mut module = None;
    let lived = match printed {
        Ok(Some(_)) => {
            module = Module::join(gateway, &target, &request, &mut shown).await;
            inspect(gateway, &target, &request, &mut shown).await;
            exercise(gateway, &target, &request, guest_timeout, report, &mut shown).await
        }
        other => other.map(drop),
    };
    let destroyed = target.destroy(gateway, true).await;
    let module_left = match module {
        Some(module) => module.remove(gateway, destroyed.is_ok(), &mut shown).await,
        None => Ok(()),
    };
    lived?;
    if let Err(error) = module_left {
        report.add(Verdict::Warning, "module", error)?;
    }
    if report.note("destroy", destroyed, |_| name)?.is_some() {
        let evidence = report.note("evidence", evidence(gateway, &target).await, String::clone)?;
        shown.note(Assumption::DestroyTask, evidence.is_some());
    }
    let connection = GetConnectionRequest { name: gateway.parent.clone() };
    shown.note_quirks(answer(gateway.connections().get_connection(connection).await)?);
    Ok(shown)
}

fn is_encrypted(request: &CloneVirtualMachineRequest) -> bool {
    request.encryption.as_ref().is_some_and(|it| !it.key_provider.is_empty())
}

/// What the clone should have before it starts.
async fn inspect(
    gateway: &Gateway,
    target: &Target,
    request: &CloneVirtualMachineRequest,
    shown: &mut Shown,
) {
    shown.note(Assumption::DiskUuid, target.vm.disks.iter().all(|disk| !disk.uuid.is_empty()));
    let (parent, identity) = target.address();
    let question = DiagnoseVirtualMachineRequest {
        parent,
        identity,
        with_storage_policy: true,
        ..Default::default()
    };
    let diagnosis = answer(gateway.virtual_machines().diagnose_virtual_machine(question).await);
    if let Ok(found) = &diagnosis
        && !request.storage_policy.is_empty()
    {
        shown.note(Assumption::ClonePolicy, found.storage_policy.trim() == request.storage_policy);
    }
    shown.note_attempt(Assumption::PolicyService, diagnosis.map(|_| true));
}

async fn await_vm(gateway: &Gateway, identity: &VmIdentity) -> Result<Target> {
    const TIMEOUT: Duration = Duration::from_secs(600);
    let started = Instant::now();
    loop {
        match Target::find(gateway, identity.clone()).await {
            Err(error) if is_passing(&error) && started.elapsed() < TIMEOUT => {
                sleep(RETRY_PAUSE).await
            }
            settled => return settled,
        }
    }
}

async fn exercise(
    gateway: &Gateway,
    target: &Target,
    request: &CloneVirtualMachineRequest,
    guest_timeout: Duration,
    report: &mut Report,
    shown: &mut Shown,
) -> Result<()> {
    let vm = &target.vm;
    let by_bios = async {
        let identity = VmIdentity { bios_uuid: vm.bios_uuid.clone(), ..Default::default() };
        let found = Target::find(gateway, identity).await?.vm;
        ensure!(found.reference == vm.reference, "its BIOS UUID leads to {}", found.reference);
        let mark = found.mark.context("vCenter does not report its mark")?;
        ensure!(mark.instance_uuid == request.instance_uuid, "it has the mark of its template");
        Ok(())
    };
    report.note("lookup", by_bios.await, |()| {
        format!("found by BIOS UUID {}, with its mark", vm.bios_uuid)
    })?;

    let rewrite = async {
        ensure!(
            vm.metadata_sha256 == mooring_proto::sha256_hex(&request.extra_config[METADATA]),
            "the clone lacks its {METADATA}"
        );
        let second = metadata(&vm.display_name, &vm.nics);
        target.set(gateway, METADATA, &second).await?;
        ensure!(
            target.refreshed(gateway).await?.vm.metadata_sha256
                == mooring_proto::sha256_hex(&second),
            "the new value does not show"
        );
        Ok(())
    };
    report.note("guestinfo", rewrite.await, |()| {
        "set by the clone, changed and read back".to_owned()
    })?;

    let encrypted = is_encrypted(request);
    let started = target
        .power_on_with(gateway, Some(Prerequisites { encrypted, ..Default::default() }))
        .await;
    let is_plain =
        started.as_ref().is_err_and(|error| reason_of(error) == Some(ErrorReason::NotEncrypted));
    if encrypted && (started.is_ok() || is_plain) {
        shown.note(Assumption::CloneEncryption, !is_plain);
    }
    if report.note("power on", started, |done| done.task_reference.clone())?.is_none() {
        return Ok(());
    }
    let guest = await_guest(gateway, target, guest_timeout).await?;
    let has_tools = guest.tools_running;
    if !guest.nics.is_empty() {
        shown.note(Assumption::NicConnects, guest.nics.iter().all(|nic| nic.connected));
    }
    let removal = async {
        target.set(gateway, METADATA, "").await?;
        Ok(target.refreshed(gateway).await?.vm.metadata_sha256.is_empty())
    };
    shown.note_attempt(Assumption::KeyRemoval, removal.await);
    match VmView::from(guest).first_routable_address() {
        Some(address) => report.add(Verdict::Ok, "guest", format!("Tools report {address}"))?,
        None if has_tools => report.add(
            Verdict::Warning,
            "guest",
            "Tools run, and report no address; is there DHCP?",
        )?,
        None => report.add(
            Verdict::Failed,
            "guest",
            "VMware Tools did not start within --guest-timeout",
        )?,
    }
    let (mode, how) = if has_tools {
        (Mode::Soft, "the guest shut down")
    } else {
        (Mode::Hard, "the power was cut")
    };
    let stopped = target.power_off(gateway, mode, Some(guest_timeout)).await;
    report.note("power off", stopped, |_| how.to_owned()).map(drop)
}

/// The VM once its guest has an address, or as it stands when time is up.
async fn await_guest(
    gateway: &Gateway,
    target: &Target,
    timeout: Duration,
) -> Result<VirtualMachine> {
    let started = Instant::now();
    loop {
        let vm = target.refreshed(gateway).await?.vm;
        let is_up = vm.tools_running && VmView::from(vm.clone()).first_routable_address().is_some();
        if is_up || started.elapsed() > timeout {
            return Ok(vm);
        }
        sleep(RETRY_PAUSE).await;
    }
}

async fn evidence(gateway: &Gateway, target: &Target) -> Result<String> {
    match gateway.look_up(target.identity()).await?.answer {
        Some(Answer::Absent(Absent { evidence: Some(Evidence::Destroyed(by)) })) => {
            Ok(format!("a lookup answers destroyed, by {}", by.task_reference))
        }
        Some(Answer::Absent(_)) => {
            bail!("a lookup answers missing: the destroy's task was not seen")
        }
        _ => bail!("a lookup does not answer absent"),
    }
}

/// Has cloud-init ask for DHCP on these adapters.
fn metadata(name: &str, nics: &[Nic]) -> String {
    let ethernets = nics.iter().enumerate().map(|(index, nic)| {
        (format!("id{index}"), json!({"match": {"macaddress": nic.mac_address}, "dhcp4": true}))
    });
    let network = json!({"version": 2, "ethernets": ethernets.collect::<Map<_, _>>()});
    STANDARD.encode(
        json!({"instance-id": name, "local-hostname": name, "network": network}).to_string(),
    )
}
