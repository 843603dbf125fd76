//! The AdmissionReview and ConversionReview protocols.

use base64::{Engine, engine::general_purpose::STANDARD};
use mooring_api::{kind::Kind, v1beta1, v1beta2::GROUP, webhooks::Hook};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Write, defaults, mistakes::Mistake, validation};

#[derive(Deserialize)]
struct Review<T> {
    request: T,
}

#[derive(Deserialize)]
struct Conversion {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    api_version: String,
    objects: Vec<Value>,
}

pub fn convert(body: &[u8]) -> serde_json::Result<Value> {
    let Conversion { uid, api_version, objects } =
        serde_json::from_slice::<Review<_>>(body)?.request;
    let converted = objects.into_iter().map(|object| v1beta1::convert(object, &api_version));
    let mut review = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview"});
    review["response"] = json!({"uid": uid, "result": {"status": "Success"}});
    match converted.collect() {
        Ok(objects) => review["response"]["convertedObjects"] = Value::Array(objects),
        Err::<_, String>(why) => {
            review["response"]["result"] = json!({"status": "Failure", "message": why})
        }
    }
    Ok(review)
}

pub fn admit(hook: Hook, kind: Kind, body: &[u8]) -> serde_json::Result<Value> {
    let write = serde_json::from_slice::<Review<Write>>(body)?.request;
    let mut response = match hook {
        Hook::Mutate => mutation(kind, &write),
        Hook::Validate => validation(kind, &write),
    };
    response["uid"] = write.uid.into();
    Ok(
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}),
    )
}

fn mutation(kind: Kind, write: &Write) -> Value {
    let spec = &defaults::apply(kind, write)["spec"];
    if *spec == write.object["spec"] {
        return json!({"allowed": true});
    }
    let patch = json!([{"op": "replace", "path": "/spec", "value": spec}]);
    json!({"allowed": true, "patchType": "JSONPatch", "patch": STANDARD.encode(patch.to_string())})
}

fn validation(kind: Kind, write: &Write) -> Value {
    let verdict = validation::judge(kind, write);
    let path = |mistake: &Mistake| match mistake.field.strip_prefix('.') {
        Some(whole) => whole.to_owned(),
        None => {
            let spec = kind.spec_pointer()[1..].replace('/', ".");
            format!("{spec}.{}", mistake.field).trim_end_matches('.').to_owned()
        }
    };
    let sentences = |mistakes: &[Mistake]| -> Vec<_> {
        mistakes.iter().map(|mistake| format!("{}: {}", path(mistake), mistake.message)).collect()
    };
    if verdict.refusals.is_empty() {
        return json!({"allowed": true, "warnings": sentences(&verdict.warnings)});
    }
    let name = write.object["metadata"]["name"].as_str().unwrap_or_default();
    let cause = |mistake| json!({"reason": "FieldValueInvalid", "field": path(mistake), "message": mistake.message});
    let causes: Vec<_> = verdict.refusals.iter().map(cause).collect();
    json!({"allowed": false, "status": {
        "status": "Failure",
        "code": 422,
        "reason": "Invalid",
        "message": format!("{} {name:?} is invalid: {}", kind.name(), sentences(&verdict.refusals).join(". ")),
        "details": {"group": GROUP, "kind": kind.name(), "name": name, "causes": causes},
    }})
}
