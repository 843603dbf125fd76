//! The invariants, over arbitrary observations.

use mooring_api::{external::capi, status::conditions::READY, stored::annotations};
use proptest::{prelude::*, sample::select};

use super::{provisioning::prepared, *};

fn any_observation() -> impl Strategy<Value = Observation> {
    let stages =
        select(vec![Stage::NotAttempted, Stage::Attempted, Stage::Cloned, Stage::Provisioned]);
    let causes = (0..45).prop_filter_map("a reason", |number| ErrorReason::try_from(number).ok());
    let answers = prop_oneof![
        select(vec![PowerState::On, PowerState::Off, PowerState::Suspended])
            .prop_map(|power| present(found(power))),
        Just(Answer::Destroyed(Default::default())),
        proptest::collection::vec(0..6, 0..2)
            .prop_map(|doubts| Answer::Missing(Missing { doubts })),
        causes.prop_map(unknown),
        Just(Answer::Ambiguous(vec![found(PowerState::On); 2])),
    ];
    let operations = select(vec![
        None,
        None,
        operation(Kind::Clone, State::Queued, None),
        operation(Kind::PowerOff, State::Running, None),
        operation(Kind::Clone, State::Failed, Some(ErrorReason::VcenterFault)),
    ]);
    let flags = proptest::array::uniform7(proptest::bool::weighted(0.25));
    (stages, answers, operations, any::<bool>(), flags).prop_map(
        |(stage, answer, operation, is_deleting, flags)| {
            let [paused, moving, before_hooks, ownerless, alive, braked, just_missing] = flags;
            // No lookup is made before the first attempt.
            let answer = if stage == Stage::NotAttempted { Answer::NotLookedUp } else { answer };
            let mut seen = prepared(
                if is_deleting { deleting(stage, answer) } else { observed(stage, answer) },
                "group-1",
            );
            seen.finding.operation = operation;
            edit(&mut seen.family.cluster).spec.paused = paused;
            if moving {
                annotations::set(object(&mut seen), capi::DELETE_FOR_MOVE, "");
            }
            if before_hooks {
                edit(&mut seen.family.machine).status.conditions.clear();
            }
            seen.family.vsphere_machine.take_if(|_| ownerless);
            seen.heartbeat = if alive { Heartbeat::Alive } else { seen.heartbeat };
            seen.brake = braked.then(|| "many are missing".into());
            if just_missing {
                seen.finding.missing_since = seen.finding.missing_since.map(|_| now());
            }
            seen
        },
    )
}

fn counts_as_gone(seen: &Observation) -> bool {
    match &seen.finding.answer {
        Answer::Destroyed(_) => true,
        Answer::Missing(missing) => {
            missing.doubts.is_empty()
                && seen.finding.missing_since < Some(now())
                && seen.heartbeat != Heartbeat::Alive
        }
        _ => false,
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn only_a_deletion_past_its_hooks_stops_or_destroys_and_only_a_present_vm(mut seen in any_observation()) {
        if ["shut down", "power off", "destroy"].contains(&summary(&settle(&mut seen))) {
            prop_assert!(capi::is_deleting(&*seen.vm) && seen.family.machine.as_ref().unwrap().deletion_phase().is_some());
            prop_assert!(matches!(seen.finding.answer, Answer::Present(..)) && seen.finding.active_operation().is_none());
        }
    }

    #[test]
    fn the_finalizer_goes_exactly_when_the_vm_is_gone(seen in any_observation()) {
        let free = counts_as_gone(&seen) || capi::is_moving(&*seen.vm) || seen.record.as_ref().unwrap().stage == Stage::NotAttempted;
        let may = capi::is_deleting(&*seen.vm) && !seen.family.cluster.as_ref().unwrap().spec.paused;
        prop_assert_eq!(summary(&decide(&seen)) == "release", free && may);
    }

    #[test]
    fn a_pause_or_a_move_changes_nothing_in_vcenter(mut seen in any_observation(), paused: bool) {
        annotations::set(object(&mut seen), if paused { capi::PAUSED } else { capi::DELETE_FOR_MOVE }, "");
        prop_assert!(["nothing", "cancel", "release"].contains(&summary(&decide(&seen))));
    }

    #[test]
    fn a_vm_that_was_seen_is_never_cloned_again(mut seen in any_observation()) {
        if summary(&settle(&mut seen)) == "clone" {
            prop_assert!(seen.record.unwrap().stage < Stage::Cloned && !capi::is_deleting(&*seen.vm));
        }
    }

    #[test]
    fn ready_turns_false_only_on_positive_evidence(mut seen in any_observation()) {
        let was_ready = seen.record.as_ref().unwrap().stage == Stage::Provisioned && !capi::is_deleting(&*seen.vm);
        let evidence = match &seen.finding.answer {
            Answer::Present(vm, _) => vm.power_state() != PowerState::On,
            Answer::Missing(_) => counts_as_gone(&seen) && seen.brake.is_none(),
            _ => counts_as_gone(&seen),
        };
        prop_assert!(!was_ready || evidence || reason(&settle(&mut seen), READY) == "Ready");
    }

    #[test]
    fn a_written_status_is_not_written_again(mut seen in any_observation()) {
        seen.vm = Arc::new(settle(&mut seen).reported);
        prop_assert_eq!(&decide(&seen).reported, &*seen.vm);
    }
}
