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
        vm_record::{Stage, VmRecord},
        zone_settings::ZoneSettings,
    },
    v1beta2::{VSphereCluster, VSphereDeploymentZone},
};
use mooring_proto::v1::{
    Connection, Credential, RegisterConnectionRequest, Trust, connection::State,
};
use mooring_syntax::same_server;

use super::{CALL_TIMEOUT, Family, Group, Management, list_all, within};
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

    /// Whether the machine's VM has been seen in another vCenter than the cluster's.
    pub fn is_away(&self, family: &Family) -> bool {
        let seen_in = family.vm().and_then(|vm| VmRecord::of(vm).ok()?.vcenter);
        self.other_server(family).is_some()
            && seen_in
                .is_some_and(|id| self.vcenter().is_none_or(|own| !own.eq_ignore_ascii_case(&id)))
    }

    /// The Secret that `spec.identityRef` names, if it names one.
    pub async fn credentials(&self, management: &Management) -> Result<Option<Secret>> {
        match self.vsphere_cluster.and_then(VSphereCluster::secret_name) {
            Some(name) => management.get(&self.namespace, name).await.map(Some),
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
        if let Some(connection) = best(known.iter().filter(fits)) {
            return Ok(connection.name.clone());
        }

        self.register(management, gateway, own, &spec.server, Default::default()).await
    }

    /// The same for a machine that a zone has put in another vCenter.
    pub async fn connection_in_zone(
        &self,
        management: &Management,
        gateway: &Gateway,
        known: &[Connection],
        family: &Family<'_>,
    ) -> Result<String> {
        let record = family.vm().and_then(|vm| VmRecord::of(vm).ok()).unwrap_or_default();
        let server = self.other_server(family).context("its VSphereVM names no other vCenter")?;
        let by_name = || best(known.iter().filter(|it| same_server(&it.address, server)));
        if let Some(connection) =
            connection_to(known, &record.vcenter.unwrap_or_default()).or_else(by_name)
        {
            return Ok(connection.name.clone());
        }
        // The cluster's password goes only where an administrator's zone has sent it already.
        let name = family
            .machine
            .and_then(|machine| machine.spec.failure_domain.as_deref())
            .context("its Machine names no zone")?;
        let zone = within(
            CALL_TIMEOUT,
            Api::<VSphereDeploymentZone>::all(management.client.clone()).get(name),
        )
        .await?;
        let settings = ZoneSettings::of(&zone);
        let has_sent_it = record.stage >= Stage::Cloned
            && !record.zone_identity
            && settings.identity.is_none()
            && zone.spec.server.as_deref().is_some_and(|own| same_server(own, server));
        let own = self.vsphere_cluster.filter(|_| has_sent_it).with_context(|| format!("the zone has a login of its own; add a connection to {server} to the gateway's --config"))?;
        let trust = settings.trust.and(family.vm().and_then(|vm| vm.spec.vm.thumbprint.as_deref()));
        self.register(management, gateway, own, server, trust).await
    }

    async fn register(
        &self,
        management: &Management,
        gateway: &Gateway,
        own: &VSphereCluster,
        server: &str,
        more_trust: trust::Trust,
    ) -> Result<String> {
        // An identity's password is not the cluster's to read, and the default file is in a pod.
        let secret = self.credentials(management).await?.with_context(|| {
            format!(
                "the cluster has no Secret of its own to log in with; add a connection to {} to the gateway's --config, or pass --connection",
                server.trim()
            )
        })?;
        let (username, password) = secrets::vcenter_login(&secret)
            .map_err(|why| anyhow!("the Secret {} {why}", secret.name_any()))?;
        let mut trust = trust::Trust::of(own).with(more_trust);
        if trust.names_nothing() {
            let mut vms = self.families.iter().filter_map(Family::vm);
            trust = trust.and(vms.find_map(|vm| vm.spec.vm.thumbprint.as_deref()));
        }
        if trust.names_nothing() {
            trust = trust.and(FirstCertificates::of(own).unwrap_or_default().pin(server));
        }
        // The condition shows that the reconciler's flags allow it.
        let is_skipped = Policy::of(own).skip_certificate_check
            && own.condition(conditions::CERTIFICATE_VERIFIED).is_some();
        let request = RegisterConnectionRequest {
            address: server.to_owned(),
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

/// A registered one is likely the reconciler's, and so sees what that sees.
fn best<'c>(connections: impl Iterator<Item = &'c Connection>) -> Option<&'c Connection> {
    connections
        .min_by_key(|it| (it.state() == State::Failing, it.configured, it.state() != State::Ready))
}

/// One of these that leads to the vCenter with this id.
pub fn connection_to<'c>(known: &'c [Connection], vcenter: &str) -> Option<&'c Connection> {
    best(
        known.iter().filter(|it| {
            !vcenter.is_empty() && it.vcenter_instance_uuid.eq_ignore_ascii_case(vcenter)
        }),
    )
}
