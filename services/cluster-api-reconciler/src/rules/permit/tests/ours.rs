use std::time::Duration;

use jiff::Timestamp;
use mooring_api::{
    stored::{
        annotations,
        keeper::{self, Home, Keeper, Stance},
        vm_record::{Bid, Stage, VmRecord},
    },
    v1beta2::VSphereVM,
};
use mooring_proto::v1::{Mark, VirtualMachine};
use proptest::prelude::*;

use crate::{
    fixtures::*,
    rules::permit::{Standing, Title},
    runtime::{settings::Settings, world::Session},
};

#[derive(Clone)]
struct Case {
    vm: VSphereVM,
    record: VmRecord,
    found: VirtualMachine,
    home: Home,
    holder: Option<VSphereVM>,
}

type Spoil = fn(&mut Case);

fn there() -> Home {
    Home { cluster: "there".into(), ..home() }
}

/// The object that cloned the VM, before there were keepers.
fn original() -> Case {
    let record = record(Stage::Provisioned);
    let mut vm = vm(&vsphere_machine(&machine("m")), &record);
    annotations::set(&mut vm, annotations::MACHINE, "m");
    let mark = Mark { instance_uuid: INSTANCE.to_string(), ..Mark::default() };
    let found = VirtualMachine {
        display_name: "m".into(),
        instance_uuid: INSTANCE.to_string(),
        mark: Some(mark),
        metadata_sha256: "some".into(),
        ..Default::default()
    };
    Case { vm, record, found, home: home(), holder: None }
}

/// A restored object, whose owners have been seen whole.
fn copy() -> Case {
    let mut case = original();
    (case.vm.metadata.uid, case.record.claimed_by) = (Some("copy".into()), Some("copy".into()));
    case
}

fn label(case: &mut Case, by: Home, seconds_ago: u64, stance: Stance) {
    case.found.labels.insert(
        keeper::KEEPER.into(),
        Keeper { by: by.signs(ago(seconds_ago)), stance }.to_string(),
    );
}

/// A copy that bid two minutes ago.
fn bidder(stands_for: Option<u64>) -> Case {
    let mut case = original();
    case.record.bid = Some(Bid { time: ago(120), stands_since: stands_for.map(ago) });
    case
}

fn weigh(case: &mut Case, now: Timestamp) -> Standing {
    let Case { vm, record, found, home, holder } = case;
    let title = Title {
        vm,
        machine: None,
        found,
        session: &Session::default(),
        home,
        holder: holder.as_ref(),
    };
    title.weigh(record, &Settings::default(), now)
}

fn check(base: fn() -> Case, cases: &[(Spoil, &str)]) {
    for (number, (spoil, expected)) in cases.iter().enumerate() {
        let mut case = base();
        spoil(&mut case);
        let outcome = match weigh(&mut case, now()) {
            Standing::Settled(_) => "settled",
            Standing::OnProbation(..) => "on probation",
            Standing::MustWrite(_, Keeper { stance: Stance::Bids, .. }) => "bids",
            Standing::MustWrite(_, Keeper { stance: Stance::Refuses(_), .. }) => "takes back",
            Standing::MustWrite(..) => "contests",
            Standing::Unclaimed => "unclaimed",
            Standing::Contested(_) => "contested",
            Standing::Refused(_) => "refused",
        };
        assert_eq!(outcome, *expected, "case {number}");
        assert_eq!(case.record.refused(&case.vm).is_some(), outcome == "refused", "case {number}");
    }
}

#[test]
fn an_original_keeps_its_vm_against_a_recent_bid() {
    check(
        original,
        &[
            (|_| {}, "settled"),
            (|case| label(case, home(), 900, Stance::Keeps), "settled"),
            (|case| label(case, there(), 44, Stance::Bids), "takes back"),
            (|case| label(case, there(), 45, Stance::Bids), "contests"),
            (|case| label(case, there(), 1, Stance::Keeps), "contests"),
            (
                |case| label(case, Home { namespace: "other".into(), ..home() }, 1, Stance::Keeps),
                "contests",
            ),
            (|case| label(case, there(), 1, Stance::ContestedBy(home().signs(now()))), "contested"),
            (|case| label(case, home(), 1, Stance::ContestedBy(there().signs(now()))), "contested"),
            (|case| label(case, there(), 1, Stance::Refuses(home().signs(now()))), "refused"),
            (|case| label(case, there(), 1, Stance::Adopts), "refused"),
            (
                |case| {
                    label(case, home(), 1, Stance::Adopts);
                    case.found.labels.insert(keeper::MACHINE.into(), "other".into());
                },
                "refused",
            ),
            (
                |case| drop(case.found.labels.insert(keeper::KEEPER.into(), "nonsense".into())),
                "contested",
            ),
            (|case| (case.found.mark, case.found.metadata_sha256) = Default::default(), "refused"),
        ],
    );
}

#[test]
fn a_copy_needs_a_claim_a_tie_and_no_holder_and_then_bids() {
    check(
        copy,
        &[
            (|_| {}, "bids"),
            (|case| label(case, there(), 900, Stance::Keeps), "bids"),
            (|case| label(case, home(), 900, Stance::Keeps), "settled"),
            (
                |case| {
                    label(case, home(), 1, Stance::Bids);
                    case.record.bid = bidder(Some(900)).record.bid
                },
                "on probation",
            ),
            (|case| case.record.claimed_by = None, "unclaimed"),
            (|case| case.holder = Some(named("later")), "refused"),
            (
                |case| {
                    case.holder = Some(named("later"));
                    label(case, home(), 1, Stance::Adopts)
                },
                "settled",
            ),
            (
                |case| {
                    label(case, there(), 900, Stance::Keeps);
                    case.found.labels.insert(keeper::MACHINE.into(), "other".into());
                },
                "refused",
            ),
            (|case| case.found.display_name = "renamed".into(), "bids"),
            (|case| case.found.mark = None, "bids"),
            (|case| (case.found.mark, case.found.display_name) = (None, "other".into()), "refused"),
            (|case| (case.found.mark, case.found.metadata_sha256) = Default::default(), "refused"),
            // A record that was forged at creation, and an object that CAPV once moved.
            (|case| case.record.seen_by = None, "bids"),
            (|case| (case.record.seen_by, case.found.mark) = (None, None), "settled"),
            (
                |case| {
                    (case.record.seen_by, case.found.mark) = (None, None);
                    label(case, there(), 900, Stance::Keeps)
                },
                "bids",
            ),
        ],
    );
}

#[test]
fn a_bid_must_be_seen_to_stand() {
    check(
        || bidder(None),
        &[
            (|case| label(case, home(), 120, Stance::Bids), "on probation"),
            (|case| label(case, there(), 1, Stance::Refuses(home().signs(ago(120)))), "refused"),
            (|case| label(case, there(), 900, Stance::Refuses(home().signs(ago(900)))), "bids"),
            (
                |case| {
                    *case = bidder(Some(59));
                    label(case, home(), 120, Stance::Bids)
                },
                "on probation",
            ),
            (
                |case| {
                    *case = bidder(Some(60));
                    label(case, home(), 120, Stance::Bids)
                },
                "settled",
            ),
            (
                |case| {
                    *case = bidder(Some(60));
                    label(case, there(), 45, Stance::Bids)
                },
                "refused",
            ),
            (
                |case| {
                    *case = bidder(Some(30));
                    label(case, there(), 1, Stance::Keeps)
                },
                "refused",
            ),
            (
                |case| {
                    *case = bidder(Some(30));
                    label(case, there(), 1, Stance::Bids)
                },
                "takes back",
            ),
            (|case| *case = bidder(Some(60)), "bids"),
        ],
    );
}

#[test]
fn of_two_objects_with_one_vm_the_label_then_the_name_then_the_age_decides() {
    fn rival(case: &mut Case, name: &str, uid: &str) {
        let mut holder: VSphereVM = named(name);
        holder.metadata.uid = Some(uid.into());
        case.holder = Some(holder);
    }
    check(
        original,
        &[
            (|case| rival(case, "m", "a"), "refused"),
            (|case| rival(case, "m", "z"), "settled"),
            (|case| rival(case, "forger", "a"), "settled"),
            (
                |case| {
                    rival(case, "m", "a");
                    label(case, home(), 900, Stance::Keeps)
                },
                "settled",
            ),
            (
                |case| {
                    rival(case, "m", "z");
                    label(case, there(), 900, Stance::Keeps)
                },
                "refused",
            ),
        ],
    );
}

#[test]
fn a_refusal_stands_until_a_person_hands_the_vm_over() {
    let mut case = Case { holder: Some(named("original")), ..copy() };
    weigh(&mut case, now());
    case.holder = None;
    assert!(matches!(weigh(&mut case, now()), Standing::Refused(_)));
    label(&mut case, home(), 0, Stance::Adopts);
    assert!(matches!(weigh(&mut case, now()), Standing::Settled(_)));
}

proptest! {
    #![proptest_config(seeded())]

    /// Each turn is one side's look at the label, and its write.
    #[test]
    fn once_both_sides_have_looked_at_most_one_is_settled(turns in proptest::collection::vec((any::<bool>(), 0..40u64), 1..20)) {
        let mut sides = [original(), Case { home: there(), ..copy() }];
        let (mut labels, mut time, mut settled) = (Default::default(), now(), [false; 2]);
        let last_turns = [(true, 0), (false, 0), (true, 0), (false, 0)];
        let is_prompt = turns.iter().map(|(_, pause)| pause).sum::<u64>() < 45;
        for (is_copy, pause) in turns.into_iter().chain(last_turns) {
            time += Duration::from_secs(pause);
            let side = &mut sides[usize::from(is_copy)];
            side.found.labels = labels;
            let standing = weigh(side, time);
            settled[usize::from(is_copy)] = matches!(standing, Standing::Settled(_));
            labels = match standing {
                Standing::MustWrite(_, keeper) => keeper.labels(&side.vm, Default::default()),
                _ => side.found.labels.clone(),
            };
        }
        prop_assert!(!settled[1], "the copy is settled beside a live original");
        prop_assert!(settled[0] || !is_prompt);
    }
}
