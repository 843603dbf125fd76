//! The decoders, on replies that were recorded from real vCenters.
//!
//! `MOORING_VCENTER_REPLIES` names their folder. Without it, each test is reported as ignored.

use std::{env, fs, path::PathBuf, process::ExitCode};

use libtest_mimic::{Arguments, Trial};
use mooring_proto::v1::virtual_machine::ConnectionState;
use mooring_vsphere::{
    Change, ChangeOp, Element, Error, NicBacking, ObjectRef, ObjectUpdate, PolicyService,
    ServiceContent, StoragePolicy, UpdateKind, UpdateSet, decode_reply,
};
use vcenter_gateway::inventory::{
    Vm,
    properties::{DEVICES, Wanted},
};

type Check = fn(&[u8]);

const CHECKS: [(&str, Check); 14] = [
    ("5.5-miq-wait-for-updates-truncated", a_truncated_page),
    ("6.0-pyvmomi-invalid-login", a_wrong_password),
    ("6.5-pyvmomi-pbm-check-compatibility", datastores_that_fail_a_policy),
    ("6.5-pyvmomi-pbm-query-profile", policy_ids),
    ("6.5-pyvmomi-pbm-retrieve-content", policies),
    ("6.5-pyvmomi-pbm-service-content", the_policy_service),
    ("8.0.3-fog-28-vms", an_inventory),
    ("8.0.3-fog-template-config", a_template),
    ("8.0.3-fog-vm-with-snapshots-config", a_disk_with_parents),
    ("8.0.3-pyvmomi-vcls-config", a_managed_vm_on_vsan),
    ("9.0.1-miq-login", a_login),
    ("9.0.1-miq-service-content", the_service_content),
    ("9.1.1-keyed-extraconfig-and-dvs-nic", keyed_paths),
    ("9.1.1-managed-object-not-found", a_missing_object),
];

fn main() -> ExitCode {
    let folder = env::var_os("MOORING_VCENTER_REPLIES").map(PathBuf::from);
    let trials = CHECKS.map(|(name, check)| {
        let file = folder.as_ref().map(|folder| folder.join(format!("{name}.xml")));
        let run = move || {
            check(&fs::read(file.ok_or("MOORING_VCENTER_REPLIES is not set")?)?);
            Ok(())
        };
        Trial::test(name, run).with_ignored_flag(folder.is_none())
    });
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit_code()
}

fn read(content: &Element) -> ObjectUpdate {
    ObjectUpdate::from_content(content.clone()).unwrap()
}

/// A recording has the whole of `config`, of which the gateway watches single paths.
fn with_config(config: &Element) -> Vm {
    let wanted = Wanted::unkeyed();
    let changes = wanted.paths_of("VirtualMachine").iter().filter_map(|path| {
        let inner = path.strip_prefix("config.")?;
        let value = match *path {
            DEVICES => Some(
                Element::new("val")
                    .with_all(config.at("hardware")?.children_named("device").cloned()),
            ),
            _ => config.at(inner).cloned(),
        };
        Some(Change { path: (*path).to_owned(), op: ChangeOp::Assign, value })
    });
    let (object, changes) = (ObjectRef::vm("vm-1"), changes.collect());
    Vm::from_read(&ObjectUpdate {
        kind: UpdateKind::Enter,
        object,
        changes,
        missing: vec![],
        memory: None,
    })
}

fn retrieved_config(reply: &[u8]) -> Vm {
    let answer = decode_reply(reply, "RetrieveProperties").unwrap();
    with_config(read(answer.at("returnval").unwrap()).value("config").unwrap())
}

fn uuids(vm: &Vm) -> [String; 2] {
    [vm.uuids.bios.unwrap().to_string(), vm.uuids.instance.unwrap().to_string()]
}

fn an_inventory(reply: &[u8]) {
    let answer = decode_reply(reply, "RetrieveProperties").unwrap();
    let vms: Vec<_> =
        answer.children_named("returnval").map(|it| Vm::from_read(&read(it))).collect();
    let sum = |count: fn(&Vm) -> usize| vms.iter().map(count).sum::<usize>();
    assert_eq!((vms.len(), sum(|vm| vm.is_on().into()), sum(|vm| vm.template.into())), (28, 22, 2));
    assert_eq!((sum(|vm| vm.disks.len()), sum(|vm| vm.nics.len())), (45, 28));
    assert!(vms.iter().all(|vm| vm.uuids.bios.is_some() && vm.uuids.instance.is_some()));

    let vm = &vms[0];
    assert_eq!((&*vm.id, &*vm.name), ("vm-102", "vm00"));
    assert_eq!(
        uuids(vm),
        ["423c5046-cb5a-00e7-5cd8-09f06bd8411b", "503ccdc6-7242-8b3a-6b69-c2cc3b60f094"]
    );
    assert_eq!((vm.folder.as_deref(), vm.host.as_deref()), (Some("group-v7057"), Some("host-12")));
    assert_eq!((vm.connection, vm.cpus, vm.memory_mib), (ConnectionState::Connected, 2, 10240));
    assert_eq!((&*vm.nics[0].mac, vm.disks[0].capacity_bytes), ("00:50:56:bc:a2:42", 3584 << 30));
}

fn a_template(reply: &[u8]) {
    let vm = retrieved_config(reply);
    assert_eq!(
        uuids(&vm),
        ["423cc521-7dec-7d67-86dd-71795eebd8b6", "503cb26a-3423-2e69-04a0-24c6ff4cde8b"]
    );
    assert_eq!(
        (vm.template, &*vm.hardware_version, &*vm.guest_id),
        (true, "vmx-21", "rhel9_64Guest")
    );
    let [disk] = &vm.disks[..] else { panic!("{:?}", vm.disks) };
    assert_eq!(
        (disk.key, disk.capacity_bytes, &*disk.uuid),
        (2000, 20 << 30, "6000C29e-173d-4c57-635f-e4cc6bd9a836")
    );
    assert!(!disk.has_parent && !disk.is_foreign_to(&vm));
}

fn a_disk_with_parents(reply: &[u8]) {
    let vm = retrieved_config(reply);
    let [disk] = &vm.disks[..] else { panic!("{:?}", vm.disks) };
    assert_eq!(disk.file, "[lab-NFS-Datastore2] VMware-Audit/VMware-Audit-000003.vmdk");
    assert!(disk.has_parent && !disk.is_foreign_to(&vm));
    assert_eq!(vm.nics[0].mac, "00:50:56:bc:87:46");
}

fn a_managed_vm_on_vsan(reply: &[u8]) {
    let vm = with_config(decode_reply(reply, "Fetch").unwrap().at("returnval").unwrap());
    assert_eq!(vm.managed_by, "com.vmware.vim.eam");
    assert_eq!(vm.directory, "[vsanDatastore] 3b307865-804d-7d05-3a9d-0625178fc4c6/");
    assert!(vm.nics.is_empty() && !vm.disks[0].is_foreign_to(&vm));
}

fn keyed_paths(reply: &[u8]) {
    let answer = decode_reply(reply, "RetrievePropertiesEx").unwrap();
    let object = read(answer.at("returnval.objects").unwrap());
    let option = object.value("config.extraConfig[\"ethernet0.pciSlotNumber\"]").unwrap();
    assert_eq!(option.text_at("value"), Some("160"));

    let devices =
        Element::new("val").with(object.value("config.hardware.device[4000]").unwrap().clone());
    let nic = mooring_vsphere::Device::list(&devices).next().unwrap();
    let (switch_uuid, portgroup_key) =
        ("50 03 9c a3 c3 b8 10 19-bd 21 c6 23 a9 76 7f 93".into(), "dvportgroup-6023".into());
    assert_eq!(nic.nic_backing(), Some(NicBacking::Distributed { switch_uuid, portgroup_key }));
    assert_eq!((nic.mac_address(), nic.is_connected()), ("00:50:56:83:3b:71", true));
}

fn a_truncated_page(reply: &[u8]) {
    let page = UpdateSet::decode(reply).unwrap().unwrap();
    assert_eq!((&*page.version, page.truncated, page.updates.len()), ("0_1", true, 21));
    let update = page.updates.iter().find(|update| update.object.id == "vm-48").unwrap();
    let unset = update.changes.iter().find(|change| change.path == "config.firmware").unwrap();
    assert!(
        update.kind == UpdateKind::Enter && unset.op == ChangeOp::Assign && unset.value.is_none()
    );
    let vm = Vm::from_read(update);
    assert_eq!(&*vm.name, "DC0_C1_RP0_VM4");
    assert_eq!(vm.guest_addresses, [(0x0050_568f_fe39, [192, 0, 2, 29].into())]);
}

fn the_service_content(reply: &[u8]) {
    let answer = decode_reply(reply, "RetrieveServiceContent").unwrap();
    let content = ServiceContent::parse(answer.at("returnval").unwrap()).unwrap();
    assert_eq!(
        (&*content.version, &*content.instance_uuid),
        ("9.0.1", "f40f9711-3cf4-46c5-a0de-63226e4d5be9")
    );
    assert!(content.is_vcenter && content.has_api(&[9, 0, 0]) && !content.has_api(&[9, 0, 1]));
    assert_eq!(content.root_folder, ObjectRef::new("Folder", "group-d1"));
}

fn a_login(reply: &[u8]) {
    let answer = decode_reply(reply, "Login").unwrap();
    assert_eq!(answer.text_at("returnval.key"), Some("5221ae6a-f5ac-2fb7-8f31-9e0824a4e0fb"));
}

fn refusal(reply: &[u8]) -> Error {
    decode_reply(reply, "Login").unwrap_err()
}

fn a_wrong_password(reply: &[u8]) {
    let error = refusal(reply);
    assert!(error.is_fault("InvalidLogin") && !error.is_session_expired(), "{error:?}");
}

fn a_missing_object(reply: &[u8]) {
    assert!(refusal(reply).is_not_found());
}

fn the_policy_service(reply: &[u8]) {
    let service =
        PolicyService::parse(&decode_reply(reply, "PbmRetrieveServiceContent").unwrap()).unwrap();
    assert_eq!(
        [service.profile_manager.id, service.placement_solver.id],
        ["ProfileManager", "placementSolver"]
    );
}

fn policy_ids(reply: &[u8]) {
    let answer = decode_reply(reply, "PbmQueryProfile").unwrap();
    let ids = StoragePolicy::ids(&answer);
    assert_eq!((ids.len(), ids[3]), (4, "acb83785-c4ba-4eb9-9830-dd086941e9cd"));
}

fn policies(reply: &[u8]) {
    let policies = StoragePolicy::list(&decode_reply(reply, "PbmRetrieveContent").unwrap());
    let seen: Vec<_> = policies.iter().map(|it| (it.name.as_str(), it.has_data_services)).collect();
    let expected = [
        ("Virtual SAN Default Storage Policy", false),
        ("test-profile", false),
        ("VVol No Requirements Policy", false),
        ("VM Encryption Policy", true),
    ];
    assert_eq!(seen, expected);
}

fn datastores_that_fail_a_policy(reply: &[u8]) {
    let verdicts = StoragePolicy::verdicts(&decode_reply(reply, "PbmCheckCompatibility").unwrap());
    assert_eq!((verdicts.len(), &*verdicts[0].0), (7, "datastore-29"));
    for (_, objection) in verdicts {
        let fault = objection.unwrap();
        assert!(
            fault.kind == "PbmPropertyMismatchFault" && fault.message.contains("(test-tag)"),
            "{fault:?}"
        );
    }
}
