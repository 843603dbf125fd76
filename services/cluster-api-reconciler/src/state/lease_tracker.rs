//! Tells from Node Leases which Nodes have fallen silent.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use uuid::Uuid;

use super::Node;

/// A Node's own clock is never trusted, so every time here but a renewal's is by ours.
#[derive(Clone, Default)]
pub struct LeaseTracker {
    /// By Node uid.
    leases: BTreeMap<String, Lease>,
}

#[derive(Clone, Copy)]
struct Lease {
    bios_uuid: Option<Uuid>,
    renewal: Option<Timestamp>,
    /// The first and the latest probe that showed this renewal.
    first_seen: Timestamp,
    last_seen: Timestamp,
    /// The last probe that showed the renewal before it.
    renewed_after: Option<Timestamp>,
}

impl LeaseTracker {
    /// Takes in one probe, and returns the Nodes with their `silent_since`.
    pub fn judge(
        &mut self,
        nodes: impl Iterator<Item = Node>,
        renewals: &BTreeMap<String, Timestamp>,
        probed: Timestamp,
        timeout: Duration,
    ) -> Vec<Node> {
        let before = std::mem::take(&mut self.leases);
        let judge = |node: Node| {
            let renewal = renewals.get(&node.name).copied();
            let lease = match before.get(&node.uid) {
                Some(&same) if same.renewal == renewal => Lease { last_seen: probed, ..same },
                earlier => Lease {
                    bios_uuid: node.bios_uuid,
                    renewal,
                    first_seen: probed,
                    last_seen: probed,
                    renewed_after: earlier.map(|earlier| earlier.last_seen),
                },
            };
            self.leases.insert(node.uid.clone(), lease);
            let since = lease.first_seen;
            Node { silent_since: (probed >= since + timeout).then_some(since), ..node }
        };
        nodes.map(judge).collect()
    }

    /// The last signs of life, for an outage to keep: see [`Outage::renewed_after`](super::Outage).
    pub fn into_last_signs(self) -> BTreeMap<Uuid, Timestamp> {
        self.leases
            .into_values()
            .filter_map(|lease| lease.bios_uuid.zip(lease.renewed_after))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn silence_is_measured_by_our_clock_whatever_the_nodes_says() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let mut leases = LeaseTracker::default();
        let mut probe = |now, renewed| {
            let node = Node { name: "n".into(), uid: "u".into(), ..Node::default() };
            let renewals = [("n".to_owned(), at(renewed))].into();
            leases.judge([node].into_iter(), &renewals, at(now), Duration::from_secs(30))[0]
                .silent_since
        };
        assert_eq!(probe(9000, 1), None, "an old renewal may be a slow clock");
        assert_eq!(probe(9020, 21), None);
        assert_eq!(probe(9049, 21), None);
        assert_eq!(probe(9050, 21), Some(at(9020)));
        assert_eq!(probe(9060, 61), None);
    }
}
