//! `ConnectionService`.

use mooring_proto::v1::{connection_service_server::ConnectionService, *};
use mooring_vsphere::{InvalidTrust, Trust};
use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    access::Audited,
    connection::{InvalidSetting, Settings},
    problem::{invalid, shutting_down},
    request::PageRequest,
};

#[tonic::async_trait]
impl ConnectionService for Api {
    async fn get_caller(&self, request: Request<GetCallerRequest>) -> Reply<Caller> {
        Ok(Response::new(self.open(request)?.0.caller.describe()))
    }

    async fn register_connection(
        &self,
        request: Request<RegisterConnectionRequest>,
    ) -> Reply<Connection> {
        let (call, request) = self.open(request)?;
        let mut audit = call.audit("", None);
        let register = async {
            let settings = settings(request).map_err(name_the_field)?;
            audit.object = format!("{} at {}", settings.username, settings.address);
            self.allowed_addresses.check(&settings.address)?;
            let caller = call.caller.clone();
            let derive =
                tokio::task::spawn_blocking(move || (settings.derive_id(&caller.name), settings));
            let (id, settings) = derive.await.map_err(|_| shutting_down())?;
            let connection = self.connections.register(&call.caller, &id, settings)?;
            audit.connection.clone_from(&connection.name);
            Ok(connection)
        };
        let connection = register.await.audit(&audit)?;
        // Past its limit, the answer only lacks the outcome of the login.
        if call.count_against(&connection).is_ok() {
            connection.settle().await;
        }
        Ok(Response::new(connection.describe(&connection.state())))
    }

    async fn get_connection(&self, request: Request<GetConnectionRequest>) -> Reply<Connection> {
        let (call, request) = self.open(request)?;
        let connection = self.connections.get(&call.caller, "name", &request.name)?;
        Ok(Response::new(connection.describe(&connection.state())))
    }

    async fn list_connections(
        &self,
        request: Request<ListConnectionsRequest>,
    ) -> Reply<ListConnectionsResponse> {
        let (call, request) = self.open(request)?;
        let page = PageRequest::parse(request.page_size, &request.page_token)?;
        let all = self.connections.open_to(&call.caller).into_iter();
        let rest = all.filter(|c| *c.name > *page.after).map(|c| c.describe(&c.state()));
        let (connections, next_page_token) = page.fill(rest, |c| &c.name);
        call.page(ListConnectionsResponse { connections, next_page_token })
    }

    async fn delete_connection(&self, request: Request<DeleteConnectionRequest>) -> Reply<()> {
        let (call, request) = self.open(request)?;
        let deleted = self.connections.delete(&call.caller, &request.name);
        Ok(Response::new(deleted.audit(&call.audit(&request.name, None))?))
    }
}

fn settings(request: RegisterConnectionRequest) -> Result<Settings, InvalidSetting> {
    let (trust, credential) =
        (request.trust.unwrap_or_default(), request.credential.unwrap_or_default());
    let bundle = Some(trust.ca_bundle.as_str()).filter(|bundle| !bundle.is_empty());
    let trust = Trust::new(bundle, &trust.thumbprints, trust.insecure)?;
    Settings::new(&request.address, trust, &credential.username, credential.password.into())
}

fn name_the_field(error: InvalidSetting) -> Problem {
    let field = match &error {
        InvalidSetting::Address(_) => "address",
        InvalidSetting::Trust(InvalidTrust::Thumbprint(_)) => "trust.thumbprints",
        InvalidSetting::Trust(InvalidTrust::Bundle) => "trust.ca_bundle",
        InvalidSetting::Trust(InvalidTrust::Contradictory) => "trust.insecure",
        InvalidSetting::Username => "credential.username",
        InvalidSetting::Password => "credential.password",
    };
    invalid(field, error)
}
