//! Compares Kubernetes versions.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gap {
    None,
    Patch,
    Minor,
}

impl Gap {
    /// A distribution's suffix, such as `+rke2r1`, does not count.
    pub fn between(a: &str, b: &str) -> Option<Self> {
        let (a, b) = (numbers(a)?, numbers(b)?);
        Some(if a == b {
            Self::None
        } else if a[..2] == b[..2] {
            Self::Patch
        } else {
            Self::Minor
        })
    }
}

fn numbers(version: &str) -> Option<[u32; 3]> {
    let plain = version.trim().trim_start_matches(['v', 'V']).split(['-', '+']).next()?;
    let numbers: Option<Vec<_>> = plain.split('.').map(|part| part.parse().ok()).collect();
    numbers?.try_into().ok()
}
