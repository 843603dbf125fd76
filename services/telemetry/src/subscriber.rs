//! Installs the log writer and the trace exporter.

use std::{env, io, time::Duration};

use anyhow::Context;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::{Resource, trace::SdkTracerProvider};
use tracing::{Level, Metadata};
use tracing_subscriber::{Layer, filter::filter_fn, layer::SubscriberExt, util::SubscriberInitExt};

use crate::{LogFormat, TelemetryFlags};

/// Events with this target are logged whatever the level.
pub const AUDIT_TARGET: &str = "audit";
/// Never logged: these libraries can print whole messages, secrets included.
const WIRE_LEVEL_CRATES: [&str; 5] = ["h2", "hyper", "rustls", "tower_http", "kube_client"];
/// Only our own spans are exported: those of libraries would bury them.
const OWN_CRATES: [&str; 3] = ["mooring", "vcenter_gateway", "cluster_api_reconciler"];

pub struct Tracing(SdkTracerProvider);

impl Tracing {
    /// Exports the last spans, without letting a dead collector hold up the exit.
    pub fn flush(self) {
        if let Err(error) = self.0.shutdown_with_timeout(Duration::from_secs(2)) {
            tracing::warn!(%error, "the last spans were not exported");
        }
    }
}

pub fn install(service_name: &'static str, flags: &TelemetryFlags) -> anyhow::Result<Tracing> {
    let provider = tracer_provider(service_name)?;
    let traces = tracing_opentelemetry::layer()
        .with_tracer(provider.tracer(service_name))
        .with_location(false)
        .with_threads(false)
        .with_tracked_inactivity(false)
        .with_filter(filter_fn(is_ours));

    let writer = tracing_subscriber::fmt::layer().with_writer(io::stderr);
    let logs = match flags.log_format {
        LogFormat::Json => writer.json().flatten_event(true).with_current_span(false).boxed(),
        LogFormat::Text => writer.with_ansi(io::IsTerminal::is_terminal(&io::stderr())).boxed(),
    };
    let levels = flags.log_level.clone();
    let logs = logs.with_filter(filter_fn(move |meta| {
        if meta.is_span() {
            // Whatever the level: a span's fields, the trace id among them, belong on warnings too.
            return is_ours(meta);
        }
        meta.target() == AUDIT_TARGET
            || !belongs_to(meta.target(), &WIRE_LEVEL_CRATES)
                && levels.would_enable(meta.target(), meta.level())
    }));

    tracing_subscriber::registry().with(logs).with(traces).try_init()?;
    Ok(Tracing(provider))
}

fn is_ours(meta: &Metadata<'_>) -> bool {
    *meta.level() <= Level::INFO && belongs_to(meta.target(), &OWN_CRATES)
}

fn belongs_to(target: &str, crates: &[&str]) -> bool {
    crates.iter().any(|name| target.starts_with(name))
}

/// Spans get ids even with no collector, so that log lines can be joined by them.
fn tracer_provider(service_name: &'static str) -> anyhow::Result<SdkTracerProvider> {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let mut resource = Resource::builder();
    if !is_set("OTEL_SERVICE_NAME") {
        resource = resource.with_service_name(service_name);
    }
    let mut provider = SdkTracerProvider::builder().with_resource(resource.build());
    if is_set("OTEL_EXPORTER_OTLP_ENDPOINT") || is_set("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") {
        let exporter = opentelemetry_otlp::SpanExporter::builder()
            .with_tonic()
            .build()
            .context("the OTEL_EXPORTER_OTLP_* variables are not usable")?;
        provider = provider.with_batch_exporter(exporter);
    }
    Ok(provider.build())
}
