//! Traces that outlast a process.
//!
//! A [`DurableTrace`] is only an id, from which its root span's id follows. So any process that
//! knows the id can add spans, and whichever sees the end sends the root, long after its start.

use std::{
    cell::Cell,
    sync::{LazyLock, OnceLock},
    time::SystemTime,
};

use opentelemetry::{
    Context, KeyValue, SpanId, TraceFlags, TraceId,
    context::FutureExt,
    trace::{Span, SpanBuilder, SpanContext, SpanKind, Status, TraceContextExt, TraceState},
};
use opentelemetry_sdk::trace::{
    Config, IdGenerator, RandomIdGenerator, SamplingDecision, SdkTracer,
};

/// Set only if spans are exported.
pub(crate) static TRACER: OnceLock<SdkTracer> = OnceLock::new();

thread_local! {
    /// The SDK takes no ids but its generator's.
    static NEXT_ROOT: Cell<Option<DurableTrace>> = const { Cell::new(None) };
}

#[derive(Debug, Default)]
pub(crate) struct Ids(RandomIdGenerator);

impl IdGenerator for Ids {
    fn new_trace_id(&self) -> TraceId {
        NEXT_ROOT.get().map_or_else(|| self.0.new_trace_id(), |trace| trace.id)
    }

    fn new_span_id(&self) -> SpanId {
        NEXT_ROOT.get().map_or_else(|| self.0.new_span_id(), |trace| trace.root)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DurableTrace {
    id: TraceId,
    root: SpanId,
    is_recorded: bool,
}

pub struct FinishedSpan {
    pub name: String,
    pub start: SystemTime,
    pub attributes: Vec<(&'static str, String)>,
    pub failure: Option<String>,
}

impl DurableTrace {
    /// Every process samples an id alike, by `OTEL_TRACES_SAMPLER`.
    pub fn new(trace_id: u128) -> Self {
        static CONFIG: LazyLock<Config> = LazyLock::new(Config::default);
        let id = TraceId::from(trace_id);
        let sampled = CONFIG.sampler.should_sample(None, id, "", &SpanKind::Internal, &[], &[]);
        let is_recorded = sampled.decision == SamplingDecision::RecordAndSample;
        Self { id, root: SpanId::from(trace_id as u64), is_recorded }
    }

    /// It makes no spans, and gives work an id that joins its log lines.
    pub fn unsampled() -> Self {
        let ids = RandomIdGenerator::default();
        Self { id: ids.new_trace_id(), root: ids.new_span_id(), is_recorded: false }
    }

    /// The same trace under a root of its own, for something that can happen more than once.
    #[must_use]
    pub fn once_more(self) -> Self {
        Self { root: RandomIdGenerator::default().new_span_id(), ..self }
    }

    pub fn trace_id(self) -> String {
        self.id.to_string()
    }

    /// Makes the work's spans children of the root.
    pub fn includes<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        work.with_context(self.context())
    }

    /// Adds a span that ends now.
    pub fn add(self, finished: FinishedSpan) {
        self.send(finished, &self.context());
    }

    /// Sends the root span, which ends now.
    pub fn conclude(self, whole: FinishedSpan) {
        NEXT_ROOT.set(Some(self));
        self.send(whole, &Context::new());
        NEXT_ROOT.set(None);
    }

    fn context(self) -> Context {
        let flags = TraceFlags::default().with_sampled(self.is_recorded);
        let root = SpanContext::new(self.id, self.root, flags, true, TraceState::NONE);
        Context::new().with_remote_span_context(root)
    }

    fn send(self, finished: FinishedSpan, parent: &Context) {
        let Some(tracer) = TRACER.get().filter(|_| self.is_recorded) else { return };
        let attributes =
            finished.attributes.into_iter().map(|(key, value)| KeyValue::new(key, value));
        let mut span = SpanBuilder::from_name(finished.name)
            .with_start_time(finished.start.min(SystemTime::now()))
            .with_attributes(attributes)
            .start_with_context(tracer, parent);
        if let Some(failure) = finished.failure {
            span.set_status(Status::error(failure));
        }
        span.end();
    }
}

/// Keeps the current trace's id and makes no spans, for reads that would bury the changes.
pub fn unrecorded<F: Future>(work: F) -> impl Future<Output = F::Output> {
    let current = Context::map_current(|context| context.span().span_context().clone());
    let trace =
        DurableTrace { id: current.trace_id(), root: current.span_id(), is_recorded: false };
    if current.is_valid() { trace } else { DurableTrace::unsampled() }.includes(work)
}

/// Whether a span made now could reach a collector. One that cannot still costs some work.
pub fn is_recording() -> bool {
    Context::map_current(records_under)
}

pub(crate) fn records_under(parent: &Context) -> bool {
    let span = parent.span();
    TRACER.get().is_some() && (span.span_context().is_sampled() || !span.span_context().is_valid())
}
