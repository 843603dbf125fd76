//! The layer that lets a call in: the caller has the role, and is within its limits.

use std::{
    sync::Arc,
    task::{Context, Poll},
};

use futures::{
    StreamExt,
    future::{self, BoxFuture},
};
use http::{Request, Response};
use http_body_util::{BodyExt, BodyStream, StreamBody};
use mooring_limits::{Budget, Reservation};
use mooring_proto::v1::Problem;
use parking_lot::Mutex;
use tonic::{Status, body::Body};
use tower::Service;
use tracing::Instrument;

use super::methods::{Method, MethodKind};
use crate::access::{Audit, Audited, Caller, Ticket, out_of_memory};

#[derive(Clone)]
pub struct Admission<S> {
    pub inner: S,
    /// For requests and pages.
    pub budget: Budget,
}

/// What a call holds of the gateway's limits, until its reply has been taken.
pub struct Admitted {
    pub _ticket: Ticket,
    pub memory: Reservation,
}

/// Bounded by the count of calls, so that a lookup is never refused for want of memory.
const FREE_BYTES: usize = 4096;
/// A request is buffered, decoded, and copied into its plan.
const COPIES: usize = 3;

/// Charges for a request as it arrives, so that one that stalls counts too.
fn charged(body: Body, admitted: Arc<Mutex<Admitted>>) -> Body {
    let mut received = 0;
    let frames = BodyStream::new(body).map(move |frame| {
        received +=
            frame.as_ref().ok().and_then(|frame| frame.data_ref()).map_or(0, |data| data.len());
        let bytes = COPIES * received.saturating_sub(FREE_BYTES);
        admitted.lock().memory.resize(bytes).map_err(out_of_memory)?;
        frame
    });
    Body::new(StreamBody::new(frames))
}

fn admit(caller: &Caller, method: Method) -> Result<Ticket, Problem> {
    let quota =
        if method.kind == MethodKind::Watch { &caller.watches } else { &caller.quotas.calls };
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
        self.inner.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        let refuse = |status: Status| Box::pin(future::ok(status.into_http()));
        let caller = request.extensions().get::<Arc<Caller>>();
        let Some((caller, method)) = caller.zip(Method::at(request.uri().path())) else {
            return refuse(Status::unimplemented("this gateway has no such method"));
        };
        let admitted = match admit(caller, method) {
            Ok(ticket) => Arc::new(Mutex::new(Admitted {
                _ticket: ticket,
                memory: self.budget.open(&caller.name),
            })),
            Err(problem) => return refuse(problem.into()),
        };
        request.extensions_mut().insert(method);
        request.extensions_mut().insert(admitted.clone());
        let call = self.inner.call(request.map(|body| charged(body, admitted.clone())));
        if method.kind == MethodKind::Change {
            let detached = tokio::spawn(async move { (call.await, admitted).0 }.in_current_span());
            let panicked = |_| Ok(Status::internal("the call panicked").into_http());
            return Box::pin(async move { detached.await.unwrap_or_else(panicked) });
        }
        Box::pin(async move {
            // The places go with the reply, which a stream or a client that does not read keeps alive.
            let hold = move |frame| {
                let _held = &admitted;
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
