//! Says when the loss of one host would stop the control plane.

use mooring_api::status::{conditions::CONTROL_PLANE_SPREAD, reason::Reason, wait::Wait};

use super::plan::{Notice, Plan};
use crate::rules::{spread::crowded_host, view::View};

pub fn decide(view: &View, plan: &mut Plan) {
    let Some((host, members)) = crowded_host(view, view.external_etcd) else { return };
    let mut names: Vec<_> = members.iter().map(|member| member.name()).collect();
    names.sort();
    let loss = if view.external_etcd { "every API server" } else { "etcd its quorum" };
    let what = format!(
        "The host {} runs the control plane machines {}, so its failure would cost {loss}. Migrate them to different hosts",
        host.name,
        names.join(", ")
    );
    plan.cluster_notices
        .insert(CONTROL_PLANE_SPREAD, Notice { reason: Reason::SharedHost, wait: Wait::on(what) });
}
