//! `OperationService`.

use std::time::Duration;

use mooring_proto::v1::{
    CancelOperationRequest, GetOperationRequest, ListOperationsRequest, ListOperationsResponse,
    Operation, WaitOperationRequest, operation_service_server::OperationService,
};
use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    access::{Audit, Audited},
    request::{PageRequest, optional_duration},
};

const DEFAULT_WAIT: Duration = Duration::from_secs(30);
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// An operation that can stop does so at once, and the reply should show that.
const CANCEL_WAIT: Duration = Duration::from_millis(500);

#[tonic::async_trait]
impl OperationService for Api {
    async fn get_operation(&self, request: Request<GetOperationRequest>) -> Reply<Operation> {
        let (call, request) = self.open(request)?;
        let operation = self.operations.get(&call.caller, &request.name)?;
        let is_own = operation.client == call.caller.name;
        Ok(Response::new(if is_own { operation.get() } else { operation.status() }))
    }

    async fn list_operations(
        &self,
        request: Request<ListOperationsRequest>,
    ) -> Reply<ListOperationsResponse> {
        let (call, request) = self.open(request)?;
        let page = PageRequest::parse(request.page_size, &request.page_token)?;
        let all = self.operations.on_connection(&call.connection(&request.parent)?.name);
        let rest = all
            .iter()
            .filter(|operation| *operation.name > *page.after)
            .map(|operation| operation.status());
        let (operations, next_page_token) = page.fill(rest, |operation| &operation.name);
        call.page(ListOperationsResponse { operations, next_page_token })
    }

    async fn wait_operation(&self, request: Request<WaitOperationRequest>) -> Reply<Operation> {
        let (call, request) = self.open(request)?;
        let timeout = optional_duration("timeout", request.timeout)?.unwrap_or(DEFAULT_WAIT);
        let timeout = timeout.min(LONGEST_WAIT);
        let operation = self.operations.get(&call.caller, &request.name)?;
        Ok(Response::new(if operation.client == call.caller.name {
            operation.wait(timeout).await
        } else {
            operation.wait_without_renewing(timeout).await
        }))
    }

    async fn cancel_operation(&self, request: Request<CancelOperationRequest>) -> Reply<Operation> {
        let (call, request) = self.open(request)?;
        let mut audit = Audit { operation: request.name.clone(), ..call.audit("", None) };
        let cancelled = self.operations.get(&call.caller, &request.name).and_then(|operation| {
            audit.connection.clone_from(&operation.connection.name);
            audit.vm = operation.status().vm.unwrap_or_default();
            if operation.client != call.caller.name {
                call.caller.require_any_vm("cancel another client's operation")?;
            }
            operation.cancel();
            Ok(operation)
        });
        Ok(Response::new(cancelled.audit(&audit)?.wait(CANCEL_WAIT).await))
    }
}
