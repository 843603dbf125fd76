//! `MOORING_SEEDS` says how many seeds to run, or which (`5000..9000`). `MOORING_SEED` replays one.

use std::{env, ops::Range, time::Instant};

use mooring_simulation::{Fault, Journal, run, sweep};

const DEFAULT_SEEDS: u64 = 2000;

/// What must occur in a sweep of the default size, beside every fault, for it to prove anything.
const COUNTED_ON: &[&str] = &[
    "ReplacingMachine",
    "DeletionReleased",
    "NodeDeleted",
    "GhostMachine",
    "OrphanVM",
    "TooManyFailures",
    "KeeperDefended",
    "VMRefused",
    "NoHealthCheck",
    "QuorumAtRisk",
    "VM left",
    "VM owed",
    "owed VM destroyed",
    "machine written off",
    "foreground deletion refused",
    "teardown cancelled",
    "teardown renewed",
    "bootstrap data wiped",
    "brake released",
    "clone cancelled",
    "control plane restart",
    "control plane replaced, external etcd",
    "control plane replaced, managed etcd",
    "lookup by a swapped UUID",
    "lookup: ambiguous",
    "lookup: destroyed",
    "lookup: missing []",
    "lookup: missing [HostGone]",
    "lookup: missing [Migrated]",
    "lookup: missing [Unregistered]",
    "lookup: unknown [FolderUnreadable]",
    "lookup: unknown [PermissionDenied]",
    "lookup: unknown [UnidentifiableVm]",
    "lookup: unknown [VmInaccessible]",
    "missing VM replaced",
    "name in use",
    "remediation restart",
    "timed release",
    "undecidable absence",
    "volume kept",
    "write conflict",
];

fn number(text: &str) -> u64 {
    text.trim().parse().unwrap_or_else(|_| panic!("{text:?} is not a seed or a number of seeds"))
}

fn seeds() -> Range<u64> {
    let Ok(text) = env::var("MOORING_SEEDS") else { return 0..DEFAULT_SEEDS };
    text.split_once("..").map_or_else(|| 0..number(&text), |(from, to)| number(from)..number(to))
}

fn replay(seed: u64) -> Journal {
    let journal = run(seed, true);
    println!("The history of seed {seed}:");
    journal.history.iter().flatten().for_each(|line| println!("{line}"));
    journal
}

#[test]
fn every_seed_is_safe_and_converges() {
    if let Ok(seed) = env::var("MOORING_SEED") {
        return assert_eq!(replay(number(&seed)).violation, None);
    }
    let started = Instant::now();
    let sweep = sweep(seeds());
    println!(
        "{} seeds and {} reconciles in {:.1?}",
        sweep.seeds,
        sweep.reconciles,
        started.elapsed()
    );
    if let Some(&first) = sweep.failures.keys().next() {
        replay(first);
        for (seed, violation) in &sweep.failures {
            println!("seed {seed} fails the check {:?}: {}", violation.check, violation.what);
        }
        panic!("replay with: MOORING_SEED={first} make simulate");
    }

    sweep.occurred.iter().for_each(|(what, seeds)| println!("{seeds:>9} {what}"));
    let faults = Fault::all().map(|fault| format!("{fault:?}"));
    let expected = faults.chain(COUNTED_ON.iter().map(|what| what.to_string()));
    let absent: Vec<_> = expected.filter(|what| !sweep.occurred.contains_key(what)).collect();
    assert!(sweep.seeds < DEFAULT_SEEDS || absent.is_empty(), "these never occurred: {absent:?}");
}

#[test]
fn a_seed_fixes_the_whole_run() {
    for seed in 0..10 {
        let told = run(seed, true);
        assert_eq!(told, run(seed, true));
        assert_eq!(Journal { history: None, ..told }, run(seed, false));
    }
}
