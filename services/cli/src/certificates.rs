//! `mooring certificates`. A rendering with no cluster to ask, as by Argo CD, can hold no key, so the
//! chart then runs this in the cluster.

use std::{collections::BTreeMap, fs, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context, Result};
use base64::prelude::*;
use k8s_openapi::{
    ByteString,
    api::{
        admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration},
        core::v1::Secret,
    },
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::api::{Api, ApiResource, DynamicObject, Patch, PatchParams, PostParams};
use mooring_tls::issue::{self, Contents, Subject};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    kubernetes::{CALL_TIMEOUT, KubeFlags, Management, within},
    output::{print_line, printable},
};

const INTERVAL: Duration = Duration::from_secs(30);
/// At an install, the CRDs and webhooks may be applied after this pod has started.
const AFTER_FAILURE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Certificates {
    /// The JSON file in which the chart lists the Secrets, CRDs and webhooks.
    #[arg(long, value_name = "FILE")]
    plan: PathBuf,
    /// Go through them once, and not every 30 s.
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    kube: KubeFlags,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Plan {
    /// The name of its Secret.
    authority: String,
    /// By the names of their Secrets.
    leaves: BTreeMap<String, Subject>,
    /// The labels of those Secrets.
    labels: BTreeMap<String, String>,
    /// Those with a conversion webhook.
    crds: Vec<String>,
    /// The name of the two webhook configurations.
    webhooks: String,
}

impl Certificates {
    pub async fn run(self) -> Result<ExitCode> {
        let management = self.kube.connect().await?;
        if self.once {
            return self.go_through(&management).await.map(|()| ExitCode::SUCCESS);
        }
        // As a container's first process, it would otherwise ignore the signal.
        let mut terminate = signal(SignalKind::terminate())?;
        loop {
            let outcome = self.go_through(&management).await;
            let rest = outcome.map(|()| INTERVAL).unwrap_or_else(|error| {
                eprintln!("error: {}", printable(&format!("{error:#}")));
                AFTER_FAILURE
            });
            if tokio::time::timeout(rest, terminate.recv()).await.is_ok() {
                return Ok(ExitCode::SUCCESS);
            }
        }
    }

    async fn go_through(&self, management: &Management) -> Result<()> {
        let unusable = || format!("--plan {}", self.plan.display());
        let plan: Plan = serde_json::from_slice(&fs::read(&self.plan).with_context(unusable)?)
            .with_context(unusable)?;
        let authority = keep(management, &plan, &plan.authority, |stored| {
            issue::authority(&plan.authority, stored)
        })
        .await?;
        for (name, subject) in &plan.leaves {
            keep(management, &plan, name, |stored| issue::leaf(subject, &authority, stored))
                .await?;
        }
        let bundle = json!(BASE64_STANDARD.encode(&authority["tls.crt"]));
        let crds = plan
            .crds
            .iter()
            .map(|name| (ApiResource::erase::<CustomResourceDefinition>(&()), name));
        let webhooks = [
            ApiResource::erase::<MutatingWebhookConfiguration>(&()),
            ApiResource::erase::<ValidatingWebhookConfiguration>(&()),
        ];
        for (kind, name) in crds.chain(webhooks.map(|kind| (kind, &plan.webhooks))) {
            inject(management, &kind, name, &bundle)
                .await
                .with_context(|| format!("the {} {name}", kind.kind))?;
        }
        Ok(())
    }
}

/// What the Secret holds, once `renew` has had its say.
async fn keep(
    management: &Management,
    plan: &Plan,
    name: &str,
    renew: impl Fn(&Contents) -> Result<Option<Contents>>,
) -> Result<Contents> {
    let (api, about) =
        (Api::<Secret>::namespaced(management.client.clone(), &management.namespace), || {
            format!("the Secret {name}")
        });
    let found = within(CALL_TIMEOUT, api.get_opt(name)).await.with_context(about)?;
    let files = found.iter().flat_map(|secret| secret.data.iter().flatten());
    let stored = files
        .map(|(file, bytes)| (file.clone(), String::from_utf8_lossy(&bytes.0).into_owned()))
        .collect();
    let Some(new) = renew(&stored).with_context(about)? else { return Ok(stored) };

    let mut secret = found.clone().unwrap_or_default();
    (secret.metadata.name, secret.type_) =
        (Some(name.to_owned()), Some("kubernetes.io/tls".to_owned()));
    secret.metadata.labels.get_or_insert_with(|| plan.labels.clone());
    secret.data = Some(
        new.iter().map(|(file, text)| (file.clone(), ByteString(text.clone().into()))).collect(),
    );
    let params = PostParams::default();
    match found {
        Some(_) => within(CALL_TIMEOUT, api.replace(name, &params, &secret)).await,
        None => within(CALL_TIMEOUT, api.create(&params, &secret)).await,
    }
    .with_context(about)?;
    print_line(&format!("Issued the certificate in the Secret {name}"))?;
    Ok(new)
}

/// Has each webhook of the object trust the authority.
async fn inject(
    management: &Management,
    kind: &ApiResource,
    name: &str,
    bundle: &Value,
) -> Result<()> {
    let api = Api::<DynamicObject>::all_with(management.client.clone(), kind);
    let object = within(CALL_TIMEOUT, api.get(name)).await?;
    let hooks = match object.data["webhooks"].as_array() {
        Some(hooks) => (0..hooks.len()).map(|index| format!("/webhooks/{index}")).collect(),
        None => vec!["/spec/conversion/webhook".to_owned()],
    };
    let paths = hooks.iter().map(|hook| format!("{hook}/clientConfig/caBundle"));
    let lacking = paths.filter(|path| object.data.pointer(path) != Some(bundle));
    let steps: Vec<_> =
        lacking.map(|path| json!({"op": "add", "path": path, "value": bundle})).collect();
    if !steps.is_empty() {
        let patch = Patch::<()>::Json(serde_json::from_value(steps.into())?);
        within(CALL_TIMEOUT, api.patch(name, &PatchParams::default(), &patch)).await?;
        print_line(&format!("The {} {name} now trusts the authority", kind.kind))?;
    }
    Ok(())
}
