//! Where spans go, by the standard `OTEL_*` variables.

use std::env;

use anyhow::{Context, Result, ensure};
use opentelemetry::{Key, KeyValue, trace::TracerProvider};
use opentelemetry_otlp::{SpanExporter, WithTonicConfig};
use opentelemetry_sdk::{Resource, trace::SdkTracerProvider};
use tonic::transport::ClientTlsConfig;

use crate::durable_trace::{Ids, TRACER};

/// Spans get ids even with no collector, so that log lines can be joined by them.
pub(crate) fn tracer_provider(service_name: &'static str) -> Result<SdkTracerProvider> {
    let builder = SdkTracerProvider::builder()
        .with_id_generator(Ids::default())
        .with_resource(resource(service_name));
    let Some(exporter) = exporter()? else { return Ok(builder.build()) };
    // It sends from a thread of its own, and drops what does not fit its queue.
    let provider = builder.with_batch_exporter(exporter).build();
    TRACER.get_or_init(|| provider.tracer(service_name));
    Ok(provider)
}

fn resource(service_name: &'static str) -> Resource {
    let found = Resource::builder().build().get(&Key::new("service.name"));
    let resource = Resource::builder()
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
    if found.is_none_or(|name| name.as_str().starts_with("unknown_service")) {
        resource.with_service_name(service_name).build()
    } else {
        resource.build()
    }
}

fn variable(name: &str) -> Option<String> {
    Some(env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The setting for traces, or else the one for all signals.
fn otlp(setting: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{setting}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{setting}")))
}

fn exporter() -> Result<Option<SpanExporter>> {
    let is = |value: &Option<String>, wanted| {
        value.as_ref().is_some_and(|value| value.eq_ignore_ascii_case(wanted))
    };
    let kind = variable("OTEL_TRACES_EXPORTER");
    let is_off = is(&variable("OTEL_SDK_DISABLED"), "true") || is(&kind, "none");
    if is_off || kind.is_none() && otlp("ENDPOINT").is_none() {
        return Ok(None);
    }
    ensure!(kind.is_none() || is(&kind, "otlp"), "OTEL_TRACES_EXPORTER must be otlp or none");
    let protocol = otlp("PROTOCOL");
    ensure!(
        protocol.is_none() || is(&protocol, "grpc"),
        "OTEL_EXPORTER_OTLP_PROTOCOL must be grpc, which collectors serve on port 4317"
    );
    let mut exporter = SpanExporter::builder().with_tonic();
    if let Some(tls) = tls()? {
        exporter = exporter.with_tls_config(tls);
    }
    exporter.build().map(Some).context("the OTEL_EXPORTER_OTLP_* variables are not usable")
}

/// `None` leaves an https collector to the system's roots.
fn tls() -> Result<Option<ClientTlsConfig>> {
    let read = |setting: &str| {
        let contents = otlp(setting).map(std::fs::read).transpose();
        contents.with_context(|| format!("cannot read OTEL_EXPORTER_OTLP_{setting}"))
    };
    let (authority, certificate, key) =
        (read("CERTIFICATE")?, read("CLIENT_CERTIFICATE")?, read("CLIENT_KEY")?);
    ensure!(
        certificate.is_some() == key.is_some(),
        "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and _CLIENT_KEY go together"
    );
    let config = match (authority, &key) {
        (None, None) => return Ok(None),
        (None, Some(_)) => ClientTlsConfig::new().with_native_roots(),
        (Some(pem), _) => {
            ClientTlsConfig::new().ca_certificate(tonic::transport::Certificate::from_pem(pem))
        }
    };
    Ok(Some(match certificate.zip(key) {
        Some((certificate, key)) => {
            config.identity(tonic::transport::Identity::from_pem(certificate, key))
        }
        None => config,
    }))
}
