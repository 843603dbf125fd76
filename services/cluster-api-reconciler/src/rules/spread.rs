//! Whether a control plane would outlast the loss of any one host.

use std::collections::BTreeMap;

use super::view::{Member, View};
use crate::state::Host;

/// Whether losing so many of its machines stops a control plane.
pub fn stops_control_plane(lost: usize, machines: usize, external_etcd: bool) -> bool {
    let needed = if external_etcd { 1 } else { machines / 2 + 1 };
    lost > 0 && machines.saturating_sub(lost) < needed
}

/// The host whose loss would stop the control plane, and the machines on it.
///
/// A control plane of one has no choice, and one with an even number is in the middle of a change.
pub fn crowded_host(view: &View, external_etcd: bool) -> Option<(&Host, Vec<&Member>)> {
    let members: Vec<_> = view.members.iter().filter(|member| member.is_control_plane()).collect();
    if members.len() < 3
        || members.len() % 2 == 0
        || members.iter().any(|member| member.is_deleting())
    {
        return None;
    }
    let mut by_host: BTreeMap<_, (&Host, Vec<_>)> = BTreeMap::new();
    for &member in &members {
        if let Some(host) = member.vm_state.guest().and_then(|guest| guest.host.as_ref()) {
            by_host.entry(host.id).or_insert((host, vec![])).1.push(member);
        }
    }
    by_host
        .into_values()
        .find(|(_, on_it)| stops_control_plane(on_it.len(), members.len(), external_etcd))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn it_stops_unless_those_that_remain_outnumber_the_lost(lost in 1..8usize, remaining in 0..8usize) {
            prop_assert_eq!(stops_control_plane(lost, lost + remaining, false), remaining <= lost);
            prop_assert_eq!(stops_control_plane(lost, lost + remaining, true), remaining == 0);
        }
    }
}
