//! Tells from Node Leases which Nodes have fallen silent.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;

use super::Node;

/// By Node uid: the renewal last seen, and when we first saw it. A Node's own clock is never trusted.
#[derive(Clone, Default)]
pub struct LeaseTracker(BTreeMap<String, (Option<Timestamp>, Timestamp)>);

impl LeaseTracker {
    /// Takes in one probe, and returns the Nodes with their `silent_since`.
    pub fn judge(
        &mut self,
        nodes: impl Iterator<Item = Node>,
        renewals: &BTreeMap<String, Timestamp>,
        probed: Timestamp,
        timeout: Duration,
    ) -> Vec<Node> {
        let before = std::mem::take(&mut self.0);
        let judge = |node: Node| {
            let renewal = renewals.get(&node.name).copied();
            let since = before
                .get(&node.uid)
                .filter(|(seen, _)| *seen == renewal)
                .map_or(probed, |&(_, since)| since);
            self.0.insert(node.uid.clone(), (renewal, since));
            Node { silent_since: (probed >= since + timeout).then_some(since), ..node }
        };
        nodes.map(judge).collect()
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
            let node =
                Node { name: "n".into(), uid: "u".into(), bios_uuid: None, silent_since: None };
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
