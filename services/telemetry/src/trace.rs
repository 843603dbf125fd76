//! Trace ids, for logs and for vCenter's own.

use opentelemetry::{
    Context,
    trace::{Status, TraceContextExt},
};
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

/// The current trace's id in hexadecimal, if there is one.
pub fn current_trace_id() -> Option<String> {
    Context::map_current(trace_id)
}

/// Fills the span's empty `trace_id` field, so that every log line under it shows the id.
pub fn record_trace_id(span: &Span) {
    if let Some(id) = trace_id(&span.context()) {
        span.record("trace_id", id);
    }
}

/// Marks a span as failed. `kind` is a fault's or an error reason's name.
pub fn record_failure(span: &Span, kind: &str, message: &str) {
    span.set_attribute("error.type", kind.to_owned());
    span.set_status(Status::error(message.to_owned()));
}

fn trace_id(context: &Context) -> Option<String> {
    let span = context.span();
    span.span_context().is_valid().then(|| span.span_context().trace_id().to_string())
}
