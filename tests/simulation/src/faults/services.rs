//! Faults of our two services, and of their connections.

use super::{Fault, Loss, Mend};
use crate::{
    event_queue::{MINUTE, SECOND, SimEvent, Stimulus},
    model::{Kind, Model},
};

impl Model {
    /// Like its siblings, it returns what was struck, if anything was.
    pub(super) fn strike_service(&mut self, fault: Fault) -> Option<String> {
        match fault {
            Fault::ReconcilerCrash if self.process.running => self.crash_reconciler(),
            Fault::GatewayCrash if !self.gateway.down => {
                self.crash_gateway();
                let outage = self.random.span(100, 15 * MINUTE);
                self.events.after(outage, SimEvent::Mend(Mend::GatewayReturns));
            }
            Fault::VCenterOutage if !self.vcenter.unreachable => {
                self.set_vcenter_unreachable(true);
                self.mend_later(Mend::VCenterReturns);
            }
            Fault::LostRequest => self.storm.loss = Some(Loss::Request),
            Fault::LostReply => self.storm.loss = Some(Loss::Reply),
            Fault::SlowClone => self.vcenter.next_clone_is_slow = true,
            Fault::WebhooksDown if !self.api.are_webhooks_down => {
                self.api.are_webhooks_down = true;
                self.mend_later(Mend::WebhooksReturn);
            }
            Fault::FailedTask => self.vcenter.next_task_fails = true,
            Fault::StalledWatch if self.process.running => {
                let kind = self.random.pick(&Kind::ALL);
                return self.stall_watch(kind);
            }
            _ => return None,
        }
        Some(String::new())
    }

    pub(super) fn stall_watch(&mut self, kind: Kind) -> Option<String> {
        let now = self.now();
        let until = Some(&mut self.process.stalled_until[kind as usize]).filter(|at| **at < now)?;
        let stall = self.random.span(4 * SECOND, MINUTE);
        *until = now + stall;
        let end = self.random.pick(&[Stimulus::WatchDelivers(kind), Stimulus::WatchRelists(kind)]);
        self.events.stimulate(stall, end);
        Some(format!("{kind:?} for {stall} ms"))
    }
}
