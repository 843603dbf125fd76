//! Plays every kept case, and seeded damage to each, with no fuzzer.

use std::{fs, panic::catch_unwind, path::Path};

/// Smaller cases get more rounds.
const BYTES_PER_CASE: usize = 4 << 20;

fn damaged(case: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = case.to_vec();
    let (at, from) = (random.usize(..=case.len()), random.usize(..=case.len()));
    let piece = &case[from..case.len().min(from + random.usize(..80))];
    match random.u8(..3) {
        0 => drop(bytes.drain(from..from + piece.len())),
        1 => drop(bytes.splice(at..at, piece.iter().copied())),
        _ => bytes.insert(at, random.u8(..)),
    }
    bytes
}

#[test]
fn no_case_fails_whole_or_damaged() {
    for (name, target) in mooring_fuzz::TARGETS {
        let files: Vec<_> = fs::read_dir(Path::new("cases").join(name)).unwrap().collect();
        assert!(!files.is_empty(), "{name} has no cases");
        for file in files {
            let path = file.unwrap().path();
            let (case, mut random) = (fs::read(&path).unwrap(), fastrand::Rng::with_seed(443));
            assert!(catch_unwind(|| target(&case)).is_ok(), "{}", path.display());
            for round in 0..(BYTES_PER_CASE / case.len().max(1)).min(200) {
                let input = damaged(&case, &mut random);
                assert!(
                    catch_unwind(|| target(&input)).is_ok(),
                    "{}, round {round}",
                    path.display()
                );
            }
        }
    }
}
