//! One cluster's login: its credentials as they are now, and the links that use them.

use std::{collections::BTreeMap, sync::Arc};

use mooring_api::annotations;
use mooring_proto::v1::{ErrorReason, Problem, RegisterConnectionRequest, Trust};

use super::{credentials::CredentialWatch, link::Link};
use crate::world::{Access, Detour, Login};

pub struct Attachment {
    pub login: Login,
    /// Unset if the login has no source.
    pub credentials: Option<CredentialWatch>,
    pub links: BTreeMap<Detour, Arc<Link>>,
}

impl Attachment {
    /// Less a machine's thumbprint where the cluster's trust is used, so that one edit renews it.
    pub fn needed(&self, detour: &Detour) -> Detour {
        let is_needed = detour.server.is_some() || self.login.trust.checks_nothing();
        if is_needed { detour.clone() } else { Detour::default() }
    }

    /// What to register with the gateway, or how things stand instead.
    pub fn settings(&self, detour: &Detour) -> Result<RegisterConnectionRequest, Access> {
        let failing = |why| Access::Failing(Problem::new(ErrorReason::LoginFailed, why));
        self.login.source.clone().map_err(failing)?;
        if detour.server.as_ref().is_some_and(|server| !self.login.zone_servers.contains(server)) {
            // The cluster's next pass brings the selection up to date, and wakes its VMs.
            return Err(Access::Pending);
        }
        let credential = self.credentials.as_ref().and_then(CredentialWatch::credential);
        let credential = credential.ok_or(Access::Pending)?.map_err(failing)?;
        let trust = self.login.trust.clone().and(self.needed(detour).thumbprint.as_deref());
        Ok(RegisterConnectionRequest {
            address: detour.server.as_ref().unwrap_or(&self.login.server).clone(),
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
