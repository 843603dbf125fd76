//! `LibraryService`.

use mooring_proto::v1::{library_service_server::LibraryService, *};
use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    access::{Audit, Audited},
    identity::optional_id,
    library::{delete_import, list_imports},
    problem::invalid,
};

#[tonic::async_trait]
impl LibraryService for Api {
    async fn list_library_imports(
        &self,
        request: Request<ListLibraryImportsRequest>,
    ) -> Reply<ListLibraryImportsResponse> {
        let (call, request) = self.open(request)?;
        let connection = call.connection(&request.parent)?;
        let imports =
            connection.with_inventory(None, |inventory, _| Ok(list_imports(inventory))).await?;
        Ok(Response::new(ListLibraryImportsResponse { imports }))
    }

    async fn delete_library_import(
        &self,
        request: Request<DeleteLibraryImportRequest>,
    ) -> Reply<DeleteLibraryImportResponse> {
        let (call, request) = self.open(request)?;
        let audit =
            Audit { object: request.reference.clone(), ..call.audit(&request.parent, None) };
        let delete = async {
            call.caller.require_any_vm("delete an import")?;
            let id = optional_id("reference", "VirtualMachine", &request.reference)?;
            let id = id.ok_or_else(|| invalid("reference", "is required"))?;
            delete_import(&*call.connection(&request.parent)?, &id).await
        };
        delete.await.audit(&audit)?;
        Ok(Response::new(DeleteLibraryImportResponse {}))
    }
}
