//! Takes a name out of `release-machines` once it has served, so that it lets no later failure
//! past the brake.

use kube::ResourceExt;
use mooring_api::stored::annotations;

use super::plan::Plan;
use crate::{
    rules::{permit::has_drifted, view::View},
    state::Reachability,
};

pub fn decide(view: &View, plan: &mut Plan) {
    let released = &view.policy.released;
    let wanted: Vec<_> =
        released.iter().map(String::as_str).filter(|name| may_need_it(view, name)).collect();
    if wanted.len() < released.len() {
        let mut pruned = Box::new((*view.vsphere_cluster).clone());
        if wanted.is_empty() {
            pruned.annotations_mut().remove(annotations::RELEASE_MACHINES);
        } else {
            annotations::set(&mut *pruned, annotations::RELEASE_MACHINES, wanted.join(","));
        }
        plan.pruned = Some(pruned);
    }
}

fn may_need_it(view: &View, name: &str) -> bool {
    if let Some(member) = view.members.iter().find(|member| member.name() == name) {
        return member.ghost || !member.is_healthy() || has_drifted(member);
    }
    match view.workload.as_deref() {
        Some(workload) if workload.reachability == Reachability::Reachable => {
            workload.nodes.iter().any(|node| node.name == name)
        }
        // It may be the name of a Node that cannot be seen now.
        Some(_) => true,
        None => false,
    }
}
