//! One cluster's logins: their credentials as they are now, and the connections that use them.

use std::{collections::BTreeMap, sync::Arc};

use mooring_api::stored::annotations;
use mooring_proto::v1::{ErrorReason, Problem, RegisterConnectionRequest, Trust};
use mooring_syntax::Address;

use super::{connection::GatewayConnection, credentials::CredentialWatch};
use crate::{
    rules::{shared_credentials, vcenter_access::COMMAND},
    runtime::world::{Access, ConnectionOverride, Fallback, Login, Logins},
    state::Key,
};

pub struct ClusterLogin {
    pub logins: Logins,
    /// One for each source that the logins have.
    pub credentials: Vec<CredentialWatch>,
    pub connections: BTreeMap<ConnectionOverride, Arc<GatewayConnection>>,
}

impl ClusterLogin {
    fn login(&self, overrides: &ConnectionOverride) -> Option<&Login> {
        overrides
            .server
            .as_ref()
            .map_or(Some(&self.logins.own), |server| self.logins.others.get(server))
    }

    pub fn credentials_of(&self, login: &Login) -> Option<&CredentialWatch> {
        self.credentials.iter().find(|watch| login.source.as_ref() == Ok(&watch.source))
    }

    /// Less a machine's thumbprint where other trust is used, so that one edit renews that.
    pub fn needed(&self, overrides: &ConnectionOverride) -> ConnectionOverride {
        let is_needed = self.login(overrides).is_some_and(|login| {
            login.zone.is_none() && (overrides.server.is_some() || login.trust.names_nothing())
        });
        ConnectionOverride {
            server: overrides.server.clone(),
            thumbprint: overrides.thumbprint.clone().filter(|_| is_needed),
        }
    }

    /// What to register with the gateway, or how things stand instead.
    pub fn settings(
        &self,
        overrides: &ConnectionOverride,
    ) -> Result<RegisterConnectionRequest, Access> {
        let failing = |why| Access::Failing(Problem::new(ErrorReason::LoginFailed, why));
        // The cluster's next reconcile brings its logins up to date, and enqueues its VMs.
        let login = self.login(overrides).ok_or(Access::Pending)?;
        login.source.clone().map_err(Access::Failing)?;
        let watch = self.credentials_of(login).ok_or(Access::Pending)?;
        let credential = watch.credential().ok_or(Access::Pending)?.map_err(failing)?;
        if let Some(binding) = &login.binding {
            let in_file = watch.servers().map_err(failing)?;
            shared_credentials::check(binding, &in_file, &login.server)
                .ok_or(Access::Pending)?
                .map_err(Access::Failing)?;
        }
        Ok(RegisterConnectionRequest {
            // Clusters that spell it differently then share one connection.
            address: login
                .server
                .parse::<Address>()
                .map_or(login.server.clone(), |address| address.to_string()),
            trust: Some(trust(login, self.needed(overrides).thumbprint.as_deref())),
            credential: Some(credential),
        })
    }

    /// Leads the gateway's message with what to change on the cluster or the zone.
    pub fn in_spec_terms(
        &self,
        cluster: &Key,
        overrides: &ConnectionOverride,
        mut problem: Problem,
    ) -> Problem {
        let Some(login) = self.login(overrides) else { return problem };
        if let Some(shown) = problem.metadata.get("thumbprint") {
            let command = pinning_command(cluster, login, shown);
            problem.message.push_str(". Pin it only if it is your vCenter's");
            problem = problem.with(COMMAND, command);
        }
        let (pins, bundle) = (annotations::THUMBPRINTS, annotations::CA_BUNDLE);
        let (server, trust) = match &login.zone {
            Some(zone) => (
                format!("spec.server of the zone {zone}"),
                format!("The annotation {pins} or {bundle} of the zone {zone}"),
            ),
            None => (
                "spec.server".into(),
                format!("spec.thumbprint, or the annotation {pins} or {bundle}"),
            ),
        };
        let field = problem.metadata.get("field").map_or("", String::as_str);
        let culprit = match (problem.reason(), self.credentials_of(login)) {
            (ErrorReason::LoginFailed, Some(watch)) => {
                format!("The username or password in the {}", watch.origin)
            }
            (ErrorReason::CertificateUntrusted, _) => trust,
            (ErrorReason::InvalidArgument, _) if field.starts_with("trust") => trust,
            (ErrorReason::VcenterUnreachable | ErrorReason::VcenterUnsupported, _) => server,
            (ErrorReason::InvalidArgument | ErrorReason::AccessDenied, _) if field == "address" => {
                server
            }
            _ => return problem,
        };
        problem.message = format!("{culprit}: {}", problem.message);
        problem
    }
}

fn trust(login: &Login, thumbprint: Option<&str>) -> Trust {
    let mut trust = login.trust.clone().and(thumbprint);
    match &login.fallback {
        _ if !trust.names_nothing() => {}
        Fallback::Verify(first) => trust = trust.and(first.pin(&login.server)),
        Fallback::Skip => return Trust { insecure: true, ..Trust::default() },
    }
    Trust { insecure: false, thumbprints: trust.thumbprints, ca_bundle: trust.ca_bundle }
}

fn pinning_command(cluster: &Key, login: &Login, shown: &String) -> String {
    let first = match &login.fallback {
        Fallback::Verify(first) if login.trust.names_nothing() => Some(first),
        _ => None,
    };
    let others = first.iter().flat_map(|first| first.0.values().flatten());
    let pins: Vec<_> =
        login.trust.thumbprints.iter().chain(others).chain([shown]).map(String::as_str).collect();
    let setting = format!("{}={}", annotations::THUMBPRINTS, pins.join(","));
    let setting = shlex::try_quote(&setting).unwrap_or_default();
    match &login.zone {
        Some(zone) => {
            format!("kubectl annotate --overwrite vspheredeploymentzone {zone} {setting}")
        }
        None => format!(
            "kubectl -n {} annotate --overwrite vspherecluster {} {setting}",
            cluster.namespace, cluster.name
        ),
    }
}
