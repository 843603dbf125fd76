//! The logs and metrics of Mooring's own pods, read through the API server.

use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    api::{ListParams, LogParams},
};
use serde_json::json;

use super::Contents;
use crate::kubernetes::{CALL_TIMEOUT, Management, within};

const SELECTOR: &str = "app.kubernetes.io/name=mooring";
const METRICS_PORT: u16 = 8080;
const LOG_LINES: i64 = 20_000;

pub async fn add(contents: &mut Contents, management: &Management, namespace: Option<&str>) {
    let pods = match management.list::<Pod>(namespace, ListParams::default().labels(SELECTOR)).await
    {
        Ok(pods) if pods.is_empty() => {
            return contents
                .not_read
                .push(format!("logs and metrics: no pod has the label {SELECTOR}"));
        }
        Ok(pods) => pods,
        Err(error) => return contents.not_read.push(format!("logs and metrics: {error:#}")),
    };
    for pod in pods {
        let (namespace, name) = (pod.namespace().unwrap_or_default(), pod.name_any());
        let (api, folder) = (
            Api::<Pod>::namespaced(management.client.clone(), &namespace),
            format!("pods/{namespace}/{name}"),
        );
        let statuses = pod.status.and_then(|status| status.container_statuses).unwrap_or_default();
        // Its spec is left out, since its environment can hold a token for the tracing backend.
        contents.add_json(&format!("{folder}/containers.json"), Ok(json!(statuses)));
        for status in &statuses {
            for previous in
                [false, true].into_iter().filter(|&previous| !previous || status.restart_count > 0)
            {
                let params = LogParams {
                    container: Some(status.name.clone()),
                    previous,
                    tail_lines: Some(LOG_LINES),
                    ..Default::default()
                };
                let file = format!(
                    "{folder}/{}{}.log",
                    status.name,
                    if previous { "-previous" } else { "" }
                );
                contents.add(
                    &file,
                    within(CALL_TIMEOUT, api.logs(&name, &params)).await.map(String::into_bytes),
                );
            }
        }
        let metrics = async {
            let request = http::Request::get(format!(
                "/api/v1/namespaces/{namespace}/pods/{name}:{METRICS_PORT}/proxy/metrics"
            ))
            .body(vec![])?;
            Ok(within(CALL_TIMEOUT, management.client.request_text(request)).await?.into_bytes())
        };
        contents.add(&format!("{folder}/metrics.txt"), metrics.await);
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use kube::client::Body;

    use super::*;

    /// The lab has no kubelet to serve a log.
    #[tokio::test]
    async fn it_takes_logs_and_metrics_and_names_what_is_refused() {
        let api_server = tower::service_fn(async |request: http::Request<Body>| {
            let status = json!({"name": "main", "image": "mooring:1", "imageID": "", "ready": true, "restartCount": 1});
            let container = json!({"name": "main", "env": [{"name": "TOKEN", "value": "hunter2"}]});
            let pod = json!({"metadata": {"name": "p", "namespace": "n"}, "spec": {"containers": [container]}, "status": {"containerStatuses": [status]}});
            let (code, body) = match request.uri().path() {
                _ if request.uri().to_string().contains("previous=true") => {
                    (403, json!({"message": "forbidden", "code": 403}).to_string())
                }
                "/api/v1/pods" => (200, json!({"metadata": {}, "items": [pod]}).to_string()),
                "/api/v1/namespaces/n/pods/p/log" => (200, "a line".to_owned()),
                "/api/v1/namespaces/n/pods/p:8080/proxy/metrics" => (200, "a metric".to_owned()),
                other => panic!("{other}"),
            };
            Ok::<_, Infallible>(
                http::Response::builder().status(code).body(Body::from(body.into_bytes())).unwrap(),
            )
        });
        let management = Management {
            client: kube::Client::new(api_server, "n"),
            namespace: "n".into(),
            address: String::new(),
        };
        let mut contents = Contents::default();
        add(&mut contents, &management, None).await;

        let files: Vec<_> = contents
            .files
            .iter()
            .map(|(name, bytes)| (name.as_str(), str::from_utf8(bytes).unwrap()))
            .collect();
        assert!(files[0].1.contains("mooring:1") && !files[0].1.contains("hunter2"));
        assert_eq!(
            files[1..],
            [("pods/n/p/main.log", "a line"), ("pods/n/p/metrics.txt", "a metric")]
        );
        assert_eq!(contents.not_read, ["pods/n/p/main-previous.log: forbidden"]);
    }
}
