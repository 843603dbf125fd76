//! The labels that the reconciler keeps on a VM. `keeper` says which installation may destroy it,
//! and is how two installations that hold copies of the same objects come to an agreement.

use std::{collections::BTreeMap, fmt, str::FromStr};

use jiff::Timestamp;
use kube::ResourceExt;

use crate::{external::capi, relations, v1beta2::VSphereVM};

pub const KEEPER: &str = "keeper";
pub const NAMESPACE: &str = "namespace";
pub const CLUSTER: &str = "cluster";
pub const MACHINE: &str = "machine";

/// The namespace whose uid tells one management cluster from another.
pub const SYSTEM_NAMESPACE: &str = "kube-system";

/// One namespace of one management cluster.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Home {
    /// The uid of [`SYSTEM_NAMESPACE`].
    pub cluster: String,
    pub namespace: String,
}

/// Who wrote a label, and when by their own clock.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Signature {
    pub home: Home,
    pub time: Timestamp,
}

/// Written as `CLUSTER/NAMESPACE/TIME`, and then the stance if it is not `Keeps`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Keeper {
    pub by: Signature,
    pub stance: Stance,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stance {
    /// It cloned the VM, or had it already.
    Keeps,
    /// Its object is a copy, and the original may object.
    Bids,
    /// A person handed the VM over.
    Adopts,
    /// It took the VM back from that bid.
    Refuses(Signature),
    /// That other one has the VM too, and came too late to take it back.
    ContestedBy(Signature),
}

impl Home {
    pub fn signs(&self, time: Timestamp) -> Signature {
        Signature { home: self.clone(), time: crate::status::conditions::whole_seconds(time).0 }
    }
}

impl Keeper {
    /// The keeper in a VM's labels, if they have one.
    pub fn among(labels: &BTreeMap<String, String>) -> Option<Result<Self, Unreadable>> {
        labels.get(KEEPER).map(|text| text.parse())
    }

    /// All the labels of this object's VM, beside those that others have written.
    pub fn labels(
        &self,
        vm: &VSphereVM,
        mut others: BTreeMap<String, String>,
    ) -> BTreeMap<String, String> {
        let cluster = vm.labels().get(capi::CLUSTER_NAME_LABEL).cloned().unwrap_or_default();
        let own = [
            (KEEPER, self.to_string()),
            (NAMESPACE, self.by.home.namespace.clone()),
            (CLUSTER, cluster),
        ];
        others.extend(own.map(|(key, value)| (key.to_owned(), value)));
        others
            .extend(relations::named_machine(vm).map(|name| (MACHINE.to_owned(), name.to_owned())));
        others
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Unreadable;

impl FromStr for Signature {
    type Err = Unreadable;

    fn from_str(text: &str) -> Result<Self, Unreadable> {
        let [cluster, namespace, time] = text.split('/').collect::<Vec<_>>()[..] else {
            return Err(Unreadable);
        };
        let home = Home { cluster: cluster.to_owned(), namespace: namespace.to_owned() };
        Ok(Self { home, time: time.parse().map_err(|_| Unreadable)? })
    }
}

impl FromStr for Keeper {
    type Err = Unreadable;

    fn from_str(text: &str) -> Result<Self, Unreadable> {
        let words: Vec<_> = text.split_whitespace().collect();
        let (by, rest) = words.split_first().ok_or(Unreadable)?;
        let stance = match rest {
            [] => Stance::Keeps,
            ["bids"] => Stance::Bids,
            ["adopts"] => Stance::Adopts,
            ["refuses", other] => Stance::Refuses(other.parse()?),
            ["contested-by", other] => Stance::ContestedBy(other.parse()?),
            _ => return Err(Unreadable),
        };
        Ok(Self { by: by.parse()?, stance })
    }
}

impl fmt::Display for Home {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cluster, namespace } = self;
        write!(f, "the namespace {namespace} of the management cluster {cluster}")
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.home.cluster, self.home.namespace, self.time)
    }
}

impl fmt::Display for Keeper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let by = &self.by;
        match &self.stance {
            Stance::Keeps => write!(f, "{by}"),
            Stance::Bids => write!(f, "{by} bids"),
            Stance::Adopts => write!(f, "{by} adopts"),
            Stance::Refuses(other) => write!(f, "{by} refuses {other}"),
            Stance::ContestedBy(other) => write!(f, "{by} contested-by {other}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn signatures() -> impl Strategy<Value = Signature> {
        ("[0-9a-f-]{1,36}", "[a-z0-9-]{1,63}", 0..4_000_000_000i64).prop_map(
            |(cluster, namespace, second)| {
                Home { cluster, namespace }.signs(Timestamp::from_second(second).unwrap())
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_keeper_is_read_back(by in signatures(), other in signatures(), which in 0..5usize) {
            let stances = [Stance::Keeps, Stance::Bids, Stance::Adopts, Stance::Refuses(other.clone()), Stance::ContestedBy(other)];
            let keeper = Keeper { by, stance: stances[which].clone() };
            prop_assert_eq!(keeper.to_string().parse(), Ok(keeper));
        }
    }

    #[test]
    fn a_stance_of_a_later_release_is_not_taken_for_a_known_one() {
        for text in [
            "",
            "c/n",
            "c/n/soon",
            "c/n/2026-01-01T00:00:00Z lends",
            "c/n/2026-01-01T00:00:00Z refuses",
        ] {
            assert_eq!(text.parse::<Keeper>(), Err(Unreadable), "{text}");
        }
    }
}
