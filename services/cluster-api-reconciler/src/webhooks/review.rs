//! Answers AdmissionReviews and ConversionReviews.

use anyhow::Context;
use kube::core::{
    DynamicObject, Status,
    admission::{AdmissionRequest, AdmissionResponse, AdmissionReview},
    response::{StatusCause, StatusDetails},
};
use mooring_api::{kind::Kind, manifests::webhooks::Hook, v1beta2::GROUP};
use serde_json::{Value, json};

use super::{Write, defaults, field_errors::FieldError, settings, validation};

pub fn admit(hook: Hook, kind: Kind, body: &[u8]) -> anyhow::Result<String> {
    let request: AdmissionRequest<DynamicObject> =
        serde_json::from_slice::<AdmissionReview<_>>(body)?.try_into()?;
    let allowed = AdmissionResponse::from(&request);
    let write = Write {
        object: serde_json::to_value(request.object.context("it has no object")?)?,
        old_object: request.old_object.map(serde_json::to_value).transpose()?,
        dry_run: request.dry_run,
    };
    let mut response = match hook {
        Hook::Mutate => mutate(kind, &write, allowed)?,
        Hook::Validate => validate(kind, &write, allowed),
    };
    if hook == Hook::Mutate {
        response.warnings = Some(settings::new_mistakes(kind, &write));
    }
    Ok(serde_json::to_string(&response.into_review())?)
}

fn mutate(
    kind: Kind,
    write: &Write,
    allowed: AdmissionResponse,
) -> anyhow::Result<AdmissionResponse> {
    let spec = &defaults::apply(kind, write)["spec"];
    if *spec == write.object["spec"] {
        return Ok(allowed);
    }
    let patch = json!([{"op": "replace", "path": "/spec", "value": spec}]);
    Ok(allowed.with_patch(serde_json::from_value(patch)?)?)
}

fn validate(kind: Kind, write: &Write, mut response: AdmissionResponse) -> AdmissionResponse {
    let verdict = validation::judge(kind, write);
    let sentences = |errors: &[FieldError]| -> Vec<_> {
        errors.iter().map(|error| format!("{}: {}", path(kind, error), error.message)).collect()
    };
    if verdict.refusals.is_empty() {
        response.warnings = Some(sentences(&verdict.warnings));
        return response;
    }
    let name = write.object["metadata"]["name"].as_str().unwrap_or_default();
    let cause = |error: &FieldError| StatusCause {
        reason: "FieldValueInvalid".into(),
        field: path(kind, error),
        message: error.message.clone(),
    };
    let details = StatusDetails {
        group: GROUP.into(),
        kind: kind.name().into(),
        name: name.into(),
        causes: verdict.refusals.iter().map(cause).collect(),
        uid: String::new(),
        retry_after_seconds: 0,
    };
    let message =
        format!("{} {name:?} is invalid: {}", kind.name(), sentences(&verdict.refusals).join(". "));
    response.allowed = false;
    response.result = Status::failure(&message, "Invalid").with_code(422).with_details(details);
    response
}

fn path(kind: Kind, error: &FieldError) -> String {
    if let Some(whole) = error.field.strip_prefix('.') {
        return whole.to_owned();
    }
    let spec = kind.spec_pointer()[1..].replace('/', ".");
    format!("{spec}.{}", error.field).trim_end_matches('.').to_owned()
}

/// What admission would refuse a new object of ours for, or warn of.
pub fn mistakes(kind: Kind, object: &Value) -> Vec<String> {
    let write = Write { object: object.clone(), old_object: None, dry_run: false };
    let is_validated = Hook::Validate.kinds().any(|validated| validated == kind);
    let refusals = if is_validated { validation::judge(kind, &write).refusals } else { vec![] };
    let refusals =
        refusals.into_iter().map(|error| format!("{}: {}", path(kind, &error), error.message));
    refusals.chain(settings::new_mistakes(kind, &write)).collect()
}
