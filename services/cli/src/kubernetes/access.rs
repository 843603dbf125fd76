//! The ways from a cluster's objects to its Nodes and to its vCenter.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use k8s_openapi::api::core::v1::{Node, Secret};
use kube::{Api, Client, Config, api::ListParams, config::KubeConfigOptions};
use mooring_api::{annotations, secrets, v1beta2::IdentityKind};
use mooring_proto::v1::{
    Connection, Credential, RegisterConnectionRequest, Trust, connection::State,
};

use super::{Group, Management, list_all};
use crate::gateway::{Gateway, answer};

/// A cut-off cluster is the usual reason to look, so it must not take long.
const WORKLOAD_TIMEOUT: Duration = Duration::from_secs(5);

impl Group<'_> {
    /// Before its control plane is up, a cluster has no API to ask.
    pub fn has_workload_api(&self) -> bool {
        self.cluster.is_some_and(|cluster| cluster.status.initialization.control_plane_initialized)
    }

    /// The id of the vCenter that its VMs are in, once that is known.
    pub fn vcenter(&self) -> Option<&str> {
        annotations::get(self.vsphere_cluster?, annotations::VCENTER)
    }

    pub async fn nodes(&self, management: &Management) -> Result<Vec<Node>> {
        let name = format!("{}-kubeconfig", self.name);
        let secret: Secret = management.get(&self.namespace, &name).await?;
        let file = secrets::workload_kubeconfig(&secret)
            .map_err(|why| anyhow!("the Secret {name} {why}"))?;
        let config = Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await;
        let client = config.ok().and_then(|config| Client::try_from(config).ok());
        let client =
            client.with_context(|| format!("the Secret {name} holds no usable kubeconfig"))?;
        list_all(&Api::all(client), ListParams::default(), WORKLOAD_TIMEOUT).await
    }

    /// The name of a connection to its vCenter: one of those `known`, or else a new one
    /// with the cluster's own credentials.
    pub async fn connection(
        &self,
        management: &Management,
        gateway: &Gateway,
        known: &[Connection],
    ) -> Result<String> {
        let spec =
            &self.vsphere_cluster.context("there is no VSphereCluster to say which vCenter")?.spec;
        let fits = |connection: &&Connection| {
            self.vcenter()
                .is_some_and(|id| id.eq_ignore_ascii_case(&connection.vcenter_instance_uuid))
                || host_of(&connection.address) == host_of(&spec.server)
        };
        // A registered one is likely the reconciler's, and so sees what that sees.
        let rank = |c: &&Connection| {
            (c.state() == State::Failing, c.configured, c.state() != State::Ready)
        };
        if let Some(connection) = known.iter().filter(fits).min_by_key(rank) {
            return Ok(connection.name.clone());
        }

        let identity =
            spec.identity_ref.as_ref().filter(|identity| identity.kind == IdentityKind::Secret);
        let name = &identity.context("spec.identityRef names no Secret; pass --connection")?.name;
        let secret: Secret = management.get(&self.namespace, name).await?;
        let (username, password) =
            secrets::vcenter_login(&secret).map_err(|why| anyhow!("the Secret {name} {why}"))?;
        let of_a_vm =
            || self.families.iter().find_map(|family| family.vm()?.spec.vm.thumbprint.clone());
        let thumbprints = Vec::from_iter(spec.thumbprint.clone().or_else(of_a_vm));
        let request = RegisterConnectionRequest {
            address: spec.server.clone(),
            // As for the reconciler, no thumbprint means no check.
            trust: Some(Trust {
                insecure: thumbprints.is_empty(),
                thumbprints,
                ..Trust::default()
            }),
            credential: Some(Credential { username, password }),
        };
        Ok(answer(gateway.connections().register_connection(request).await)?.name)
    }
}

fn host_of(address: &str) -> String {
    let address = address.trim().to_ascii_lowercase();
    let host = address.trim_start_matches("https://").split('/').next().unwrap_or_default();
    host.trim_end_matches(":443").trim_matches(['[', ']']).to_owned()
}
