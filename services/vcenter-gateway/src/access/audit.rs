//! The audit log: a line for each change that is asked for, and one for its end.

use mooring_proto::v1::{Problem, VmIdentity};
use mooring_telemetry::{AUDIT_TARGET, current_trace_id};

/// Keeps a line short, whatever a refused request held.
const MAX_CHARS: usize = 256;

/// Who asked for what.
#[derive(Debug, Clone, Default)]
pub struct Audit {
    pub client: String,
    /// The gRPC method.
    pub action: String,
    pub connection: String,
    pub vm_name: String,
    pub vm: VmIdentity,
    /// A group, a module or a vCenter's address.
    pub object: String,
    pub operation: String,
}

/// Writes a call's outcome to the audit log, and passes it on.
pub trait Audited {
    /// Writes the line for a call that failed.
    fn audit_refusal(self, audit: &Audit) -> Self;
    /// Writes the line for a call that is over, either way.
    fn audit(self, audit: &Audit) -> Self;
}

impl<T> Audited for Result<T, Problem> {
    fn audit_refusal(self, audit: &Audit) -> Self {
        self.inspect_err(|problem| audit.write(problem.reason().wire_name()))
    }

    fn audit(self, audit: &Audit) -> Self {
        self.inspect(|_| audit.write("OK")).audit_refusal(audit)
    }
}

impl Audit {
    pub fn new(client: &str, action: &str) -> Self {
        Self { client: client.to_owned(), action: action.to_owned(), ..Self::default() }
    }

    pub fn write(&self, result: &str) {
        fn given(text: &str) -> Option<&str> {
            let end = text.char_indices().nth(MAX_CHARS).map_or(text.len(), |(at, _)| at);
            Some(&text[..end]).filter(|text| !text.is_empty())
        }
        tracing::info!(
            target: AUDIT_TARGET,
            client = self.client,
            action = self.action,
            connection = given(&self.connection),
            vm = given(&self.vm_name),
            reference = given(&self.vm.reference),
            instance_uuid = given(&self.vm.instance_uuid),
            bios_uuid = given(&self.vm.bios_uuid),
            object = given(&self.object),
            operation = given(&self.operation),
            result,
            trace_id = current_trace_id(),
            "audit"
        );
    }
}
