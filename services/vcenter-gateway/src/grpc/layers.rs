//! What is done around every call.

use std::{
    sync::Arc,
    task::{Context, Poll},
    time::{Duration, Instant},
};

use futures::future::BoxFuture;
use http::{Request, Response};
use mooring_proto::v1::{ErrorReason, Problem};
use tokio_util::sync::CancellationToken;
use tonic::{Code, Status, body::Body};
use tower::{Layer, Service};

use super::{methods::Method, operations::LONGEST_WAIT};
use crate::{metrics::Metrics, problem::shutting_down};

/// Ends a call that outlasts `limit`, or the gateway. A stream is limited only until it opens.
pub fn deadline(limit: Duration, shutdown: CancellationToken) -> Deadline<()> {
    Deadline { inner: (), limit, shutdown }
}

/// Counts and times calls.
pub fn measure(metrics: Arc<Metrics>) -> Measure<()> {
    Measure { inner: (), metrics }
}

#[derive(Clone)]
pub struct Deadline<S> {
    inner: S,
    limit: Duration,
    shutdown: CancellationToken,
}

impl<S> Layer<S> for Deadline<()> {
    type Service = Deadline<S>;

    fn layer(&self, inner: S) -> Deadline<S> {
        Deadline { inner, limit: self.limit, shutdown: self.shutdown.clone() }
    }
}

impl<S> Service<Request<Body>> for Deadline<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Future: Send + 'static>,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response<Body>, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let is_wait = request.uri().path().ends_with("/WaitOperation");
        let limit = if is_wait { self.limit + LONGEST_WAIT } else { self.limit };
        let call = tokio::time::timeout(limit, self.inner.call(request));
        let call = self.shutdown.clone().run_until_cancelled_owned(call);
        Box::pin(async move {
            let problem = match call.await {
                Some(Ok(response)) => return response,
                // Handlers wait for nothing but vCenter.
                Some(Err(_)) => {
                    let message = format!(
                        "vCenter did not answer within {}",
                        humantime::format_duration(limit)
                    );
                    Problem::new(ErrorReason::VcenterUnreachable, message)
                }
                None => shutting_down(),
            };
            Ok(Status::from(problem).into_http())
        })
    }
}

#[derive(Clone)]
pub struct Measure<S> {
    inner: S,
    metrics: Arc<Metrics>,
}

impl<S> Layer<S> for Measure<()> {
    type Service = Measure<S>;

    fn layer(&self, inner: S) -> Measure<S> {
        Measure { inner, metrics: self.metrics.clone() }
    }
}

impl<S> Service<Request<Body>> for Measure<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Future: Send + 'static>,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response<Body>, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        // A client can make up any path, and must not make up labels with it.
        let method = Method::at(request.uri().path()).map_or("unknown", |method| method.name);
        let (started, metrics) = (Instant::now(), self.metrics.clone());
        let call = self.inner.call(request);
        Box::pin(async move {
            let response = call.await?;
            let status = response.headers().get("grpc-status");
            let code = status.map_or(Code::Ok, |status| Code::from_bytes(status.as_bytes()));
            metrics.grpc_call_ended(method, code, started.elapsed());
            Ok(response)
        })
    }
}
