//! The webhooks that protect what Mooring has stored, and a Machine's drain. Each is called only
//! for the rare request that it is about.

use serde_json::{Value, json};

use super::webhooks::{Hook, IS_RECONCILER, client_config};
use crate::{
    external::capi::DELETE_FOR_MOVE,
    kind::Kind,
    stored::annotations::{OWNED_AS, PREFIX, VM_RECORD},
    v1beta2::GROUP,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Guard {
    /// Puts back what a replacement of the whole object would drop.
    Replacement,
    /// Only the reconciler may edit a VSphereVM's record.
    Record,
    /// The garbage collector may not delete a VSphereMachine ahead of its Machine's drain.
    Foreground,
    /// A VSphereMachine may not be given a stale reference to its Machine.
    Owner,
}

impl Guard {
    pub const ALL: [Self; 4] = [Self::Replacement, Self::Record, Self::Foreground, Self::Owner];

    pub fn hook(self) -> Hook {
        if self == Self::Replacement { Hook::Mutate } else { Hook::Validate }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Replacement => "replacement",
            Self::Record => "record",
            Self::Foreground => "foreground",
            Self::Owner => "owner",
        }
    }

    pub fn path(self) -> String {
        format!("/guard-{}", self.name())
    }

    pub(super) fn webhook(self) -> Value {
        let (operation, kinds, on_failure) = match self {
            Self::Replacement => ("UPDATE", vec![Kind::Cluster, Kind::Machine, Kind::Vm], "Fail"),
            Self::Record => ("UPDATE", vec![Kind::Vm], "Fail"),
            Self::Owner => ("UPDATE", vec![Kind::Machine], "Fail"),
            // A webhook that is down must not block a deletion.
            Self::Foreground => ("DELETE", vec![Kind::Machine], "Ignore"),
        };
        json!({
            "name": format!("{}.guard.{GROUP}", self.name()),
            "admissionReviewVersions": ["v1"],
            "clientConfig": client_config(&self.path()),
            "failurePolicy": on_failure,
            "matchPolicy": "Equivalent",
            "matchConditions": [{"name": "concerns-it", "expression": self.concerns()}],
            "sideEffects": "None",
            "timeoutSeconds": 5,
            "rules": [{
                "apiGroups": [GROUP],
                "apiVersions": ["v1beta2"],
                "operations": [operation],
                "resources": kinds.into_iter().map(Kind::plural).collect::<Vec<_>>(),
            }],
        })
    }

    /// A CEL expression for the requests that it must see.
    fn concerns(self) -> String {
        let annotations = |object: &str| {
            format!("(has({object}.metadata.annotations) ? {object}.metadata.annotations : {{}})")
        };
        let (old, new) = (annotations("oldObject"), annotations("object"));
        let is_moving = format!("'{DELETE_FOR_MOVE}' in {new}");
        match self {
            // The API server does not tell a replacement from a patch, but only the first drops both.
            Self::Replacement => format!(
                "has(oldObject.metadata.finalizers) && (!has(object.metadata.finalizers) || size(object.metadata.finalizers) == 0) \
                 && !({is_moving}) && {old}.exists(key, key.startsWith('{PREFIX}') && !(key in {new}))"
            ),
            Self::Record => format!(
                "('{VM_RECORD}' in {new} ? !('{VM_RECORD}' in {old} && {old}['{VM_RECORD}'] == {new}['{VM_RECORD}']) \
                 : '{VM_RECORD}' in {old} && !({is_moving})) && !({IS_RECONCILER})"
            ),
            Self::Owner => format!(
                "'{OWNED_AS}' in {old} && {old}['{OWNED_AS}'] == oldObject.metadata.uid \
                 && has(oldObject.metadata.ownerReferences) && has(object.metadata.ownerReferences) \
                 && oldObject.metadata.ownerReferences.exists(before, before.kind == 'Machine' \
                 && object.metadata.ownerReferences.exists(after, after.kind == 'Machine' && after.name == before.name) \
                 && !object.metadata.ownerReferences.exists(after, after.uid == before.uid))"
            ),
Self::Foreground => "has(request.options.propagationPolicy) && request.options.propagationPolicy == 'Foreground'".to_owned(),
        }
    }
}
