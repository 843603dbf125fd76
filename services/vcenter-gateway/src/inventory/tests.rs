use std::time::Duration;

use mooring_vsphere::{ChangeOp, Element, ObjectUpdate, UpdateKind};

use super::{
    properties::{DEVICES, EXTRA_CONFIG, MARK, METADATA, Wanted},
    *,
};
use crate::{fixtures::*, mark};

fn changed(effects: &Effects) -> Vec<&str> {
    effects.changed.iter().map(|id| &**id).collect()
}

/// Powers a VM on, with one adapter on `network` that has these addresses.
fn running(id: &str, network: &str, mac: &str, ip: &str) -> ObjectUpdate {
    let devices = format!(
        r#"<val><d xsi:type="VirtualVmxnet3"><macAddress>{mac}</macAddress>
        <backing xsi:type="VirtualEthernetCardNetworkBackingInfo"><deviceName>{network}</deviceName></backing>
        </d></val>"#
    );
    let guest = format!(
        "<val><n><macAddress>{}</macAddress><ipAddress>{ip}</ipAddress></n></val>",
        mac.to_uppercase()
    );
    modify(
        id,
        vec![
            ("runtime.powerState", text("poweredOn")),
            (DEVICES, xml(&devices)),
            ("guest.net", xml(&guest)),
        ],
    )
}

#[test]
fn only_what_shows_makes_an_event() {
    let mut world = World::with(&[vm("vm-1", 1, 2)]);
    assert_eq!(
        world.hears(&[vm("vm-1", 1, 2), vm_folder("k8s", "k8s", "vms")]),
        Effects::default()
    );
    let pod = xml("<val><n><macAddress>ee</macAddress><ipAddress>192.0.2.9</ipAddress></n></val>");
    assert_eq!(world.hears(&[modify("vm-1", vec![("guest.net", pod)])]), Effects::default());

    let host = update(
        UpdateKind::Modify,
        "HostSystem:host-1",
        vec![("runtime.connectionState", text("notResponding"))],
    );
    for cause in [host, vm_folder("vms", "renamed", "dc-1")] {
        let effects = world.hears(&[cause]);
        assert_eq!((changed(&effects), effects.surroundings), (vec!["vm-1"], true));
    }
}

#[test]
fn a_conflict_needs_one_network_and_tells_both_vms() {
    let mut world = World::with(&[
        vm("vm-1", 1, 1),
        vm("vm-2", 2, 2),
        running("vm-1", "lan", "aa", "192.0.2.1"),
    ]);
    let conflicts =
        |world: &World| world.inventory.conflicts(world.inventory.vm("vm-1").unwrap()).len();
    for (change, told, count) in [
        (running("vm-2", "other", "aa", "192.0.2.1"), vec!["vm-2"], 0),
        (running("vm-2", "lan", "bb", "192.0.2.1"), vec!["vm-1", "vm-2"], 1),
        (running("vm-2", "lan", "aa", "192.0.2.1"), vec!["vm-1", "vm-2"], 2),
        (modify("vm-2", vec![("config.hardware.numCPU", text(4))]), vec!["vm-2"], 2),
        (modify("vm-2", vec![("runtime.powerState", text("poweredOff"))]), vec!["vm-1", "vm-2"], 0),
    ] {
        assert_eq!(changed(&world.hears(&[change])), told);
        assert_eq!(conflicts(&world), count);
    }
}

#[test]
fn extra_config_is_digested_whether_keyed_or_whole() {
    let option =
        |key: &str, value: &str| Element::new("val").field("key", key).field("value", value);
    let (mark, metadata) =
        (option(mark::KEY, &mark::encode(uuid(2), "me")), option(Vm::METADATA_KEY, "hunter2"));
    let whole = Element::new("val").with_all([
        option("guestinfo.userdata", "hunter2"),
        mark.clone(),
        metadata.clone(),
    ]);
    for values in [vec![(MARK, mark), (METADATA, metadata)], vec![(EXTRA_CONFIG, whole)]] {
        let world = World::with(&[vm("vm-1", 1, 2), modify("vm-1", values)]);
        let vm = world.inventory.vm("vm-1").unwrap();
        assert_eq!(vm.mark.as_ref().unwrap().owner, "me");
        assert_eq!(vm.metadata_sha256, Vm::metadata_digest("hunter2"));
        assert!(!format!("{:?}", world.inventory).contains("hunter2"));
    }
    assert!(MARK.contains(mark::KEY) && METADATA.contains(Vm::METADATA_KEY));
}

#[test]
fn a_change_to_part_of_a_property_asks_for_a_new_read() {
    for (path, op, partial) in [
        (DEVICES, ChangeOp::Assign, false),
        (MARK, ChangeOp::Add, false),
        (MARK, ChangeOp::Remove, false),
        ("config.hardware.device[2001]", ChangeOp::Add, true),
        ("config.hardware.device[4000].connectable.connected", ChangeOp::Assign, true),
        ("guest.net", ChangeOp::Remove, true),
        ("config.uuid", ChangeOp::Assign, true),
    ] {
        let mut update = modify("vm-1", vec![(path, text(""))]);
        update.changes[0].op = op;
        assert_eq!(Wanted::keyed().is_partial(&update), partial, "{path} {op:?}");
    }
}

#[test]
fn a_whole_adapter_is_taken_in_with_no_read_and_a_disk_is_not() {
    let nic = |key: i32, connected: bool| {
        format!(
            r#"xsi:type="VirtualVmxnet3"><key>{key}</key><macAddress>m{key}</macAddress><connectable><connected>{connected}</connected></connectable>"#
        )
    };
    let both = xml(&format!("<val><d {}</d><d {}</d></val>", nic(4000, false), nic(4001, false)));
    let change = modify(
        "vm-1",
        vec![("config.hardware.device[4000]", xml(&format!("<val {}</val>", nic(4000, true))))],
    );
    assert!(!Wanted::keyed().is_partial(&change));
    let vm = Vm::from_read(&modify("vm-1", vec![(DEVICES, both)])).updated(&change);
    assert_eq!(Vec::from_iter(vm.nics.iter().map(|nic| nic.connected)), [true, false]);

    let disk = xml(r#"<val xsi:type="VirtualDisk"><key>2000</key></val>"#);
    assert!(
        Wanted::keyed().is_partial(&modify("vm-1", vec![("config.hardware.device[2000]", disk)]))
    );
}

#[test]
fn a_withheld_property_makes_a_vm_inaccessible_until_it_is_given() {
    let mut world = World::with(&[vm("vm-1", 1, 2)]);
    let denial = withhold("vm-1", "config.managedBy");
    for (change, accessible) in
        [(denial, false), (modify("vm-1", vec![("config.managedBy", text(""))]), true)]
    {
        assert_eq!(changed(&world.hears(&[change])), ["vm-1"]);
        assert_eq!(world.inventory.vm("vm-1").unwrap().is_accessible(), accessible);
    }
}

#[test]
fn a_disk_is_foreign_unless_it_is_plain_and_in_the_vm_s_directory() {
    for (backing, file, more, foreign) in [
        ("FlatVer2", "[ds] web/web.vmdk", "", false),
        ("SeSparse", "[ds] web/web-000001.vmdk", "", false),
        ("FlatVer2", "[ds] web/volume.vmdk", "<vDiskId><id>7</id></vDiskId>", true),
        ("FlatVer2", "[ds] web2/web.vmdk", "", true),
        ("FlatVer2", "[ds] web/sub/web.vmdk", "", true),
        ("FlatVer2", "[other] web/web.vmdk", "", true),
        ("RawDiskMappingVer1", "[ds] web/lun.vmdk", "", true),
    ] {
        let devices = xml(&format!(
            r#"<val><d xsi:type="VirtualDisk"><backing xsi:type="VirtualDisk{backing}BackingInfo">
            <fileName>{file}</fileName></backing>{more}</d></val>"#
        ));
        let vm = Vm::from_read(&modify(
            "vm-1",
            vec![(DEVICES, devices), ("config.files.vmPathName", text("[ds] web/web.vmx"))],
        ));
        assert_eq!(vm.disks[0].is_foreign_to(&vm), foreign, "{backing} {file}");
    }
}

#[test]
fn a_replay_neither_restarts_a_task_nor_revives_a_vm() {
    let mut world = World::with(&[vm("vm-1", 1, 2)]);
    world.hears(&[task("t-1", "destroy", "vm-1", "success")]);
    let replay = [
        task("t-1", "destroy", "vm-1", "running"),
        vm("vm-1", 1, 2),
        modify("vm-1", vec![("name", text("a"))]),
    ];
    assert_eq!(world.hears(&replay), Effects::default());
    assert_eq!((world.inventory.unfinished_tasks().count(), world.inventory.vm_count()), (0, 0));
}

#[test]
fn a_task_id_that_a_reverted_vcenter_gives_out_again_is_another_task() {
    let succeeded = |method: &str, vm: &str, queued: &str| {
        let info = Element::new("val")
            .field("descriptionId", format!("VirtualMachine.{method}"))
            .reference("entity", &mooring_vsphere::ObjectRef::vm(vm))
            .field("state", "success")
            .field("queueTime", queued);
        update(UpdateKind::Enter, "Task:t-1", vec![("info", info)])
    };
    let mut world = World::with(&[vm("vm-1", 1, 1), vm("vm-2", 2, 2)]);
    world.hears(&[succeeded("destroy", "vm-1", "2026-01-01T00:00:00Z")]);
    world.hears(&[succeeded("powerOn", "vm-2", "2026-01-01T01:00:00Z")]);
    assert_eq!(world.inventory.task("t-1").unwrap().kind, TaskKind::Other);
    assert!(world.inventory.vm("vm-1").is_none() && world.inventory.vm("vm-2").is_some());
}

#[test]
fn a_task_that_the_watch_does_not_report_is_read() {
    let running = |id| task(id, "clone", "vm-0", "running");
    let mut world = World::with(&["left", "crowded-out", "listed"].map(running));
    world.inventory.expect_task("omitted", TaskKind::Other, "vm-0", None, world.now);
    let recent = xml("<val><r>left</r><r>listed</r></val>");
    world.hears(&[
        update(UpdateKind::Leave, "Task:left", Vec::new()),
        update(UpdateKind::Modify, "TaskManager:m", vec![("recentTask", recent)]),
    ]);
    let due = |world: &mut World, seconds| {
        world.inventory.take_tasks_to_read(world.now + Duration::from_secs(seconds)).join(" ")
    };
    assert_eq!(due(&mut world, 4), "");
    assert_eq!(due(&mut world, 6), "crowded-out left omitted");
    assert_eq!(due(&mut world, 6), "");
    world.rebuilds("vcenter", &[]);
    assert_eq!(due(&mut world, 12), "crowded-out left listed omitted");
}

#[test]
fn a_clone_that_cannot_be_read_has_not_ended_unless_vcenter_forgot_it() {
    let mut world = World::with(&[task("t-1", "clone", "vm-0", "running")]);
    for forgotten in [false, true] {
        let mut effects = Effects::default();
        world.inventory.lose_task("t-1", forgotten, world.now, &mut effects);
        assert_eq!(world.inventory.task("t-1").unwrap().is_unfinished(), !forgotten);
        assert_eq!(effects.surroundings, forgotten);
    }
}

#[test]
fn a_change_to_what_the_inventory_lacks_asks_for_a_read_unless_it_was_destroyed() {
    let mut world = World::with(&[vm("here", 1, 1), vm("left", 2, 2), vm("destroyed", 3, 3)]);
    world.hears(&[leave("left"), task("t", "destroy", "destroyed", "success")]);
    let lacks = |id| world.inventory.lacks_subject_of(&modify(id, Vec::new()));
    assert_eq!(["here", "left", "destroyed", "unheard-of"].map(lacks), [false, true, false, true]);
}
