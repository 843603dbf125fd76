//! A request that the layers have let in.

use std::sync::Arc;

use mooring_proto::v1::{Problem, VmIdentity};
use tonic::{Request, Status};

use super::{Api, methods::Method};
use crate::{
    access::{Audit, Caller},
    connection::InUse,
};

pub struct Call<'a> {
    api: &'a Api,
    pub caller: Arc<Caller>,
    method: Method,
}

impl Api {
    pub(super) fn open<T>(&self, request: Request<T>) -> Result<(Call<'_>, T), Status> {
        let (_, mut extensions, message) = request.into_parts();
        let known = extensions.remove().zip(extensions.remove());
        let (caller, method) =
            known.ok_or_else(|| Status::internal("the call was not admitted"))?;
        Ok((Call { api: self, caller, method }, message))
    }
}

impl Call<'_> {
    pub fn connection(&self, parent: &str) -> Result<InUse, Problem> {
        self.api.connections.get(&self.caller, "parent", parent)?.acquire_for_call()
    }

    /// For a stream, which counts against its client's limit only.
    pub fn connection_to_watch(&self, parent: &str) -> Result<InUse, Problem> {
        Ok(self.api.connections.get(&self.caller, "parent", parent)?.acquire())
    }

    pub fn audit(&self, connection: &str, vm: Option<&VmIdentity>) -> Audit {
        Audit {
            connection: connection.to_owned(),
            vm: vm.cloned().unwrap_or_default(),
            ..Audit::new(&self.caller.name, self.method.name)
        }
    }
}
