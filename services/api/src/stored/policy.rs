//! The settings that people put on a VSphereCluster as annotations.

use std::{collections::BTreeSet, time::Duration};

use mooring_syntax::parse_duration;

use super::annotations;
use crate::v1beta2::VSphereCluster;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Policy {
    /// Whether lost machines are replaced and stuck guests restarted, or only reported.
    pub replace: bool,
    /// Whether a machine that keeps its host out of maintenance is replaced, or only reported.
    pub evacuate: bool,
    pub drift: OnDrift,
    /// Whether the control plane's VMs share a cluster module, whatever the feature gate says.
    pub spread_control_plane: bool,
    /// Whether a provisioned VM that is found off is powered on again.
    pub keep_powered_on: bool,
    /// Whether any certificate is to be accepted from vCenter, where nothing is named to trust.
    pub skip_certificate_check: bool,
    /// How long a worker's deletion waits for an unreachable workload cluster. For ever if unset.
    pub release_after: Option<Duration>,
    /// Machines and Nodes that are repaired in spite of a brake.
    pub released: BTreeSet<String>,
    /// Values that could not be read. Each falls back on the choice that does least.
    pub mistakes: Vec<String>,
}

/// What is done about a VM that no longer matches its spec.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OnDrift {
    Ignore,
    #[default]
    Report,
    /// A worker is replaced, and any other machine reported.
    Replace,
}

impl Policy {
    pub fn of(cluster: &VSphereCluster) -> Self {
        let mut mistakes = vec![];
        let mut choice = |key: &str, yes: &str, no: &str| {
            let value = annotations::get(cluster, key)?;
            if ![yes, no].iter().any(|known| value.eq_ignore_ascii_case(known)) {
                mistakes.push(format!("annotation {key} is {value:?}; write {yes} or {no}"));
            }
            Some(value.eq_ignore_ascii_case(yes))
        };
        let replace = choice(annotations::REPAIR, "replace", "report")
            .unwrap_or_else(|| annotations::has(cluster, annotations::CREATED_BY_MOORING));
        let evacuate = choice(annotations::MAINTENANCE, "replace", "report").unwrap_or(false);
        let ignores_drift = annotations::get(cluster, annotations::DRIFT)
            .is_some_and(|value| value.eq_ignore_ascii_case("ignore"));
        let drift = match () {
            () if ignores_drift => OnDrift::Ignore,
            () if choice(annotations::DRIFT, "replace", "report") == Some(true) => OnDrift::Replace,
            () => OnDrift::Report,
        };
        let spread_control_plane =
            choice(annotations::ANTI_AFFINITY, "control-plane", "none").unwrap_or(false);
        let keep_powered_on = choice(annotations::POWER_ON, "always", "once").unwrap_or(false);

        let skip_certificate_check =
            choice(annotations::CERTIFICATE_CHECK, "skip", "verify").unwrap_or(false);

        let key = annotations::RELEASE_AFTER;
        let release_after = annotations::get(cluster, key).and_then(|value| {
            let duration = parse_duration(value).ok();
            if duration.is_none() {
                mistakes
                    .push(format!("annotation {key} is {value:?}; write a time such as 30m or 2h"));
            }
            duration
        });

        let names = annotations::get(cluster, annotations::RELEASE_MACHINES).unwrap_or_default();
        let released = annotations::words(names).map(str::to_ascii_lowercase).collect();
        Self {
            replace,
            evacuate,
            drift,
            spread_control_plane,
            keep_powered_on,
            skip_certificate_check,
            release_after,
            released,
            mistakes,
        }
    }
}

pub const DEFAULT_BRAKE_PERCENT: u8 = 20;

/// Whether so many machines fail together that the brake holds.
pub fn is_too_many(failing: usize, total: usize, percent: u8) -> bool {
    // Machines that were replaced still count, so more than all can have failed.
    let total = total.max(1);
    failing > 1 && failing.min(total) * 100 > total * usize::from(percent)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored::annotations::{
        CREATED_BY_MOORING, POWER_ON, RELEASE_AFTER, RELEASE_MACHINES, REPAIR,
    };

    fn policy(settings: &[(&str, &str)]) -> Policy {
        let mut cluster = VSphereCluster::default();
        settings.iter().for_each(|(key, value)| annotations::set(&mut cluster, key, *value));
        Policy::of(&cluster)
    }

    #[test]
    fn only_clusters_that_mooring_created_are_repaired_by_default() {
        assert_eq!(policy(&[]), Policy::default());
        assert!(policy(&[(CREATED_BY_MOORING, "true")]).replace);
        assert!(!policy(&[(CREATED_BY_MOORING, "true"), (REPAIR, "report")]).replace);
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        let typed = [
            (REPAIR, " Replace\r\n"),
            (POWER_ON, "ALWAYS"),
            (annotations::MAINTENANCE, "Replace "),
            (annotations::DRIFT, "Ignore\n"),
            (annotations::ANTI_AFFINITY, "Control-Plane"),
            (RELEASE_AFTER, "30M\n"),
            (annotations::CERTIFICATE_CHECK, " Skip"),
            (RELEASE_MACHINES, "Web-1, web-2\nweb-3,"),
        ];
        let expected = Policy {
            replace: true,
            evacuate: true,
            drift: OnDrift::Ignore,
            spread_control_plane: true,
            keep_powered_on: true,
            skip_certificate_check: true,
            release_after: Some(Duration::from_secs(1800)),
            released: ["web-1", "web-2", "web-3"].map(String::from).into(),
            mistakes: vec![],
        };
        assert_eq!(policy(&typed), expected);
    }

    #[test]
    fn a_mistake_is_named_and_does_least() {
        let policy =
            policy(&[(CREATED_BY_MOORING, "true"), (REPAIR, "reprot"), (RELEASE_AFTER, "30")]);
        assert_eq!((policy.replace, policy.release_after), (false, None));
        assert!(
            policy.mistakes[0].contains("reprot") && policy.mistakes[1].contains(RELEASE_AFTER)
        );
    }
}
