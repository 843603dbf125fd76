//! libFuzzer's way into the target that `FUZZ_TARGET` names.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<mooring_fuzz::Target> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
    let found = mooring_fuzz::TARGETS.into_iter().find(|(name, _)| *name == wanted);
    found.expect("FUZZ_TARGET names a directory of tests/fuzz/cases").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
