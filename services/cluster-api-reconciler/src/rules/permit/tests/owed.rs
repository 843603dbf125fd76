use mooring_api::stored::{
    keeper::{Home, KEEPER},
    left::{Debt, Kind, Left},
};
use mooring_proto::v1::VirtualMachine;

use crate::{
    fixtures::*,
    rules::permit::{Collection, VmAct, to_destroy_owed},
    runtime::world::Session,
};

struct Case {
    left: Left,
    found: VirtualMachine,
    is_held: bool,
}

fn destroys(spoil: fn(&mut Case)) -> Option<VmAct> {
    let left = Left {
        kind: Kind::OwedVm,
        time: ago(60),
        why: String::new(),
        namespace: "ns".into(),
        cluster: "c".into(),
        name: "m".into(),
        id: INSTANCE,
        bios_uuid: Some(BIOS),
        vcenter: Some(VCENTER.into()),
        files: vec![],
        debt: Some(Debt { installation: home().cluster, own_disks: vec![2000], ..Debt::default() }),
    };
    let found = VirtualMachine {
        display_name: "m".into(),
        bios_uuid: BIOS.to_string(),
        instance_uuid: INSTANCE.to_string(),
        labels: [(KEEPER.into(), home().signs(ago(9000)).to_string())].into(),
        ..VirtualMachine::default()
    };
    let mut case = Case { left, found, is_held: false };
    spoil(&mut case);
    let session = Session { vcenter: VCENTER.into(), ..Session::default() };
    let collection = Collection::assumed(case.left, case.is_held, now());
    to_destroy_owed(&collection, &case.found, &session, now()).ok().map(|permit| permit.into_act())
}

#[test]
fn an_owed_vm_is_destroyed_only_if_it_is_that_one_and_nobody_elses() {
    let Some(VmAct::Destroy(request)) = destroys(|_| {}) else { panic!("it is not destroyed") };
    assert_eq!((request.own_disk_keys, request.lease.is_some()), (vec![2000], true));

    let spoilers: [fn(&mut Case); 9] = [
        |case| case.left.debt.as_mut().unwrap().brought = true,
        |case| case.is_held = true,
        |case| case.left.debt = None,
        |case| case.left.vcenter = Some("another".into()),
        |case| case.left.namespace = "a neighbour's".into(),
        |case| case.found.instance_uuid = BIOS.to_string(),
        |case| case.found.bios_uuid = INSTANCE.to_string(),
        |case| case.found.labels.clear(),
        |case| {
            let other = Home { cluster: "there".into(), ..home() };
            case.found.labels.insert(KEEPER.into(), other.signs(ago(10)).to_string());
        },
    ];
    for (number, spoil) in spoilers.into_iter().enumerate() {
        assert!(destroys(spoil).is_none(), "case {number}");
    }
}
