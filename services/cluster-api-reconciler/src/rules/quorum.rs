//! Whether a control plane can do without one of its machines.

use mooring_api::external::capi::{Cluster, KubeadmControlPlane};

use super::view::Member;
use crate::{
    runtime::{
        context::Context,
        world::{ApiError, World},
    },
    state::Key,
};

/// The other control plane machines.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Quorum {
    pub others: usize,
    pub healthy: usize,
    /// Then one API server is enough.
    pub external_etcd: bool,
}

impl Quorum {
    pub fn among<'a>(others: impl Iterator<Item = &'a Member>, external_etcd: bool) -> Self {
        let health: Vec<_> = others.map(Member::is_healthy).collect();
        Self {
            others: health.len(),
            healthy: health.iter().filter(|&&is_healthy| is_healthy).count(),
            external_etcd,
        }
    }

    /// A majority of the members that would remain. Either result is a clause for a message.
    pub fn after_removal(self) -> Result<String, String> {
        self.majority_of(self.others)
    }

    /// A majority of all, since a member that restarts keeps its vote.
    pub fn during_restart(self) -> Result<String, String> {
        self.majority_of(self.others + 1)
    }

    fn majority_of(self, members: usize) -> Result<String, String> {
        let Self { others, healthy, external_etcd } = self;
        let needed = if external_etcd { 1 } else { members / 2 + 1 };
        let count = format!("{healthy} of the other {others} control plane machines are healthy");
        if healthy >= needed {
            Ok(count)
        } else if others == 0 {
            Err("it is the only control plane machine".into())
        } else {
            Err(format!("{count}, and at least {needed} must be"))
        }
    }
}

/// Only a KubeadmControlPlane is known to say so.
pub async fn has_external_etcd(
    context: &Context<impl World>,
    cluster: &Cluster,
) -> Result<bool, ApiError> {
    let named = &cluster.spec.control_plane_ref;
    if named.kind != "KubeadmControlPlane" {
        return Ok(false);
    }
    let found =
        context.world.read::<KubeadmControlPlane>(&Key::beside(cluster, &named.name)).await?;
    Ok(found.is_some_and(|control_plane| control_plane.has_external_etcd()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_healthy_members_always_outnumber_the_rest(others in 0..9usize, unhealthy in 0..9usize) {
            let healthy = others.saturating_sub(unhealthy);
            let quorum = Quorum { others, healthy, external_etcd: false };
            prop_assert_eq!(quorum.after_removal().is_ok(), healthy > others - healthy);
            prop_assert_eq!(quorum.during_restart().is_ok(), healthy > others - healthy + 1);
            let external = Quorum { external_etcd: true, ..quorum };
            prop_assert_eq!(external.after_removal().is_ok(), healthy > 0);
        }
    }
}
