//! Takes what `mooring` has noted of people's commands into the cluster's history.

use kube::ResourceExt;
use mooring_api::{status::reason::Reason, stored::annotations::COMMAND_PREFIX};

use super::Plan;
use crate::{rules::view::View, runtime::world::Event};

pub fn decide(view: &View, plan: &mut Plan) {
    let own = &*view.vsphere_cluster;
    for (key, note) in own.annotations().iter().filter(|(key, _)| key.starts_with(COMMAND_PREFIX)) {
        plan.ledger.insert(key.clone(), None);
        plan.warnings.push(Event::new(own, Reason::CommandRun, note));
    }
}
