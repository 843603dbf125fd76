//! What the reconciler makes of a lookup, by its own rules.

use cluster_api_reconciler::{
    rules::absence::{self, Gone, Verdict},
    state::Heartbeat,
};
use mooring_api::status::reason::Reason;
use mooring_proto::v1::lookup_virtual_machine_response::Answer;

pub enum Forecast {
    Gone(Gone),
    /// The VM cannot be found, and its Node is alive.
    NodeAlive,
    /// The VM cannot be found, and may be running elsewhere.
    InDoubt,
    NotMissing,
}

impl Forecast {
    pub fn of(answer: Option<&Answer>, is_node_ready: bool) -> Self {
        let heartbeat = if is_node_ready { Heartbeat::Alive } else { Heartbeat::NoNode };
        match absence::forecast(&answer.cloned().into(), heartbeat) {
            Verdict::Gone(gone) => Self::Gone(gone),
            Verdict::Suspect { reason: Reason::NodeStillAlive, .. } => Self::NodeAlive,
            Verdict::Suspect { .. } => Self::InDoubt,
            _ => Self::NotMissing,
        }
    }
}
