//! What the mutating webhooks change.

use mooring_api::{
    blanks::{self, Blanks},
    kind::Kind,
    v1beta2::DEFAULT_OS,
};
use serde_json::{Value, json};

use super::Write;

/// The object with its blanks removed and its defaults filled in.
pub fn apply(kind: Kind, write: &Write) -> Value {
    let mut object = write.object.clone();
    let old = write.old_object.as_ref();
    if old.is_none_or(|old| old["spec"] != object["spec"]) {
        blanks::remove(kind, &mut object, Blanks::Text);
    }
    // Filling a field that was always absent would change what is frozen.
    let fillable = |field: &str| old.is_none_or(|old| old["spec"].get(field).is_some());
    let (field, default) = match kind {
        Kind::Machine if fillable("datacenter") => ("datacenter", json!("*")),
        Kind::Vm if fillable("os") => ("os", json!(DEFAULT_OS)),
        Kind::DeploymentZone if fillable("controlPlane") => ("controlPlane", json!(true)),
        // Templates written as v1beta1 have it, and a difference would replace every machine.
        // For the same reason, a template gets no other default.
        Kind::MachineTemplate if write.is_topology_dry_run() => ("powerOffMode", json!("hard")),
        _ => return object,
    };
    if let Some(Value::Object(spec)) = object.pointer_mut(kind.spec_pointer()) {
        spec.entry(field).or_insert(default);
    }
    object
}
