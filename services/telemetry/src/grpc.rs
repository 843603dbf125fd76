//! Tower layers that carry a trace across gRPC, in W3C `traceparent` headers.

use std::{
    pin::Pin,
    task::{Context, Poll},
};

use http::{HeaderMap, HeaderName, HeaderValue, Request, Response};
use opentelemetry::{
    Context as TraceContext,
    context::FutureExt,
    propagation::{Extractor, Injector, TextMapPropagator},
};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tonic::{Code, Status};
use tower::{Layer, Service};
use tracing::{Instrument, Span, field::Empty};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::{durable_trace::records_under, is_recording, record_failure, record_trace_id};

/// Gives each outgoing call a client span, and sends its context along.
#[derive(Debug, Clone, Copy)]
pub struct GrpcClientTraceLayer;

/// Gives each incoming call a server span under the caller's.
#[derive(Debug, Clone, Copy)]
pub struct GrpcServerTraceLayer {
    /// Whether the call at a path logs nothing, and so needs a span only for a collector.
    pub is_quiet: fn(&str) -> bool,
}

impl<S> Layer<S> for GrpcClientTraceLayer {
    type Service = Traced<S>;

    fn layer(&self, inner: S) -> Traced<S> {
        Traced { inner, side: Side::Client }
    }
}

impl<S> Layer<S> for GrpcServerTraceLayer {
    type Service = Traced<S>;

    fn layer(&self, inner: S) -> Traced<S> {
        Traced { inner, side: Side::Server(*self) }
    }
}

/// A service whose calls run in spans. A span ends with the response's headers,
/// so a long stream does not hold one open.
#[derive(Debug, Clone)]
pub struct Traced<S> {
    inner: S,
    side: Side,
}

#[derive(Debug, Clone, Copy)]
enum Side {
    Client,
    Server(GrpcServerTraceLayer),
}

impl<S, In, Out> Service<Request<In>> for Traced<S>
where
    S: Service<Request<In>, Response = Response<Out>>,
    S::Future: Send + 'static,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = Pin<Box<dyn Future<Output = Result<S::Response, S::Error>> + Send>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, request: Request<In>) -> Self::Future {
        let (mut head, body) = request.into_parts();
        let (path, headers) = (head.uri.path(), &mut head.headers);
        let span = match self.side {
            Side::Client => client_span(path, headers),
            // Health probes and reflection would make a trace every few seconds.
            Side::Server(_) if path.starts_with("/grpc.") => Span::none(),
            Side::Server(layer) => {
                let parent = TraceContextPropagator::new().extract(&Headers(headers));
                if !records_under(&parent) && (layer.is_quiet)(path) {
                    let response = self.inner.call(Request::from_parts(head, body));
                    return Box::pin(response.with_context(parent));
                }
                server_span(path, parent)
            }
        };
        let response = span.in_scope(|| self.inner.call(Request::from_parts(head, body)));
        if span.is_none() {
            return Box::pin(response);
        }
        Box::pin(async move {
            let response = response.instrument(span.clone()).await;
            record_outcome(&span, response.as_ref().ok().map(Response::headers));
            response
        })
    }
}

fn rpc_span(kind: &'static str, path: &str) -> Span {
    let path = path.trim_start_matches('/');
    let (service, method) = path.split_once('/').unwrap_or_default();
    tracing::info_span!(
        "rpc",
        otel.name = path,
        otel.kind = kind,
        rpc.system = "grpc",
        rpc.service = service,
        rpc.method = method,
        trace_id = Empty,
    )
}

fn client_span(path: &str, headers: &mut HeaderMap) -> Span {
    let span = if is_recording() { rpc_span("client", path) } else { Span::none() };
    let context = if span.is_none() { TraceContext::current() } else { span.context() };
    TraceContextPropagator::new().inject_context(&context, &mut Headers(headers));
    span
}

fn server_span(path: &str, parent: TraceContext) -> Span {
    let span = rpc_span("server", path);
    // This fails only when tracing is off, and then there is nothing to join.
    let _ = span.set_parent(parent);
    record_trace_id(&span);
    span
}

/// A call that fails before its first message has its status in the headers.
fn record_outcome(span: &Span, headers: Option<&HeaderMap>) {
    let status = match headers {
        Some(headers) => Status::from_header_map(headers).unwrap_or_else(|| Status::ok("")),
        None => Status::unavailable("no answer"),
    };
    span.set_attribute("rpc.grpc.status_code", status.code() as i64);
    if status.code() != Code::Ok {
        record_failure(span, &format!("{:?}", status.code()), status.message());
    }
}

struct Headers<'a>(&'a mut HeaderMap);

impl Injector for Headers<'_> {
    fn set(&mut self, key: &str, value: String) {
        if let (Ok(key), Ok(value)) = (HeaderName::try_from(key), HeaderValue::try_from(value)) {
            self.0.insert(key, value);
        }
    }
}

impl Extractor for Headers<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.to_str().ok()
    }

    fn keys(&self) -> Vec<&str> {
        self.0.keys().map(HeaderName::as_str).collect()
    }
}
