//! One cluster's login: its credentials as they are now, and the connections that use them.

use std::{collections::BTreeMap, sync::Arc};

use mooring_api::stored::annotations;
use mooring_proto::v1::{ErrorReason, Problem, RegisterConnectionRequest, Trust};

use super::{connection::GatewayConnection, credentials::CredentialWatch};
use crate::runtime::world::{Access, ConnectionOverride, Login};

pub struct ClusterLogin {
    pub login: Login,
    /// Unset if the login has no source.
    pub credentials: Option<CredentialWatch>,
    pub connections: BTreeMap<ConnectionOverride, Arc<GatewayConnection>>,
}

impl ClusterLogin {
    /// Less a machine's thumbprint where the cluster's trust is used, so that one edit renews it.
    pub fn needed(&self, overrides: &ConnectionOverride) -> ConnectionOverride {
        let is_needed = overrides.server.is_some() || self.login.trust.checks_nothing();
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
        let trust = self.login.trust.clone().and(self.needed(overrides).thumbprint.as_deref());
        Ok(RegisterConnectionRequest {
            address: overrides.server.as_ref().unwrap_or(&self.login.server).clone(),
            trust: Some(Trust {
                insecure: trust.checks_nothing() && !self.login.must_verify,
                thumbprints: trust.thumbprints,
                ca_bundle: trust.ca_bundle,
            }),
            credential: Some(credential),
        })
    }

    /// Leads the gateway's message with what to change on the cluster.
    pub fn in_spec_terms(&self, mut problem: Problem) -> Problem {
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
