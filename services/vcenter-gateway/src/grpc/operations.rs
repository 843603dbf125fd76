//! `OperationService`.

use std::time::Duration;

use mooring_proto::v1::{
    CancelOperationRequest, GetOperationRequest, Operation, WaitOperationRequest,
    operation_service_server::OperationService,
};
use tonic::{Request, Response, Status};

use super::Api;
use crate::request::optional_duration;

const DEFAULT_WAIT: Duration = Duration::from_secs(30);
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// An operation that can stop does so at once, and the reply should show that.
const CANCEL_WAIT: Duration = Duration::from_millis(500);

#[tonic::async_trait]
impl OperationService for Api {
    async fn get_operation(
        &self,
        request: Request<GetOperationRequest>,
    ) -> Result<Response<Operation>, Status> {
        Ok(Response::new(self.operations.get(&request.get_ref().name)?.get()))
    }

    async fn wait_operation(
        &self,
        request: Request<WaitOperationRequest>,
    ) -> Result<Response<Operation>, Status> {
        let request = request.get_ref();
        let timeout = optional_duration("timeout", request.timeout)?.unwrap_or(DEFAULT_WAIT);
        Ok(Response::new(self.operations.get(&request.name)?.wait(timeout.min(LONGEST_WAIT)).await))
    }

    async fn cancel_operation(
        &self,
        request: Request<CancelOperationRequest>,
    ) -> Result<Response<Operation>, Status> {
        let operation = self.operations.get(&request.get_ref().name)?;
        operation.cancel();
        Ok(Response::new(operation.wait(CANCEL_WAIT).await))
    }
}
