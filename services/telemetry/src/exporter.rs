//! Where spans go, by the standard `OTEL_*` variables.

use std::{
    env,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use mooring_syntax::{pem, text::clipped};
use opentelemetry::{Key, KeyValue, trace::TracerProvider};
use opentelemetry_otlp::{
    OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, Protocol, SpanExporter, WithExportConfig, WithHttpConfig,
    WithTonicConfig,
};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    trace::{self, SdkTracerProvider, SpanData},
};
use tonic::transport::{Certificate, ClientTlsConfig, Identity};

use crate::durable_trace::{Ids, TRACER};

const GRPC: &str = "grpc";
const HTTP: &str = "http/protobuf";

/// Spans get ids even with no collector, so that log lines can be joined by them.
pub(crate) fn tracer_provider(
    service_name: &'static str,
    warnings: &mut Vec<String>,
) -> Result<SdkTracerProvider> {
    let builder = SdkTracerProvider::builder()
        .with_id_generator(Ids::default())
        .with_resource(resource(service_name));
    let Some(exporter) = exporter(warnings)? else { return Ok(builder.build()) };
    // It sends from a thread of its own, and drops what does not fit its queue.
    let provider = builder
        .with_batch_exporter(Logged { exporter, is_failing: AtomicBool::new(false) })
        .build();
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

/// These variables are often set for a whole cluster, so a value that we do not know only earns a warning.
fn exporter(warnings: &mut Vec<String>) -> Result<Option<SpanExporter>> {
    let lower = |value: Option<String>| value.map(|value| value.to_ascii_lowercase());
    if lower(variable("OTEL_SDK_DISABLED")).as_deref() == Some("true") {
        return Ok(None);
    }
    let is_on = match lower(variable("OTEL_TRACES_EXPORTER")).as_deref() {
        Some("none") => false,
        Some(kinds) if kinds.split(',').any(|kind| kind.trim() == "otlp") => true,
        other => {
            warnings.extend(other.map(|kind| format!("OTEL_TRACES_EXPORTER is {kind:?}, which is ignored; only otlp and none are known")));
            otlp("ENDPOINT").is_some()
        }
    };
    if !is_on {
        return Ok(None);
    }
    let protocol = lower(otlp("PROTOCOL")).unwrap_or_else(|| GRPC.to_owned());
    let used = if protocol.starts_with("http") { HTTP } else { GRPC };
    if protocol != used {
        warnings.push(format!(
            "OTEL_EXPORTER_OTLP_PROTOCOL is {protocol:?}, which is not supported, so {used} is used"
        ));
    }
    let built = if used == HTTP { over_http(Tls::read()?) } else { over_grpc(Tls::read()?) };
    built.map(Some).context("the OTEL_EXPORTER_OTLP_* variables are not usable")
}

/// PEM files. With no authority, an https collector is checked against the system's roots.
struct Tls {
    authority: Option<Vec<u8>>,
    /// A certificate and its key.
    identity: Option<(Vec<u8>, Vec<u8>)>,
}

impl Tls {
    fn read() -> Result<Self> {
        let read = |setting: &str| {
            let contents = otlp(setting).map(std::fs::read_to_string).transpose();
            let contents =
                contents.with_context(|| format!("cannot read OTEL_EXPORTER_OTLP_{setting}"))?;
            anyhow::Ok(contents.map(|text| pem::tidy(&text).into_bytes()))
        };
        let (certificate, key) = (read("CLIENT_CERTIFICATE")?, read("CLIENT_KEY")?);
        ensure!(
            certificate.is_some() == key.is_some(),
            "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and _CLIENT_KEY go together"
        );
        Ok(Self { authority: read("CERTIFICATE")?, identity: certificate.zip(key) })
    }
}

fn over_grpc(tls: Tls) -> Result<SpanExporter> {
    let exporter = SpanExporter::builder().with_tonic().with_protocol(Protocol::Grpc);
    let is_https =
        otlp("ENDPOINT").is_some_and(|url| url.to_ascii_lowercase().starts_with("https:"));
    let mut config = match tls.authority {
        Some(pem) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)),
        None if is_https || tls.identity.is_some() => ClientTlsConfig::new().with_native_roots(),
        None => return Ok(exporter.build()?),
    };
    if let Some((certificate, key)) = tls.identity {
        config = config.identity(Identity::from_pem(certificate, key));
    }
    Ok(exporter.with_tls_config(config).build()?)
}

fn over_http(tls: Tls) -> Result<SpanExporter> {
    // This fails only if a provider is installed already.
    #[allow(deprecated, reason = "ring is the one provider that the workspace builds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let timeout = otlp("TIMEOUT")
        .and_then(|millis| millis.parse().ok())
        .map_or(OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, Duration::from_millis);
    let mut client = reqwest::blocking::Client::builder().timeout(timeout);
    if let Some(pem) = tls.authority {
        client = client.tls_certs_only(reqwest::Certificate::from_pem_bundle(&pem)?);
    }
    if let Some((certificate, key)) = tls.identity {
        client = client.identity(reqwest::Identity::from_pem(&[certificate, key].concat())?);
    }
    // A blocking client cannot be made within the runtime.
    let client =
        thread::spawn(|| client.build()).join().ok().context("the HTTP client panicked")??;
    Ok(SpanExporter::builder()
        .with_http()
        .with_protocol(Protocol::HttpBinary)
        .with_http_client(client)
        .build()?)
}

/// Logs the first of a run of failed exports, and the end of that run.
#[derive(Debug)]
struct Logged {
    exporter: SpanExporter,
    is_failing: AtomicBool,
}

impl trace::SpanExporter for Logged {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let result = self.exporter.export(batch).await;
        match (&result, self.is_failing.swap(result.is_err(), Ordering::Relaxed)) {
            (Err(error), false) => tracing::warn!(
                error = clipped(&error.to_string(), 1000),
                "spans cannot be exported, and are dropped"
            ),
            (Ok(()), true) => tracing::info!("spans are exported again"),
            _ => {}
        }
        result
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }
}
