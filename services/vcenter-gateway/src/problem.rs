//! Turns what went wrong into the API's `Problem`.

use std::fmt::Display;

use mooring_proto::v1::{ErrorReason, Problem};
use mooring_vsphere::{Error, Fault};

pub fn invalid(field: &str, complaint: impl Display) -> Problem {
    Problem::new(ErrorReason::InvalidArgument, format!("{field}: {complaint}")).with("field", field)
}

/// Things exist, and do not fit together.
pub fn mismatch(field: &str, value: &str, message: String) -> Problem {
    Problem::new(ErrorReason::PlacementMismatch, message).with("field", field).with("value", value)
}

pub fn shutting_down() -> Problem {
    Problem::new(ErrorReason::GatewayUnavailable, "the gateway is shutting down")
}

pub fn not_current(why: impl Into<String>) -> Problem {
    Problem::new(ErrorReason::InventoryNotCurrent, why)
}

pub fn wrong_vcenter(expected: &str, found: &str) -> Problem {
    let message = format!("the address leads to vCenter {found}, not to vCenter {expected}");
    Problem::new(ErrorReason::VcenterMismatch, message).with("value", found)
}

pub fn from_error(error: &Error) -> Problem {
    let reason = match error {
        Error::Fault(fault) => return from_fault(fault),
        Error::Unsendable(_) => {
            return Problem::new(ErrorReason::InvalidArgument, error.to_string());
        }
        Error::Untrusted(untrusted) => {
            let problem =
                Problem::new(ErrorReason::CertificateUntrusted, format!("vCenter: {error}"));
            return problem.with("thumbprint", untrusted.thumbprint.to_string());
        }
        Error::Unreachable(_) | Error::NoAnswer(_) | Error::Malformed(_) => {
            ErrorReason::VcenterUnreachable
        }
    };
    Problem::new(reason, format!("vCenter: {error}"))
}

pub fn from_fault(fault: &Fault) -> Problem {
    let detail = |path| fault.detail.text_at(path);
    let plain = |reason| Problem::new(reason, format!("vCenter reports {fault}"));
    let problem = match fault.kind.as_str() {
        "NotAuthenticated" => not_current("the vCenter session has ended, and is being renewed"),
        "NoPermission" => denied(fault),
        Fault::REST_UNAUTHORIZED => plain(ErrorReason::PermissionDenied),
        "DuplicateName" => name_in_use(detail("name").unwrap_or_default(), detail("object")),
        "NoDiskSpace" | "InsufficientStorageSpace" => match detail("datastore") {
            Some(datastore) if !datastore.is_empty() => datastore_full(datastore),
            _ => plain(ErrorReason::DatastoreFull),
        },
        kind if kind.starts_with("Insufficient") || kind == "NoCompatibleHost" => {
            insufficient(fault)
        }
        "ToolsUnavailable" => plain(ErrorReason::GuestUnavailable),
        "TaskInProgress" => plain(ErrorReason::OperationInProgress),
        _ => plain(ErrorReason::VcenterFault),
    };
    problem.with("fault", &fault.kind)
}

pub fn name_in_use(name: &str, holder: Option<&str>) -> Problem {
    let holder = holder.filter(|id| !id.is_empty()).unwrap_or("another VM");
    Problem::new(
        ErrorReason::NameInUse,
        format!("{holder} is already named {name:?} in that folder"),
    )
    .with("field", "display_name")
    .with("value", name)
}

pub fn datastore_full(name: &str) -> Problem {
    Problem::new(ErrorReason::DatastoreFull, format!("datastore {name:?} has no room"))
        .with("object", name)
}

fn insufficient(fault: &Fault) -> Problem {
    let figure = |name| fault.detail.value_at::<i64>(name);
    let figures = match (fault.kind.as_str(), figure("requested").zip(figure("unreserved"))) {
        (kind, Some((asked, free))) if kind.contains("Memory") => {
            format!(": it needs {} MiB reserved, and {} MiB are free", asked >> 20, free >> 20)
        }
        (_, Some((asked, free))) => {
            format!(": it needs {asked} MHz reserved, and {free} MHz are free")
        }
        _ => String::new(),
    };
    Problem::new(
        ErrorReason::InsufficientResources,
        format!("there is no room for the VM{figures}; vCenter reports {fault}"),
    )
}

/// vCenter 7.0.3 added a list of missing privileges, and may fill only that.
fn denied(fault: &Fault) -> Problem {
    let detail = &fault.detail;
    let privilege =
        detail.text_at("privilegeId").or(detail.text_at("missingPrivileges.privilegeIds"));
    let object = detail.reference_at("object").or(detail.reference_at("missingPrivileges.entity"));
    let privilege = privilege.unwrap_or("that this needs");
    let object = object.map_or("an object".to_owned(), |object| object.to_string());
    let message = format!("the vCenter account lacks the privilege {privilege} on {object}");
    Problem::new(ErrorReason::PermissionDenied, message)
        .with("privilege", privilege)
        .with("object", object)
}
