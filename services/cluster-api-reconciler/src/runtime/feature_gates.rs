//! CAPV's `--feature-gates`.

/// CAPV's gates for its work queues. Ours has one behaviour.
const WITHOUT_EFFECT: [&str; 2] = ["PriorityQueue", "ReconcilerRateLimiting"];
const NODE_ANTI_AFFINITY: &str = "NodeAntiAffinity";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct FeatureGates {
    pub node_anti_affinity: bool,
    /// Gates that were given and mean nothing here, to be logged.
    pub without_effect: Vec<&'static str>,
}

impl FeatureGates {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut gates = Self::default();
        for gate in text.split(',').map(str::trim).filter(|gate| !gate.is_empty()) {
            let malformed = || format!("write {gate:?} as NAME=true or NAME=false");
            let (name, value) = gate.split_once('=').ok_or_else(malformed)?;
            let on = value.trim().to_ascii_lowercase().parse().map_err(|_| malformed())?;
            let is = |known: &&str| name.trim().eq_ignore_ascii_case(known);
            match WITHOUT_EFFECT.into_iter().find(is) {
                Some(known) => gates.without_effect.push(known),
                None if is(&NODE_ANTI_AFFINITY) => gates.node_anti_affinity = on,
                None => {
                    return Err(format!(
                        "{name:?} is not a feature gate; the only one is {NODE_ANTI_AFFINITY}"
                    ));
                }
            }
        }
        Ok(gates)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn capvs_line_is_understood_and_a_mistake_is_named() {
        let gates = FeatureGates::parse("nodeantiaffinity = True,PriorityQueue=false,\n").unwrap();
        assert_eq!((gates.node_anti_affinity, gates.without_effect), (true, vec!["PriorityQueue"]));
        assert_eq!(FeatureGates::parse(""), Ok(FeatureGates::default()));
        for mistake in ["NodeAntiAffinity", "NodeAntiAffinity=maybe", "NodeAffinity=true"] {
            assert!(FeatureGates::parse(mistake).unwrap_err().contains("Affinity"), "{mistake}");
        }
    }
}
