//! What values do to the rendering.

use anyhow::{Context, Result};
use mooring_lab::{Chart, TempDirEnv};
use serde_json::{Value, json};

async fn render(values: &Value) -> Result<Chart> {
    Chart::render(&["--set-json", &values.to_string()]).await
}

pub async fn mistakes_are_refused_by_name(_: &TempDirEnv) -> Result<()> {
    let clients = |client: Value| json!({"gateway": {"clients": [client]}});
    for (values, expected) in [
        (json!({"image": {"repository": ""}}), "set image.repository"),
        (json!({"image": {"repository": "example.com/mooring:1"}}), "/image/repository"),
        (json!({"gateway": {"replica": 3}}), "'replica' not allowed"),
        (json!({"otel": {"ENDPOINT": "collector"}}), "'ENDPOINT' not allowed"),
        (clients(json!({"name": "mooring-reconciler", "role": "register"})), "is taken"),
        (clients(json!({"name": "a", "role": "read", "connections": ["b"]})), "connection \"b\""),
        (json!({"reconciler": {"extraArgs": ["--owner-name=b"]}}), "sets --owner-name itself"),
        (json!({"reconciler": {"env": [{"name": "POD_NAMESPACE"}]}}), "POD_NAMESPACE is set"),
    ] {
        let refusal = render(&values).await.err().with_context(|| format!("{values} passed"))?;
        assert!(refusal.to_string().contains(expected), "{refusal}");
    }
    Ok(())
}

pub async fn cert_manager_is_asked_for_every_certificate(_: &TempDirEnv) -> Result<()> {
    let chart = render(&json!({"certificates": {"source": "cert-manager"}})).await?;
    assert_eq!(chart.all("Secret").count(), 0);
    assert!(!json!(chart.objects).to_string().contains("\"caBundle\""));

    let by_the_pod = Chart::of_the_lab().await?.files("ConfigMap", "mooring-certificates")?;
    let plan: Value = serde_json::from_slice(&by_the_pod["plan.json"])?;
    let leaves = plan["leaves"].as_object().context("no leaves")?;
    assert_eq!(leaves.len(), 3);
    for name in leaves.keys().map(String::as_str).chain(["mooring-ca"]) {
        let spec = &chart.get("Certificate", name)?["spec"];
        assert_eq!(spec["secretName"], name);
        chart.get("Issuer", spec["issuerRef"]["name"].as_str().context("no issuer")?)?;
    }
    Ok(())
}

pub async fn values_reach_the_objects_as_written(_: &TempDirEnv) -> Result<()> {
    let awkward = "no: {{ \"a\" }} #'\\\n- b";
    let peer = json!({"namespaceSelector": {"matchLabels": {"team": "007"}}});
    let secret = json!({"name": "1e3", "key": "true"});
    let connection =
        json!({"name": "null", "address": "vc", "username": awkward, "passwordSecret": secret});
    let pod = json!({"podAnnotations": {"note": awkward}, "nodeSelector": {"pool": "010"}, "priorityClassName": "1"});
    let mut values = json!({
        "image": {"tag": "1.10", "pullSecrets": ["0"]},
        "ipv6": true,
        "otel": {"OTEL_RESOURCE_ATTRIBUTES": awkward, "OTEL_BSP_MAX_QUEUE_SIZE": 2_000_000},
        "gateway": pod,
        "reconciler": pod,
        "networkPolicy": {"gatewayFrom": [peer], "metricsFrom": [peer]},
        "monitoring": {"labels": {"release": "on"}},
    });
    values["gateway"]["connections"] = json!([connection]);
    values["gateway"]["clients"] = json!([{"name": "no", "role": "read", "connections": ["null"]}]);
    values["reconciler"]["antiAffinity"] = true.into();
    values["monitoring"]["docsURL"] = "https://wiki.invalid/m/".into();
    values["reconciler"]["extraArgs"] = json!(["--watch-filter=a"]);
    let chart = render(&values).await?;

    for name in ["mooring-gateway", "mooring-reconciler"] {
        let template = &chart.get("Deployment", name)?["spec"]["template"];
        let (spec, container) = (&template["spec"], &template["spec"]["containers"][0]);
        assert_eq!(template["metadata"]["annotations"]["note"], awkward);
        assert_eq!([&spec["nodeSelector"]["pool"], &spec["priorityClassName"]], ["010", "1"]);
        assert_eq!(spec["imagePullSecrets"], json!([{"name": "0"}]));
        assert_eq!(container["image"], "registry.invalid/mooring:1.10");
        let has =
            |list: &str, item| container[list].as_array().is_some_and(|all| all.contains(&item));
        assert!(has("env", json!({"name": "OTEL_RESOURCE_ATTRIBUTES", "value": awkward})));
        assert!(has("env", json!({"name": "OTEL_BSP_MAX_QUEUE_SIZE", "value": "2000000"})));
        assert!(has("args", json!("--diagnostics-address=[::]:8080")));
        for flag in ["--watch-filter=a", "--feature-gates=NodeAntiAffinity=true"] {
            assert_eq!(has("args", json!(flag)), name == "mooring-reconciler");
        }
        assert_eq!(spec["securityContext"].get("runAsUser"), None, "OpenShift chooses it");
        assert_eq!(chart.get("NetworkPolicy", name)?["spec"]["ingress"][1]["from"], json!([peer]));
    }
    let policy = &chart.get("NetworkPolicy", "mooring-gateway")?["spec"];
    assert_eq!(policy["ingress"][0]["from"][2], peer);
    let alerts = chart.get("PrometheusRule", "mooring")?;
    assert_eq!(alerts["metadata"]["labels"]["release"], "on");
    let link = &alerts["spec"]["groups"][0]["rules"][0]["annotations"]["runbook_url"];
    assert_eq!(link, "https://wiki.invalid/m/monitoring.md#mooringnoleader");
    let file: Value =
        serde_json::from_slice(&chart.files("ConfigMap", "mooring-gateway")?["gateway.yaml"])?;
    assert_eq!([&file["connections"][0]["username"], &file["clients"][1]["name"]], [awkward, "no"]);
    Ok(())
}
