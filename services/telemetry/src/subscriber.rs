//! Installs the log writer and the trace exporter.

use std::{io, time::Duration};

use mooring_syntax::text::printable;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::{Level, Metadata};
use tracing_subscriber::{Layer, filter::filter_fn, layer::SubscriberExt, util::SubscriberInitExt};

use crate::{LogFormat, TelemetryFlags, exporter::tracer_provider};

/// Events with this target are logged whatever the level.
pub const AUDIT_TARGET: &str = "audit";
/// Spans with this target only put their fields on log lines.
pub const LOG_ONLY_TARGET: &str = "log_only";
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
    let mut warnings = vec![];
    let provider = tracer_provider(service_name, &mut warnings)?;
    let traces = tracing_opentelemetry::layer()
        .with_tracer(provider.tracer(service_name))
        .with_location(false)
        .with_threads(false)
        .with_target(false)
        .with_tracked_inactivity(false)
        .with_filter(filter_fn(is_ours));

    let writer = tracing_subscriber::fmt::layer().with_writer(|| PrintableLines);
    let logs = match flags.log_format {
        LogFormat::Json => writer.json().flatten_event(true).with_current_span(false).boxed(),
        LogFormat::Text => writer.with_ansi(false).boxed(),
    };
    let levels = flags.log_level.clone();
    let logs = logs.with_filter(filter_fn(move |meta| {
        if meta.is_span() {
            // Whatever the level: a span's fields, the trace id among them, belong on warnings too.
            return is_ours(meta) || meta.target() == LOG_ONLY_TARGET;
        }
        meta.target() == AUDIT_TARGET
            || !belongs_to(meta.target(), &WIRE_LEVEL_CRATES)
                && levels.would_enable(meta.target(), meta.level())
    }));

    tracing_subscriber::registry().with(logs).with(traces).try_init()?;
    warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    Ok(Tracing(provider))
}

/// Standard error, on which no name from outside can steer a terminal or pose as another line.
/// Each write is one whole event.
struct PrintableLines;

impl io::Write for PrintableLines {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let line = printable(String::from_utf8_lossy(event).trim_end()) + "\n";
        io::stderr().write_all(line.as_bytes()).map(|()| event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn is_ours(meta: &Metadata<'_>) -> bool {
    *meta.level() <= Level::INFO && belongs_to(meta.target(), &OWN_CRATES)
}

fn belongs_to(target: &str, crates: &[&str]) -> bool {
    crates.iter().any(|name| target.starts_with(name))
}
