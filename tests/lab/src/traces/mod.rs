//! An OTLP receiver that keeps the spans it is sent, or hands them to a Jaeger.

mod jaeger;

use std::{collections::BTreeMap, fs, io, path::Path, sync::Arc};

use anyhow::Result;
use futures::stream;
use mooring_tls::{Acceptor, Files, TlsListener};
use opentelemetry_proto::tonic::{
    collector::trace::v1::{
        ExportTraceServiceRequest, ExportTraceServiceResponse,
        trace_service_server::{TraceService, TraceServiceServer},
    },
    common::v1::{KeyValue, any_value::Value},
    trace::{v1 as wire, v1::status::StatusCode},
};
use parking_lot::Mutex;
use prost::Message;
use tokio::{net::TcpListener, task::JoinSet};
use tonic::{
    Request, Response, Status,
    codegen::Bytes,
    service::Routes,
    transport::{Identity, Server, ServerTlsConfig, server::TcpIncoming},
};

use crate::Authority;

pub use jaeger::{Jaeger, Step};

/// A finished span. Ids are in hexadecimal.
#[derive(Clone, Debug)]
pub struct Span {
    pub service: String,
    pub name: String,
    pub trace_id: String,
    pub id: String,
    pub parent_id: String,
    pub kind: wire::span::SpanKind,
    /// In microseconds since 1970.
    pub period: std::ops::Range<u64>,
    /// A failure is under `error`.
    pub attributes: BTreeMap<String, String>,
    pub events: Vec<(u64, String)>,
}

/// Receives spans until dropped.
pub struct Traces {
    endpoint: String,
    spans: Arc<Mutex<Vec<Span>>>,
    _server: JoinSet<Result<(), tonic::transport::Error>>,
}

impl Traces {
    pub fn start() -> Result<Self> {
        Self::forwarding(None)
    }

    fn forwarding(to: Option<jaeger::Inlet>) -> Result<Self> {
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into())?;
        let endpoint = format!("http://{}", incoming.local_addr()?);
        let spans = Arc::default();
        let service = TraceServiceServer::new(Receiver { kept: Arc::clone(&spans), to });
        let mut server = JoinSet::new();
        server.spawn(Server::builder().serve_with_incoming(service, incoming));
        Ok(Self { endpoint, spans, _server: server })
    }

    /// Serves gRPC, or else HTTP, with a certificate from this authority.
    pub async fn over_tls(authority: &Authority, directory: &Path, is_grpc: bool) -> Result<Self> {
        authority.issue("collector", directory, None)?;
        let (chain, key) = (directory.join("tls.crt"), directory.join("tls.key"));
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let (endpoint, spans) = (format!("https://{}", listener.local_addr()?), Arc::default());
        let (receiver, mut server) =
            (Receiver { kept: Arc::clone(&spans), to: None }, JoinSet::new());
        if is_grpc {
            let tls = ServerTlsConfig::new()
                .identity(Identity::from_pem(fs::read(chain)?, fs::read(key)?));
            let service = TraceServiceServer::new(receiver);
            server.spawn(
                Server::builder()
                    .tls_config(tls)?
                    .serve_with_incoming(service, TcpIncoming::from(listener)),
            );
        } else {
            let receiver = Arc::new(receiver);
            let take = async move |body: Bytes| match ExportTraceServiceRequest::decode(body) {
                Ok(request) if receiver.export(Request::new(request.clone())).await.is_ok() => {
                    reqwest::StatusCode::OK
                }
                _ => reqwest::StatusCode::BAD_REQUEST,
            };
            let routes = Routes::from(axum::Router::new().route(
                "/v1/traces",
                axum::routing::post(move |body| {
                    let take = take.clone();
                    async move { take(body).await }
                }),
            ));
            let listener = TlsListener::new(
                listener,
                Acceptor::load(Files { chain, key, authorities: None }).await?,
            );
            let incoming = stream::unfold(listener, async |mut listener| {
                Some((Ok::<_, io::Error>(listener.accept().await.0), listener))
            });
            server.spawn(
                Server::builder()
                    .accept_http1(true)
                    .add_routes(routes)
                    .serve_with_incoming(incoming),
            );
        }
        Ok(Self { endpoint, spans, _server: server })
    }

    pub fn endpoint(&self) -> &str {
        &self.endpoint
    }

    pub fn spans(&self) -> Vec<Span> {
        self.spans.lock().clone()
    }
}

struct Receiver {
    kept: Arc<Mutex<Vec<Span>>>,
    to: Option<jaeger::Inlet>,
}

#[tonic::async_trait]
impl TraceService for Receiver {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        for batch in request.into_inner().resource_spans {
            let resource = texts(batch.resource.unwrap_or_default().attributes);
            let service = resource.get("service.name").cloned().unwrap_or_default();
            let spans = batch.scope_spans.into_iter().flat_map(|scope| scope.spans);
            let spans: Vec<_> = spans.map(|span| Span::new(&service, span)).collect();
            match &self.to {
                Some(jaeger) => jaeger
                    .send(&spans)
                    .await
                    .map_err(|error| Status::unavailable(error.to_string()))?,
                None => self.kept.lock().extend(spans),
            }
        }
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}

impl Span {
    fn new(service: &str, span: wire::Span) -> Self {
        let kind = span.kind();
        let mut attributes = texts(span.attributes);
        let failure = span.status.filter(|status| status.code() == StatusCode::Error);
        attributes.extend(failure.map(|status| ("error".to_owned(), status.message)));
        let events = span.events.into_iter().map(|event| {
            let fields =
                texts(event.attributes).into_iter().map(|(key, value)| format!(" {key}={value}"));
            (event.time_unix_nano / 1000, event.name + &fields.collect::<String>())
        });
        Self {
            service: service.to_owned(),
            name: span.name,
            trace_id: hex(&span.trace_id),
            id: hex(&span.span_id),
            parent_id: hex(&span.parent_span_id),
            kind,
            period: span.start_time_unix_nano / 1000..span.end_time_unix_nano / 1000,
            attributes,
            events: events.collect(),
        }
    }
}

fn texts(pairs: Vec<KeyValue>) -> BTreeMap<String, String> {
    let text = |value| match value {
        Value::StringValue(text) => text,
        Value::IntValue(number) => number.to_string(),
        Value::BoolValue(truth) => truth.to_string(),
        other => format!("{other:?}"),
    };
    pairs.into_iter().filter_map(|pair| Some((pair.key, text(pair.value?.value?)))).collect()
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
