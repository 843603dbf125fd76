//! The gRPC server. Handlers check requests and hand them on; they decide nothing.

mod accept;
mod admission;
mod call;
mod connections;
mod diagnose;
mod inventory;
mod layers;
mod library;
mod methods;
mod operations;
mod placement;
mod tasks;
mod virtual_machines;
mod watch;

use std::{sync::Arc, time::Duration};

use mooring_proto::{
    FILE_DESCRIPTOR_SET,
    v1::{
        cluster_module_service_server::ClusterModuleServiceServer,
        connection_service_server::ConnectionServiceServer,
        inventory_service_server::InventoryServiceServer,
        library_service_server::LibraryServiceServer,
        operation_service_server::OperationServiceServer,
        placement_service_server::PlacementServiceServer, task_service_server::TaskServiceServer,
        virtual_machine_service_server::VirtualMachineServiceServer,
    },
};
use mooring_telemetry::GrpcServerTraceLayer;
use tokio_util::sync::CancellationToken;
use tonic::{Response, Status, transport::Server};

use crate::{
    access::AllowedAddresses,
    connection::Connections,
    flags::Options,
    metrics::Metrics,
    operation::Operations,
    placement::{Modules, VmGroupEditor},
};

pub use accept::accept;

/// Finds clients that have died, whose watches would keep a session open.
const KEEPALIVE: Duration = Duration::from_secs(30);

/// Bounds what one TCP connection can have open, even of a client with no role.
const MAX_STREAMS: u32 = 4096;

type Reply<T> = Result<Response<T>, Status>;

/// What every handler works with.
#[derive(Clone)]
pub struct Api {
    pub connections: Arc<Connections>,
    pub operations: Arc<Operations>,
    pub allowed_addresses: Arc<AllowedAddresses>,
    pub groups: Arc<VmGroupEditor>,
    pub modules: Arc<Modules>,
    pub shutdown: CancellationToken,
}

/// Serves until `api.shutdown` is cancelled, and the calls in progress have been answered.
pub async fn serve(
    incoming: accept::Incoming,
    api: Api,
    options: Options,
    metrics: Arc<Metrics>,
) -> anyhow::Result<()> {
    let (health, health_service) = tonic_health::server::health_reporter();
    health.set_serving::<ConnectionServiceServer<Api>>().await;
    health.set_serving::<OperationServiceServer<Api>>().await;
    health.set_serving::<VirtualMachineServiceServer<Api>>().await;
    health.set_serving::<PlacementServiceServer<Api>>().await;
    health.set_serving::<ClusterModuleServiceServer<Api>>().await;
    health.set_serving::<LibraryServiceServer<Api>>().await;
    health.set_serving::<TaskServiceServer<Api>>().await;
    health.set_serving::<InventoryServiceServer<Api>>().await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let (shutdown, budget) = (api.shutdown.clone(), api.connections.budgets.requests.clone());
    Server::builder()
        .http2_keepalive_interval(Some(KEEPALIVE))
        .max_concurrent_streams(MAX_STREAMS)
        .layer(GrpcServerTraceLayer { is_quiet: |path| path.ends_with("/LookupVirtualMachine") })
        .layer(layers::measure(metrics))
        .layer(layers::deadline(options.request_timeout, shutdown.clone()))
        .layer(tower::layer::layer_fn(move |inner| admission::Admission {
            inner,
            budget: budget.clone(),
        }))
        .add_service(health_service)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?)
        .add_service(ConnectionServiceServer::new(api.clone()))
        .add_service(OperationServiceServer::new(api.clone()))
        .add_service(PlacementServiceServer::new(api.clone()))
        .add_service(ClusterModuleServiceServer::new(api.clone()))
        .add_service(LibraryServiceServer::new(api.clone()))
        .add_service(TaskServiceServer::new(api.clone()))
        .add_service(InventoryServiceServer::new(api.clone()))
        .add_service(VirtualMachineServiceServer::new(api))
        .serve_with_incoming_shutdown(incoming, shutdown.cancelled())
        .await?;
    Ok(())
}
