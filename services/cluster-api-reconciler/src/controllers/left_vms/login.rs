//! Finds a login with which to look for a VM that has no object.

use super::Record;
use crate::{
    rules::{debts, vcenter_access},
    runtime::{
        context::Context,
        world::{Access, Session, World},
    },
};

/// That of the record's cluster, or else its cluster's shared credentials, or else a neighbour's in
/// its namespace. An error says why there is none, unless a connection is still being made.
pub(super) fn session(
    context: &Context<impl World>,
    record: &Record,
) -> Result<Session, Option<String>> {
    let Record { key, left, cluster } = record;
    let is_right = |session: &Session| {
        left.vcenter.as_ref().is_none_or(|vcenter| vcenter.eq_ignore_ascii_case(&session.vcenter))
    };
    let lent_by = |cluster: &_| {
        vcenter_access::sessions(context, cluster).into_iter().flatten().find(is_right)
    };
    if let Some(own) = cluster.as_deref().and_then(lent_by) {
        return Ok(own);
    }

    let mut cause = Some("its cluster's credentials have gone, and no other cluster in its namespace reaches its vCenter".to_owned());
    if let Some(shared) = left.debt.as_ref().and_then(|debt| debt.login.as_ref()) {
        context.world.attach(
            key,
            debts::logins_after(&context.objects, &context.settings, &left.namespace, shared),
        );
        cause = match context.world.access(key, &Default::default()) {
            Access::Ready(session) if is_right(&session) => return Ok(session),
            Access::Ready(_) => Some(format!("{} now leads to another vCenter", shared.server)),
            Access::Failing(problem) => Some(format!("the login of its cluster fails: {problem}")),
            Access::Pending => None,
        };
    }

    let mut neighbours = context.objects.vsphere_clusters.all();
    neighbours.retain(|cluster| cluster.metadata.namespace.as_ref() == Some(&left.namespace));
    neighbours.iter().find_map(|cluster| lent_by(cluster)).ok_or(cause)
}
