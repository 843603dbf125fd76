//! What an object does about its VM's keeper. The rule itself is tested with the permits.

use kube::ResourceExt;
use mooring_api::{
    external::capi,
    status::conditions::{VM_LOCATED, VM_PROVISIONED},
    stored::{
        annotations,
        keeper::{Home, Keeper, Stance},
    },
};
use mooring_proto::v1::Mark;

use super::*;
use crate::state::VmState;

fn kept_by(cluster: &str, stance: Stance, seconds_ago: u64) -> Answer {
    let by = Home { cluster: cluster.into(), ..home() }.signs(ago(seconds_ago));
    let labels = [("keeper".into(), Keeper { by, stance }.to_string())].into();
    present(VirtualMachine { labels, ..found(PowerState::On) })
}

fn unlabelled() -> Answer {
    present(VirtualMachine {
        labels: Default::default(),
        metadata_sha256: "some".into(),
        ..found(PowerState::On)
    })
}

#[test]
fn a_copy_bids_and_destroys_nothing_before_its_probation_is_over() {
    let mut seen = deleting(Stage::Provisioned, kept_by("there", Stance::Keeps, 9000));
    object(&mut seen).metadata.uid = Some("restored".into());
    assert_eq!(summary(&settle(&mut seen)), "label");

    seen.finding.answer = kept_by("here", Stance::Bids, 0);
    let waiting = settle(&mut seen);
    assert_eq!(
        (summary(&waiting), reason(&waiting, VM_PROVISIONED)),
        ("nothing", "WaitingForKeeper")
    );
    assert_eq!(waiting.requeue_at, Some(now() + Settings::default().keeper_probation));

    seen.record.as_mut().unwrap().bid.as_mut().unwrap().stands_since = Some(ago(60));
    assert_eq!(summary(&settle(&mut seen)), "power off");
}

#[test]
fn a_refused_copy_shows_nothing_of_the_vm_and_leaves_it() {
    let mut seen = observed(Stage::Provisioned, kept_by("there", Stance::Keeps, 9000));
    seen.holder = Some(Arc::new(named("original")));
    object(&mut seen).metadata.uid = Some("restored".into());
    let decision = settle(&mut seen);
    assert_eq!(
        (reason(&decision, VM_LOCATED), &decision.vm_state),
        ("VMRefused", &VmState::Unknown)
    );
    assert!(decision.reported.status.unwrap().addresses.is_empty());

    seen.holder = None;
    delete(object(&mut seen));
    delete_past_hooks(edit(&mut seen.family.machine));
    assert_eq!(decide(&seen).events[0].reason, "VMAbandoned");
}

#[test]
fn a_vm_that_was_refused_for_lack_of_a_mark_is_taken_up_once_that_shows() {
    let mark = Mark { owner: "mooring".into(), instance_uuid: INSTANCE.to_string() };
    let whole = VirtualMachine { mark: Some(mark), ..found(PowerState::Off) };
    let half_made = VirtualMachine { mark: None, labels: Default::default(), ..whole.clone() };
    let mut seen = observed(Stage::Attempted, present(half_made));
    seen.record.as_mut().unwrap().seen_by = seen.vm.uid();
    assert_eq!(reason(&settle(&mut seen), VM_PROVISIONED), "VMRefused");
    let refusal = seen.record.clone().unwrap().refusal;
    assert_eq!(
        refusal.as_ref().unwrap().why,
        "it has neither Mooring's mark, nor this object's name and a machine's metadata",
        "stored refusals are known by these words"
    );

    let by = Home { cluster: "there".into(), ..home() }.signs(ago(9000));
    let labels = [("keeper".into(), by.to_string())].into();
    seen.finding.answer = present(VirtualMachine { labels, ..whole.clone() });
    assert_eq!(summary(&settle(&mut seen)), "nothing", "another installation has it by now");
    assert_eq!(seen.record.clone().unwrap().refusal, refusal);

    seen.finding.answer = present(whole);
    settle(&mut seen);
    let record = seen.record.unwrap();
    assert_eq!((record.stage, record.refusal), (Stage::Cloned, None));
}

#[test]
fn an_original_takes_its_vm_back_even_while_paused_unless_it_is_giving_it_up() {
    let mut seen = observed(Stage::Provisioned, kept_by("there", Stance::Bids, 1));
    edit(&mut seen.family.cluster).spec.paused = true;
    assert_eq!(summary(&decide(&seen)), "label");
    annotations::set(object(&mut seen), annotations::ABANDON_VM, "");
    assert_eq!(summary(&decide(&seen)), "label", "an abandonment counts only in a deletion");
    object(&mut seen).annotations_mut().remove(annotations::ABANDON_VM);
    delete(object(&mut seen));
    for annotation in [capi::DELETE_FOR_MOVE, annotations::ABANDON_VM] {
        let mut seen = seen.clone();
        annotations::set(object(&mut seen), annotation, "");
        assert_eq!(summary(&decide(&seen)), "nothing");
    }
}

#[test]
fn a_contested_vm_is_not_destroyed() {
    let mut seen = deleting(
        Stage::Provisioned,
        kept_by("there", Stance::ContestedBy(home().signs(ago(1))), 900),
    );
    let decision = settle(&mut seen);
    assert_eq!(summary(&decision), "nothing");
    assert!(message(&decision, VM_PROVISIONED).ends_with("mooring adopt -n ns m"));
}

#[test]
fn an_older_vm_gets_its_keeper_only_under_replace() {
    let mut seen = observed(Stage::Provisioned, unlabelled());
    assert_eq!(summary(&settle(&mut seen)), "nothing");
    seen.policy.replace = true;
    assert_eq!(summary(&settle(&mut seen)), "label");
}

#[test]
fn a_record_that_cannot_be_read_is_reported_at_once() {
    let mut seen = observed(Stage::Provisioned, Answer::NotLookedUp);
    seen.record = Err("unknown variant".into());
    let decision = decide(&seen);
    assert_eq!((reason(&decision, VM_LOCATED), decision.wait), ("RecordUnreadable", None));
}

#[test]
fn a_paused_original_remembers_that_its_vm_was_handed_over() {
    let mut seen = observed(Stage::Provisioned, kept_by("there", Stance::Adopts, 1));
    edit(&mut seen.family.cluster).spec.paused = true;
    settle(&mut seen);
    seen.finding.answer = kept_by("elsewhere", Stance::Bids, 1);
    assert_eq!(summary(&settle(&mut seen)), "nothing");
}

#[test]
fn a_paused_copy_notes_a_collection_and_no_refusal() {
    let mut seen = deleting(Stage::Provisioned, kept_by("there", Stance::Keeps, 9000));
    seen.holder = Some(Arc::new(named("original")));
    object(&mut seen).metadata.uid = Some("restored".into());
    edit(&mut seen.family.cluster).spec.paused = true;
    assert_eq!(summary(&decide(&seen)), "nothing");

    let mut seen = confirmed(seen);
    seen.lineage.as_mut().unwrap().as_mut().unwrap().chain =
        Some(Chain::Gone("MachineSet s".into()));
    settle(&mut seen);
    let record = seen.record.unwrap();
    assert!(record.was_collected(&seen.vm) && record.refusal.is_none());
}

#[test]
fn a_paused_copy_from_capvs_time_notes_its_clusters_collection() {
    let mut seen = observed(Stage::Provisioned, unlabelled());
    object(&mut seen).metadata.uid = Some("restored".into());
    seen.record = Ok(VmRecord { stage: Stage::Provisioned, ..VmRecord::default() });
    let cluster = edit(&mut seen.family.cluster);
    cluster.spec.paused = true;
    owned_by(cluster, "Platform");
    delete(cluster);

    let mut seen = confirmed(seen);
    seen.lineage.as_mut().unwrap().as_mut().unwrap().chain =
        Some(Chain::Unverified("Platform p".into()));
    settle(&mut seen);
    assert!(seen.record.unwrap().was_collected(&seen.vm));
}
