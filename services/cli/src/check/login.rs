//! Whether the gateway reaches vCenter, trusts it, and is let in.

use anyhow::{Result, anyhow};
use mooring_proto::v1::{
    DeleteConnectionRequest, ErrorReason, GetConnectionRequest, ListVirtualMachinesRequest,
    RegisterConnectionRequest, connection::State,
};
use mooring_syntax::same_server;

use super::report::{Report, Verdict};
use crate::gateway::{Gateway, answer, reason_of};

/// The gateway, set to a connection that works, if there is one.
///
/// The login that was given is tried first. If it fails, another connection to that server still
/// lets all else be checked.
pub async fn find_way(
    gateway: &Gateway,
    server: Option<&str>,
    given: Option<RegisterConnectionRequest>,
    report: &mut Report,
) -> Result<Option<Gateway>> {
    let Some(server) = server else {
        return Ok(log_in(gateway, report).await?.then(|| gateway.clone()));
    };
    if server.contains('@') {
        let why = "the server's address has a user name or a password in it; give the host alone";
        return report.add(Verdict::Failed, "connection", why).map(|()| None);
    }
    let mut known = gateway.list_connections().await?;
    let was_given = given.is_some();
    if let Some(given) = given {
        match answer(gateway.connections().register_connection(given).await) {
            Ok(own) if log_in(&gateway.through(&own.name), report).await? => {
                return Ok(Some(gateway.through(&own.name)));
            }
            // The gateway would go on trying the password, which can lock the account.
            Ok(own) if known.iter().all(|it| it.name != own.name) => answer(
                gateway
                    .connections()
                    .delete_connection(DeleteConnectionRequest { name: own.name })
                    .await,
            )?,
            Ok(_) => {}
            Err(error) if reason_of(&error) == Some(ErrorReason::AccessDenied) => report.add(
                Verdict::Warning,
                "login",
                format!("the given login and trust were not tried: {error:#}"),
            )?,
            Err(error) => report.add(Verdict::Failed, "connection", error)?,
        }
    }
    known.retain(|it| gateway.parent.is_empty() || it.name == gateway.parent);
    let usable = known.iter().filter(|it| {
        same_server(&it.address, server) && !(was_given && it.state() == State::Failing)
    });
    let Some(other) = usable.min_by_key(|it| (it.state() == State::Failing, !it.configured)) else {
        if !report.has_failure() {
            let how = "give a login, add one to the gateway's --config, or check --connection";
            report.add(
                Verdict::Failed,
                "connection",
                format!("the gateway has no connection to {server}; {how}"),
            )?;
        }
        return Ok(None);
    };
    let way = gateway.through(&other.name);
    report.add(
        Verdict::Skipped,
        "connection",
        format!(
            "the lines below are about another connection that the gateway has, as {}",
            other.username
        ),
    )?;
    Ok(log_in(&way, report).await?.then_some(way))
}

/// Returns whether the inventory can be read.
async fn log_in(gateway: &Gateway, report: &mut Report) -> Result<bool> {
    let parent = gateway.parent.clone();
    let request =
        ListVirtualMachinesRequest { parent: parent.clone(), page_size: 1, ..Default::default() };
    // A large inventory takes longer to load than one call waits.
    let mut retries = 0..30;
    let listed = loop {
        match answer(gateway.virtual_machines().list_virtual_machines(request.clone()).await) {
            Err(error)
                if reason_of(&error) == Some(ErrorReason::InventoryNotCurrent)
                    && retries.next().is_some() =>
            {
                tokio::time::sleep(crate::gateway::RETRY_PAUSE).await;
            }
            listed => break listed,
        }
    };
    let failure = listed.as_ref().err().map(reason_of);
    let stage = match failure {
        None | Some(Some(ErrorReason::LoginFailed | ErrorReason::VcenterUnsupported)) => "login",
        Some(Some(ErrorReason::CertificateUntrusted)) => "trust",
        Some(_) => "connection",
    };
    if stage == "login" {
        let connection = answer(
            gateway.connections().get_connection(GetConnectionRequest { name: parent }).await,
        )?;
        if connection.insecure {
            report.add(Verdict::Warning, "trust", "the certificate is not checked")?
        } else {
            report.add(
                Verdict::Ok,
                "trust",
                format!("{} has a trusted certificate", connection.address),
            )?
        }
        let describe =
            |_: &_| format!("{} on vCenter {}", connection.username, connection.vcenter_version);
        return Ok(report.note(stage, listed, describe)?.is_some());
    }
    report.add(Verdict::Failed, stage, listed.err().unwrap_or(anyhow!("no answer")))?;
    Ok(false)
}
