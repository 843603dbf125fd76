//! The ways from a cluster's objects to its Nodes and to its vCenter.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use k8s_openapi::api::core::v1::{Node, Secret};
use kube::{Api, Client, ResourceExt, api::ListParams};
use mooring_api::{
    external::capv,
    kubeconfig,
    status::conditions::{self, HasConditions},
    stored::{
        annotations,
        policy::Policy,
        secrets,
        trust::{self, FirstCertificates},
    },
    v1beta2::IdentityKind,
};
use mooring_proto::v1::{
    Connection, Credential, RegisterConnectionRequest, Trust, connection::State,
};
use mooring_syntax::same_server;

use super::{Family, Group, Management, list_all};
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

    pub fn is_managed_by_capv(&self) -> bool {
        capv::is_in_charge(self.vsphere_cluster, self.families.iter().filter_map(Family::vm))
    }

    /// The machine's vCenter, if that is not the cluster's.
    pub fn other_server<'f>(&self, family: &Family<'f>) -> Option<&'f str> {
        let own = family.vm()?.spec.vm.server.as_deref()?;
        (!same_server(own, &self.vsphere_cluster?.spec.server)).then_some(own)
    }

    /// The Secret that `spec.identityRef` names, if it names one.
    pub async fn credentials(&self, management: &Management) -> Result<Option<Secret>> {
        let identity = self.vsphere_cluster.and_then(|own| own.spec.identity_ref.as_ref());
        match identity.filter(|identity| identity.kind == IdentityKind::Secret) {
            Some(secret) => management.get(&self.namespace, &secret.name).await.map(Some),
            None => Ok(None),
        }
    }

    pub async fn nodes(&self, management: &Management) -> Result<Vec<Node>> {
        let name = format!("{}-kubeconfig", self.name);
        let secret: Secret = management.get(&self.namespace, &name).await?;
        let file = secrets::workload_kubeconfig(&secret)
            .map_err(|why| anyhow!("the Secret {name} {why}"))?;
        let config = kubeconfig::load(file, None).await;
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
        let own =
            self.vsphere_cluster.context("there is no VSphereCluster to say which vCenter")?;
        let spec = &own.spec;
        let fits = |connection: &&Connection| {
            self.vcenter()
                .is_some_and(|id| id.eq_ignore_ascii_case(&connection.vcenter_instance_uuid))
                || same_server(&connection.address, &spec.server)
        };
        // A registered one is likely the reconciler's, and so sees what that sees.
        let rank = |c: &&Connection| {
            (c.state() == State::Failing, c.configured, c.state() != State::Ready)
        };
        if let Some(connection) = known.iter().filter(fits).min_by_key(rank) {
            return Ok(connection.name.clone());
        }

        // An identity's password is not the cluster's to read, and the default file is in a pod.
        let secret = self.credentials(management).await?.with_context(|| {
            format!(
                "the cluster has no Secret of its own to log in with; add a connection to {} to the gateway's --config, or pass --connection",
                spec.server.trim()
            )
        })?;
        let (username, password) = secrets::vcenter_login(&secret)
            .map_err(|why| anyhow!("the Secret {} {why}", secret.name_any()))?;
        let mut trust = trust::Trust::of(own);
        if trust.names_nothing() {
            let mut vms = self.families.iter().filter_map(Family::vm);
            trust = trust.and(vms.find_map(|vm| vm.spec.vm.thumbprint.as_deref()));
        }
        if trust.names_nothing() {
            trust = trust.and(FirstCertificates::of(own).unwrap_or_default().pin(&spec.server));
        }
        // The condition shows that the reconciler's flags allow it.
        let is_skipped = Policy::of(own).skip_certificate_check
            && own.condition(conditions::CERTIFICATE_VERIFIED).is_some();
        let request = RegisterConnectionRequest {
            address: spec.server.clone(),
            trust: Some(Trust {
                insecure: trust.names_nothing() && is_skipped,
                thumbprints: trust.thumbprints,
                ca_bundle: trust.ca_bundle,
            }),
            credential: Some(Credential { username, password }),
        };
        Ok(answer(gateway.connections().register_connection(request).await)?.name)
    }
}
