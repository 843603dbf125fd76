//! `ConnectionService`.

use mooring_proto::v1::{
    Connection, DeleteConnectionRequest, GetConnectionRequest, ListConnectionsRequest,
    ListConnectionsResponse, Problem, RegisterConnectionRequest,
    connection_service_server::ConnectionService,
};
use mooring_vsphere::{InvalidTrust, Trust};
use tonic::{Request, Response, Status};

use super::Api;
use crate::{
    connection::{InvalidSetting, Settings},
    problem::{invalid, shutting_down},
    request::Page,
};

#[tonic::async_trait]
impl ConnectionService for Api {
    async fn register_connection(
        &self,
        request: Request<RegisterConnectionRequest>,
    ) -> Result<Response<Connection>, Status> {
        let settings = settings(request.into_inner()).map_err(name_the_field)?;
        let derive = tokio::task::spawn_blocking(|| (settings.derive_id(), settings));
        let (id, settings) = derive.await.map_err(|_| shutting_down())?;
        let connection = self.connections.register(&id, settings)?;
        connection.settle().await;
        Ok(Response::new(connection.describe(&connection.state())))
    }

    async fn get_connection(
        &self,
        request: Request<GetConnectionRequest>,
    ) -> Result<Response<Connection>, Status> {
        let connection = self.connections.get("name", &request.get_ref().name)?;
        Ok(Response::new(connection.describe(&connection.state())))
    }

    async fn list_connections(
        &self,
        request: Request<ListConnectionsRequest>,
    ) -> Result<Response<ListConnectionsResponse>, Status> {
        let request = request.get_ref();
        let page = Page::parse(request.page_size, &request.page_token)?;
        let rest = self.connections.all().into_iter().filter(|c| *c.name > *page.after);
        let (connections, next_page_token) =
            page.fill(rest.map(|c| c.describe(&c.state())), |c| &c.name);
        Ok(Response::new(ListConnectionsResponse { connections, next_page_token }))
    }

    async fn delete_connection(
        &self,
        request: Request<DeleteConnectionRequest>,
    ) -> Result<Response<()>, Status> {
        Ok(Response::new(self.connections.delete(&request.get_ref().name)?))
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
