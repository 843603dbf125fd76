//! The scenarios are the programs under `tests/`. `docs/lab.md` says how to write one.
