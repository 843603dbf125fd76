//! Random histories of a small vCenter, with what must hold after every step.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;

use super::*;

/// The VMs are numbered from 1, and several share a BIOS UUID. Number 1 is asked about.
#[derive(Debug, Clone)]
enum Step {
    Register(u8),
    Destroy {
        vm: u8,
        task_is_late: bool,
    },
    Unregister(u8),
    /// The account may no longer read it; it runs on.
    Hide(u8),
    /// Its storage fails, so it shows no configuration and searches miss it.
    Veil(u8),
    Break,
    RestartGateway,
    Wait(u64),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let vm = || prop_oneof![3 => Just(1u8), 1 => 2..4u8];
    let step = prop_oneof![
        3 => vm().prop_map(Step::Register),
        2 => (vm(), any::<bool>()).prop_map(|(vm, task_is_late)| Step::Destroy { vm, task_is_late }),
        1 => vm().prop_map(Step::Unregister),
        1 => vm().prop_map(Step::Hide),
        1 => vm().prop_map(Step::Veil),
        1 => Just(Step::Break),
        1 => Just(Step::RestartGateway),
        2 => (0..20u64).prop_map(Step::Wait),
    ];
    prop::collection::vec(step, 1..25)
}

#[derive(Clone, Copy, PartialEq)]
enum Sight {
    Plain,
    Hidden,
    Veiled,
}

#[derive(Default)]
struct Truth {
    registered: BTreeMap<u8, (String, Sight)>,
    destroyed: BTreeSet<u8>,
    /// Whether number 1 ever left the account's sight by other means than a destroy.
    slipped_away: bool,
    last_reference: Option<String>,
}

impl Truth {
    fn update(&self, number: u8) -> Option<ObjectUpdate> {
        match self.registered.get(&number)? {
            (id, Sight::Plain) => Some(vm(id, 1 + number / 3 * 8, number + 1)),
            (id, Sight::Veiled) => Some(veiled_vm(id)),
            (_, Sight::Hidden) => None,
        }
    }

    fn listing(&self) -> Vec<ObjectUpdate> {
        self.registered.keys().filter_map(|number| self.update(*number)).collect()
    }

    /// Searches are not reached for a VM in plain sight, and miss all others.
    fn probe(&self, probe: &Probe) -> Finding {
        match probe {
            Probe::Vm(asked) if self.registered.values().any(|(id, _)| id == asked) => {
                Finding::Failed(Problem::new(ErrorReason::PermissionDenied, ""))
            }
            _ => nothing_there(probe),
        }
    }

    fn play(&mut self, step: &Step, serial: usize, world: &mut World) {
        match *step {
            Step::Register(number) if !self.registered.contains_key(&number) => {
                let id = format!("vm-{serial}");
                self.last_reference =
                    (number == 1).then(|| id.clone()).or(self.last_reference.take());
                self.registered.insert(number, (id, Sight::Plain));
                self.destroyed.remove(&number);
                world.hears(self.update(number).as_slice());
            }
            Step::Destroy { vm, task_is_late } => {
                let Some((id, _)) = self.registered.remove(&vm) else { return };
                self.destroyed.insert(vm);
                if task_is_late {
                    world.hears(&[leave(&id)]);
                    world.is_quiet_for(2);
                    self.check(world);
                }
                world.hears(&[task(&format!("t-{serial}"), "destroy", &id, "success"), leave(&id)]);
            }
            Step::Unregister(number) | Step::Hide(number) => {
                let Some((id, _)) = self.registered.remove(&number) else { return };
                self.slipped_away |= number == 1;
                world.hears(&[leave(&id)]);
                if matches!(step, Step::Hide(_)) {
                    self.registered.insert(number, (id, Sight::Hidden));
                }
            }
            Step::Veil(number) => {
                self.registered.entry(number).and_modify(|(_, sight)| *sight = Sight::Veiled);
                world.hears(self.update(number).as_slice());
            }
            Step::Break => world.rebuilds("vcenter", &self.listing()),
            Step::RestartGateway => *world = World::with(&self.listing()),
            Step::Wait(seconds) => drop(world.is_quiet_for(seconds)),
            Step::Register(_) => {}
        }
    }

    fn check(&self, world: &World) {
        let mut question = question();
        question.identity.reference = self.last_reference.clone();
        let answer = answer_with(world, &question, |probe| self.probe(probe));
        match self.registered.get(&1) {
            Some((id, Sight::Plain)) => assert_eq!(answer, format!("present {id}")),
            Some(_) => assert!(!answer.starts_with("missing") && answer != "destroyed", "{answer}"),
            None => assert!(!answer.starts_with("present"), "{answer}"),
        }
        assert!(answer != "destroyed" || self.destroyed.contains(&1));
        assert!(!answer.contains("Unregistered") || self.slipped_away);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, ..seeded() })]

    #[test]
    fn a_live_vm_is_never_absent_and_no_evidence_is_made_up(steps in steps()) {
        let (mut truth, mut world) = (Truth::default(), World::with(&[]));
        for (serial, step) in steps.iter().enumerate() {
            truth.play(step, serial, &mut world);
            truth.check(&world);
        }
    }
}
