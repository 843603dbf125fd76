//! The layer that lets a call in: the caller has the role, and is within its limits.

use std::{
    sync::Arc,
    task::{Context, Poll},
};

use futures::future::{self, BoxFuture};
use http::{Request, Response};
use http_body_util::BodyExt;
use mooring_proto::v1::Problem;
use tonic::{Status, body::Body};
use tower::Service;
use tracing::Instrument;

use super::methods::{Method, MethodKind};
use crate::access::{Audit, Audited, Caller, Ticket};

#[derive(Clone)]
pub struct Admission<S>(pub S);

fn admit(caller: &Caller, method: Method) -> Result<Ticket, Problem> {
    let quota = if method.kind == MethodKind::Watch { &caller.watches } else { &caller.calls };
    let admitted = caller.require(method.role).and_then(|()| quota.take());
    match method.kind {
        MethodKind::Change | MethodKind::Operation => {
            admitted.audit_refusal(&Audit::new(&caller.name, method.name))
        }
        _ => admitted,
    }
}

impl<S> Service<Request<Body>> for Admission<S>
where
    S: Service<
            Request<Body>,
            Response = Response<Body>,
            Future: Send + 'static,
            Error: Send + 'static,
        >,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response<Body>, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        let refuse = |status: Status| Box::pin(future::ok(status.into_http()));
        let caller = request.extensions().get::<Arc<Caller>>();
        let Some((caller, method)) = caller.zip(Method::at(request.uri().path())) else {
            return refuse(Status::unimplemented("this gateway has no such method"));
        };
        let ticket = match admit(caller, method) {
            Ok(ticket) => ticket,
            Err(problem) => return refuse(problem.into()),
        };
        request.extensions_mut().insert(method);
        let call = self.0.call(request);
        if method.kind == MethodKind::Change {
            let detached = tokio::spawn(async move { (call.await, ticket).0 }.in_current_span());
            let panicked = |_| Ok(Status::internal("the call panicked").into_http());
            return Box::pin(async move { detached.await.unwrap_or_else(panicked) });
        }
        Box::pin(async move {
            // The ticket goes with the reply, which a stream or a client that does not read keeps alive.
            let hold = move |frame| {
                let _held = &ticket;
                frame
            };
            let response = call.await?;
            // A failure is complete in its headers, and clients expect no body after those.
            if response.headers().contains_key("grpc-status") {
                Ok(response)
            } else {
                Ok(response.map(|body| Body::new(body.map_frame(hold))))
            }
        })
    }
}
