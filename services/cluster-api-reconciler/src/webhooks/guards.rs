//! Answers the webhooks of [`Guard`].

use anyhow::Context;
use kube::{
    ResourceExt,
    api::DynamicObject,
    core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview},
};
use mooring_api::{
    external::capi,
    manifests::guards::Guard,
    stored::{annotations, vm_record::VmRecord},
};
use serde_json::{Value, json};

const STALE_OWNER: &str = "this gives the VSphereMachine another uid for its Machine, as an old dump does, and the garbage collector would delete it. Leave metadata.ownerReferences out";

pub fn admit(guard: Guard, body: &[u8]) -> anyhow::Result<String> {
    let request: AdmissionRequest<DynamicObject> =
        serde_json::from_slice::<AdmissionReview<_>>(body)?.try_into()?;
    let allowed = AdmissionResponse::from(&request);
    let old = request.old_object.as_ref().context("it has no old object")?;
    let new = || request.object.as_ref().context("it has no object");
    let refusal = match guard {
        Guard::Replacement => {
            let patch = json_patch::diff(&json!(new()?), &json!(restored(old, new()?)));
            return Ok(serde_json::to_string(&allowed.with_patch(patch)?.into_review())?);
        }
        Guard::Record => record_edit(old, new()?),
        Guard::Owner => Some(STALE_OWNER.to_owned()),
        Guard::Foreground => {
            early_collection(old, request.options.as_ref().map(|options| &options.0))
        }
    };
    let response = match refusal {
        Some(why) => allowed.deny(why),
        None => allowed,
    };
    Ok(serde_json::to_string(&response.into_review())?)
}

/// The replacement, with all that controllers had stored on the object that it replaces.
pub fn restored(old: &DynamicObject, new: &DynamicObject) -> DynamicObject {
    let mut restored = new.clone();
    let is_dropped = |key: &&String| {
        annotations::is_stored_by_mooring(key) && !new.annotations().contains_key(*key)
    };
    let dropped: Vec<_> = old.annotations().keys().filter(is_dropped).collect();
    if dropped.is_empty() {
        return restored;
    }
    restored
        .annotations_mut()
        .extend(dropped.into_iter().map(|key| (key.clone(), old.annotations()[key].clone())));
    restored.metadata.finalizers = old.metadata.finalizers.clone();
    if new.owner_references().is_empty() {
        restored.metadata.owner_references = old.metadata.owner_references.clone();
    }
    for field in ["clusterModules", "providerID", "biosUUID"] {
        if let (Some(value), Some(spec)) = (
            old.data["spec"].get(field),
            restored.data.get_mut("spec").and_then(Value::as_object_mut),
        ) {
            spec.entry(field).or_insert_with(|| value.clone());
        }
    }
    restored
}

/// The API server asks only about a write of someone else's that changes the record.
fn record_edit(old: &DynamicObject, new: &DynamicObject) -> Option<String> {
    let is_unreadable = annotations::get(old, annotations::VM_RECORD)
        .is_some_and(|text| serde_json::from_str::<VmRecord>(text).is_err());
    if is_unreadable && !annotations::has(new, annotations::VM_RECORD) {
        return None;
    }
    Some(format!(
        "the annotation {} says which VM this object may destroy, so only Mooring's reconciler may change it. To hand a VM over, use `mooring adopt`",
        annotations::VM_RECORD
    ))
}

/// The garbage collector names the object's uid, and a person does not. It asks again until
/// Cluster API has drained the Node and deleted the VSphereMachine itself.
fn early_collection(old: &DynamicObject, options: Option<&Value>) -> Option<String> {
    let is_collector = options
        .is_some_and(|options| options.pointer("/preconditions/uid").is_some_and(Value::is_string));
    (is_collector && !capi::is_deleting(old)).then(|| {
        "a foreground deletion of a VSphereMachine would skip its Machine's drain. Cluster API deletes it once that is over".to_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn object(metadata: Value, spec: Value) -> DynamicObject {
        serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
    }

    #[test]
    fn a_replacement_keeps_what_was_stored_and_drops_what_a_person_had_set() {
        let stored = json!({annotations::CREATED_BY_MOORING: "true"});
        let mut all = stored.clone();
        all[annotations::POWER_ON] = "always".into();
        let old = object(
            json!({"annotations": all, "finalizers": ["f"]}),
            json!({"server": "a", "clusterModules": [1]}),
        );
        let new = object(json!({}), json!({"server": "b"}));
        let expected = object(
            json!({"annotations": stored, "finalizers": ["f"]}),
            json!({"server": "b", "clusterModules": [1]}),
        );
        assert_eq!(restored(&old, &new), expected);

        let names_a_setting = object(json!({"annotations": stored}), json!({}));
        assert_eq!(restored(&old, &names_a_setting), names_a_setting);
    }

    #[test]
    fn only_a_record_that_cannot_be_read_may_be_removed() {
        let with = |record: &str| {
            object(json!({"annotations": {annotations::VM_RECORD: record}}), json!({}))
        };
        let (without, unreadable) = (object(json!({}), json!({})), with(r#"{"stage":"later"}"#));
        assert!(record_edit(&with("{}"), &without).is_some());
        assert!(record_edit(&without, &with("{}")).is_some());
        assert!(record_edit(&unreadable, &with("{}")).is_some());
        assert_eq!(record_edit(&unreadable, &without), None);
    }

    #[test]
    fn only_the_collectors_foreground_deletion_is_refused() {
        let (own, collector) =
            (object(json!({}), json!({})), json!({"preconditions": {"uid": "u"}}));
        assert!(early_collection(&own, Some(&collector)).is_some());
        assert_eq!(early_collection(&own, Some(&json!({}))), None);
        let deleting = object(json!({"deletionTimestamp": "2026-01-01T00:00:00Z"}), json!({}));
        assert_eq!(early_collection(&deleting, Some(&collector)), None);
    }
}
