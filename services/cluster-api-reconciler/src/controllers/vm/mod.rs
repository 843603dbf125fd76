//! The VM controller: one VSphereVM, one virtual machine.
//!
//! A pass looks the VM up ([`finding`]), weighs the answer ([`evidence`]), and
//! takes at most one step ([`decide`]). The gateway's events bring the next pass.

mod act;
mod bootstrap;
mod cloning;
mod decide;
mod deletion;
mod disks;
mod evidence;
mod finding;
mod finishing;
mod guest;
mod hardware;
mod memberships;
mod memory;
mod metadata;
mod observe;
mod running;
mod situation;
mod status;
mod step;
#[cfg(test)]
mod tests;
mod validation;

pub use cloning::{cpus, memory_mib};
pub use decide::{Action, Decision, Need, decide};
pub use evidence::{Gone, Verdict, weigh};
pub use finding::{Answer, Finding, identity};
pub use guest::{NETWORK_OUTAGE, TOOLS_SILENT};
pub use memory::{FullDatastores, Memory, MissingTimer};
pub use metadata::network_digest;
pub use observe::Observation;
pub use validation::has_prefix;

use super::{Controller, PassResult};
use crate::{
    context::Context,
    state::{Key, Sighting},
    world::World,
};

pub(super) async fn reconcile(context: &Context<impl World>, key: &Key) -> PassResult {
    let Some(vm) = context.objects.vms.get(key) else {
        if context.memory.vms.lock().remove(key).is_some() {
            context.memory.stand_ins.lock().remove(key);
        }
        context.memory.patience.forget(Controller::Vm, key);
        context.memory.waits.end(Controller::Vm, key);
        context.record_sighting(key, None, Sighting::Unknown);
        return Ok(None);
    };
    let mut observation = observe::observe(context, vm).await;
    loop {
        let decision = decide(&observation, &context.settings, context.now());
        match decision.action {
            // Each need is met once, and `decide` does not ask for what it has.
            Some(Action::Observe(need)) => observe::meet(context, need, &mut observation).await?,
            _ => return act::act(context, observation, decision).await,
        }
    }
}
