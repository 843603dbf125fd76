//! A real Jaeger, with its query API and its web page.
//!
//! The packaged build predates OTLP, and a newer one takes 8 minutes to compile and has no page.
//! So the lab's receiver takes the services' OTLP, and passes it on in Zipkin's format.

use std::{collections::BTreeMap, path::Path, time::Duration};

use anyhow::{Context, Result, ensure};
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Span, Traces};
use crate::{
    http::{self, Http},
    ports::Port,
    process::Process,
    tools,
};

/// It opens all of these, wanted or not, and by default on every interface.
const LISTENERS: [&str; 10] = [
    "query.http-server.host-port",
    "collector.zipkin.host-port",
    "admin.http.host-port",
    "query.grpc-server.host-port",
    "collector.grpc-server.host-port",
    "collector.http-server.host-port",
    "http-server.host-port",
    "processor.jaeger-binary.server-host-port",
    "processor.jaeger-compact.server-host-port",
    "processor.zipkin-compact.server-host-port",
];

pub struct Jaeger {
    /// Of its web page.
    pub url: String,
    /// For [`crate::Service::trace_to`].
    pub receiver: Traces,
    query: Http,
    _process: Process,
    _ports: Vec<Port>,
}

/// A span as Jaeger returns it.
#[derive(Debug, Clone)]
pub struct Step {
    /// The names from the root down, joined by ` > `, each gRPC span as `client METHOD` or `server METHOD`.
    /// A parent that Jaeger lacks is `?`.
    pub path: String,
    pub service: String,
    pub duration: Duration,
    pub tags: BTreeMap<String, Value>,
}

pub(super) struct Inlet(Http);

impl Jaeger {
    pub async fn start(directory: &Path) -> Result<Self> {
        let ports = (0..7).map(|_| Port::claim()).collect::<Result<Vec<_>>>()?;
        let mut command = tools::command("jaeger-all-in-one").await?;
        // The last three are UDP, which is how the lab claims its ports.
        let addresses = ports
            .iter()
            .map(ToString::to_string)
            .chain(std::iter::repeat("127.0.0.1:0".to_owned()));
        command.args(
            LISTENERS.iter().zip(addresses).map(|(flag, address)| format!("--{flag}={address}")),
        );
        command
            .arg(format!("--reporter.grpc.host-port={}", ports[4]))
            .arg("--memory.max-traces=20000");
        let process = Process::start(directory, "jaeger", command.env("JAEGER_DISABLED", "true"))?;
        let [url, inlet] = [&ports[0], &ports[1]].map(|port| format!("http://{port}"));
        let (query, inlet) = (Http::new(url.clone(), None)?, Inlet(Http::new(inlet, None)?));
        process
            .ready(async || inlet.send(&[]).await.and(query.text("/api/services").await))
            .await?;
        Ok(Self {
            url,
            receiver: Traces::forwarding(Some(inlet))?,
            query,
            _process: process,
            _ports: ports,
        })
    }

    /// The spans of a trace, in the order of their start.
    pub async fn trace(&self, id: &str) -> Result<Vec<Step>> {
        let reply: Value = self.query.get(&format!("/api/traces/{id}?raw=true")).await?;
        let trace = &reply["data"][0];
        let mut spans = trace["spans"].as_array().context("no spans")?.clone();
        spans.sort_by_key(|span| span["startTime"].as_u64());
        let step = |span: &Value| Step {
            path: path(span, &spans),
            service: text(&trace["processes"][text(&span["processID"])]["serviceName"]),
            duration: Duration::from_micros(span["duration"].as_u64().unwrap_or(0)),
            tags: tags(span),
        };
        Ok(spans.iter().map(step).collect())
    }

    /// Every trace of both services, as Jaeger's JSON.
    pub async fn everything(&self) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for service in ["cluster-api-reconciler", "vcenter-gateway"] {
            let reply: Value =
                self.query.get(&format!("/api/traces?service={service}&limit=20000")).await?;
            let traces = reply["data"].as_array().context("no traces")?;
            ensure!(!traces.is_empty(), "{service} has no traces");
            all.extend(traces.iter().cloned());
        }
        Ok(all)
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn tags(span: &Value) -> BTreeMap<String, Value> {
    let all = span["tags"].as_array().into_iter().flatten();
    all.map(|tag| (text(&tag["key"]), tag["value"].clone())).collect()
}

fn path(span: &Value, all: &[Value]) -> String {
    let tags = tags(span);
    let own = match (tags.get("span.kind"), tags.get("rpc.method")) {
        (Some(side), Some(method)) => format!("{} {}", text(side), text(method)),
        _ => text(&span["operationName"]),
    };
    match &span["references"][0]["spanID"] {
        Value::Null => own,
        id => {
            let parent = all.iter().find(|other| other["spanID"] == *id);
            format!("{} > {own}", parent.map_or("?".to_owned(), |parent| path(parent, all)))
        }
    }
}

impl Inlet {
    pub async fn send(&self, spans: &[Span]) -> Result<()> {
        let body: Vec<_> = spans.iter().map(zipkin).collect();
        http::send(self.0.request(Method::POST, "/api/v2/spans").json(&body)).await.map(drop)
    }
}

fn zipkin(span: &Span) -> Value {
    let mut tags = span.attributes.clone();
    if let Some(failure) = tags.remove("error") {
        tags.extend([
            ("error".to_owned(), "true".to_owned()),
            ("otel.status_description".to_owned(), failure),
        ]);
    }
    match span.kind {
        SpanKind::Client => tags.insert("span.kind".to_owned(), "client".to_owned()),
        SpanKind::Server => tags.insert("span.kind".to_owned(), "server".to_owned()),
        _ => None,
    };
    let events = span.events.iter().map(|(time, text)| json!({"timestamp": time, "value": text}));
    let mut zipkin = json!({
        "traceId": span.trace_id,
        "id": span.id,
        "name": span.name,
        "timestamp": span.period.start,
        "duration": span.period.end.saturating_sub(span.period.start).max(1),
        "localEndpoint": {"serviceName": span.service},
        "tags": tags,
        "annotations": events.collect::<Vec<_>>(),
    });
    if !span.parent_id.is_empty() {
        zipkin["parentId"] = span.parent_id.clone().into();
    }
    zipkin
}
