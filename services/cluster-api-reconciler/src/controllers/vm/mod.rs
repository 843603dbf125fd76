//! The VM controller: one VSphereVM, one virtual machine.
//!
//! A reconcile looks the VM up ([`lookup`]), weighs the answer, and takes at most one step
//! ([`decide`]) of one of the [`phases`]. The gateway's events bring the next reconcile.

mod act;
mod decide;
mod drift;
mod guest;
mod learn;
mod lookup;
mod needs;
mod observe;
mod phases;
mod situation;
mod spec;
mod state;
mod status;
mod steady_guest;
mod step;
#[cfg(test)]
mod tests;

use decide::{Action, Decision, Need, decide};
use observe::Observation;

use crate::{
    rules::permit::Acts,
    runtime::{context::Context, queue::ReconcileResult},
    state::{Controller, Key, VmState},
};

pub(super) use state::State;

pub(super) async fn reconcile(
    context: &Context<impl Acts>,
    state: &State,
    key: &Key,
) -> ReconcileResult {
    let Some(vm) = context.objects.vms.get(key) else {
        if state.vms.lock().remove(key).is_some() {
            context.stand_ins.remove(key);
        }
        context.status_debounce.forget(Controller::Vm, key);
        context.wait_spans.end(Controller::Vm, key);
        context.record_vm_state(key, None, VmState::Unknown);
        return Ok(None);
    };
    let mut observation = observe::observe(context, state, vm).await?;
    loop {
        let decision = decide(&observation, &context.settings, context.now());
        match decision.action {
            // Each need is met once, and `decide` does not ask for what it has.
            Some(Action::Observe(need)) => {
                needs::meet(context, state, need, &mut observation).await?
            }
            _ => return act::act(context, state, observation, decision).await,
        }
    }
}
