//! A request that the layers have let in.

use std::sync::Arc;

use mooring_proto::v1::{Problem, VmIdentity};
use parking_lot::Mutex;
use prost::Message;
use tonic::{Request, Response, Status};

use super::{
    Api, Reply,
    admission::Admitted,
    methods::{Method, MethodKind},
};
use crate::{
    access::{Audit, Caller, out_of_memory},
    connection::{Connection, InUse},
};

pub struct Call<'a> {
    api: &'a Api,
    pub caller: Arc<Caller>,
    method: Method,
    admitted: Arc<Mutex<Admitted>>,
}

impl Api {
    pub(super) fn open<T>(&self, request: Request<T>) -> Result<(Call<'_>, T), Status> {
        let (_, mut extensions, message) = request.into_parts();
        let known = extensions.remove().zip(extensions.remove()).zip(extensions.remove());
        let ((caller, method), admitted) =
            known.ok_or_else(|| Status::internal("the call was not admitted"))?;
        Ok((Call { api: self, caller, method, admitted }, message))
    }
}

impl Call<'_> {
    pub fn connection(&self, parent: &str) -> Result<InUse, Problem> {
        self.connection_in("parent", parent)
    }

    /// The same, for a name in another field.
    pub fn connection_in(&self, field: &str, name: &str) -> Result<InUse, Problem> {
        let connection = self.api.connections.get(&self.caller, field, name)?;
        self.count_against(&connection)?;
        connection.acquire_for_call()
    }

    /// A client that registers connections serves many tenants, and one's slow vCenter must not use
    /// up the client's own limits. So from here on, the call counts against that connection's.
    pub fn count_against(&self, connection: &Connection) -> Result<(), Problem> {
        if !connection.is_configured() && self.method.kind != MethodKind::Watch {
            let mut admitted = self.admitted.lock();
            let ticket = connection.quotas_of(&self.caller).calls.take()?;
            let memory =
                connection.budgets.requests.reserve(&connection.name, admitted.memory.bytes());
            *admitted = Admitted { _ticket: ticket, memory: memory.map_err(out_of_memory)? };
        }
        Ok(())
    }

    /// Counts a page against the client's memory until it has been read.
    pub fn page<T: Message>(&self, page: T) -> Reply<T> {
        self.admitted.lock().memory.grow(2 * page.encoded_len()).map_err(out_of_memory)?;
        Ok(Response::new(page))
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
