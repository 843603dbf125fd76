//! One cluster's login: its credentials as they are now, and the connections that use them.

use std::{collections::BTreeMap, sync::Arc};

use mooring_api::stored::annotations;
use mooring_proto::v1::{ErrorReason, Problem, RegisterConnectionRequest, Trust};
use mooring_syntax::Address;

use super::{connection::GatewayConnection, credentials::CredentialWatch};
use crate::{
    rules::{shared_credentials, vcenter_access::COMMAND},
    runtime::world::{Access, ConnectionOverride, Fallback, Login},
    state::Key,
};

pub struct ClusterLogin {
    pub login: Login,
    /// Unset if the login has no source.
    pub credentials: Option<CredentialWatch>,
    pub connections: BTreeMap<ConnectionOverride, Arc<GatewayConnection>>,
}

impl ClusterLogin {
    /// Less a machine's thumbprint where the cluster's trust is used, so that one edit renews it.
    pub fn needed(&self, overrides: &ConnectionOverride) -> ConnectionOverride {
        let is_needed = overrides.server.is_some() || self.login.trust.names_nothing();
        if is_needed { overrides.clone() } else { ConnectionOverride::default() }
    }

    /// What to register with the gateway, or how things stand instead.
    pub fn settings(
        &self,
        overrides: &ConnectionOverride,
    ) -> Result<RegisterConnectionRequest, Access> {
        let failing = |why| Access::Failing(Problem::new(ErrorReason::LoginFailed, why));
        self.login.source.clone().map_err(failing)?;
        if overrides.server.as_ref().is_some_and(|server| !self.login.zone_servers.contains(server))
        {
            // The cluster's next reconcile brings the selection up to date, and enqueues its VMs.
            return Err(Access::Pending);
        }
        let credential = self.credentials.as_ref().and_then(CredentialWatch::credential);
        let credential = credential.ok_or(Access::Pending)?.map_err(failing)?;
        let server = overrides.server.as_ref().unwrap_or(&self.login.server);
        if let Some(binding) = &self.login.binding {
            let in_file = self
                .credentials
                .as_ref()
                .map_or(Ok(vec![]), CredentialWatch::servers)
                .map_err(failing)?;
            shared_credentials::check(binding, &in_file, server)
                .ok_or(Access::Pending)?
                .map_err(Access::Failing)?;
        }
        Ok(RegisterConnectionRequest {
            // Clusters that spell it differently then share one connection.
            address: server
                .parse::<Address>()
                .map_or(server.clone(), |address| address.to_string()),
            trust: Some(self.trust(overrides, server)),
            credential: Some(credential),
        })
    }

    fn trust(&self, overrides: &ConnectionOverride, server: &str) -> Trust {
        let mut trust = self.login.trust.clone().and(self.needed(overrides).thumbprint.as_deref());
        match &self.login.fallback {
            _ if !trust.names_nothing() => {}
            Fallback::Verify(first) => trust = trust.and(first.pin(server)),
            Fallback::Skip => return Trust { insecure: true, ..Trust::default() },
        }
        Trust { insecure: false, thumbprints: trust.thumbprints, ca_bundle: trust.ca_bundle }
    }

    /// Leads the gateway's message with what to change on the cluster.
    pub fn in_spec_terms(&self, cluster: &Key, mut problem: Problem) -> Problem {
        if let Some(shown) = problem.metadata.get("thumbprint") {
            let first = match &self.login.fallback {
                Fallback::Verify(first) if self.login.trust.names_nothing() => Some(first),
                _ => None,
            };
            let others = first.iter().flat_map(|first| first.0.values().flatten());
            let pins: Vec<_> = self
                .login
                .trust
                .thumbprints
                .iter()
                .chain(others)
                .chain([shown])
                .map(String::as_str)
                .collect();
            let setting = format!("{}={}", annotations::THUMBPRINTS, pins.join(","));
            let command = format!(
                "kubectl -n {} annotate --overwrite vspherecluster {} {}",
                cluster.namespace,
                cluster.name,
                shlex::try_quote(&setting).unwrap_or_default()
            );
            problem.message.push_str(". Pin it only if it is your vCenter's");
            problem = problem.with(COMMAND, command);
        }
        let field = problem.metadata.get("field").map_or("", String::as_str);
        let trust = || {
            let (pins, bundle) = (annotations::THUMBPRINTS, annotations::CA_BUNDLE);
            format!("spec.thumbprint, or the annotation {pins} or {bundle}")
        };
        let culprit = match (problem.reason(), &self.credentials) {
            (ErrorReason::LoginFailed, Some(watch)) => {
                format!("The username or password in the {}", watch.origin)
            }
            (ErrorReason::CertificateUntrusted, _) => trust(),
            (ErrorReason::InvalidArgument, _) if field.starts_with("trust") => trust(),
            (ErrorReason::VcenterUnreachable | ErrorReason::VcenterUnsupported, _) => {
                "spec.server".into()
            }
            (ErrorReason::InvalidArgument | ErrorReason::AccessDenied, _) if field == "address" => {
                "spec.server".into()
            }
            _ => return problem,
        };
        problem.message = format!("{culprit}: {}", problem.message);
        problem
    }
}
