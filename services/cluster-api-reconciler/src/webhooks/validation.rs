//! Which writes the validating webhooks refuse.
//!
//! A write is judged by what it changes: a mistake that the object had already refuses nothing.

use std::collections::BTreeSet;

use mooring_api::{
    blanks::{self, Blanks},
    external::capi,
    kind::Kind,
    stored::vm_record::{self, VmRecord},
    v1beta2::{VSphereClusterSpec, VSphereMachineSpec, VSphereVM, VSphereVMSpec},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Write,
    field_errors::{self, FieldError},
};

const ALWAYS_FREE: [&str; 3] =
    ["powerOffMode", "guestSoftPowerOffTimeoutSeconds", "network.devices"];

#[derive(Debug, Default)]
pub struct Verdict {
    pub refusals: Vec<FieldError>,
    pub warnings: Vec<FieldError>,
}

/// An object that could be decoded.
struct Reading {
    /// With one spelling for each meaning.
    spec: Value,
    mistakes: Vec<FieldError>,
    vm: Option<VSphereVM>,
}

pub fn judge(kind: Kind, write: &Write) -> Verdict {
    let mut verdict = Verdict::default();
    let old_object = write.old_object.as_ref();
    if old_object.is_some_and(|old| old["spec"] == write.object["spec"]) {
        return verdict;
    }
    let (old, new) =
        match (old_object.map(|old| read(kind, old)).transpose(), read(kind, &write.object)) {
            (Ok(old), Ok(new)) => (old, new),
            // Any field may be the one that has to be mended.
            (Err(_), _) => return verdict,
            (_, Err(error)) => {
                verdict.refusals.push(FieldError::new("", format!("cannot be read: {error}")));
                return verdict;
            }
        };

    let is_new =
        |mistake: &&FieldError| old.as_ref().is_none_or(|old| !old.mistakes.contains(mistake));
    let mistakes = new.mistakes.iter().filter(is_new).cloned();
    if is_copy(kind, &new, old.is_none()) {
        verdict.warnings.extend(mistakes)
    } else {
        verdict.refusals.extend(mistakes)
    }
    let had = old.as_ref().map(|old| field_errors::of_cpu_unit(&old.spec)).unwrap_or_default();
    let units = field_errors::of_cpu_unit(&new.spec).into_iter().filter(|it| !had.contains(it));
    if is_copy(kind, &new, old.is_none()) || old.is_none() && is_derived(&write.object) {
        verdict.warnings.extend(units)
    } else {
        verdict.refusals.extend(units)
    }
    if let Some(old) = old {
        let changed = changed_fields(&old.spec, &new.spec);
        let frozen = |field: &String| {
            Some(FieldError::new(field, why_frozen(kind, write, &old, &new, field)?))
        };
        verdict.refusals.extend(changed.iter().filter_map(frozen));
        if kind == Kind::Machine {
            let renames = changed.iter().filter(|field| ["naming", "os"].contains(&field.as_str()));
            let message = "does not rename a VSphereVM that exists already";
            verdict.warnings.extend(renames.map(|field| FieldError::new(field, message)));
        }
    }
    verdict
}

/// Whether the values come from an object that exists. Refusing them would hold up a move, a
/// restore, or the VSphereVM that a deletion needs. The VM controller reports them instead.
fn is_copy(kind: Kind, new: &Reading, is_creation: bool) -> bool {
    let has_vm = |field| is_creation && new.spec.get(field).is_some();
    match &new.vm {
        Some(vm) => capi::owner(vm, "VSphereMachine").is_some() || has_vm("biosUUID"),
        None => kind == Kind::Machine && has_vm("providerID"),
    }
}

/// Whether Cluster API made it from a template, or clusterctl is moving it. Templates from before a
/// rule must go on giving machines.
fn is_derived(object: &Value) -> bool {
    let metadata = &object["metadata"];
    metadata["annotations"].get(capi::CLONED_FROM).is_some()
        || metadata["ownerReferences"].get(0).is_some()
}

fn why_frozen(
    kind: Kind,
    write: &Write,
    old: &Reading,
    new: &Reading,
    field: &str,
) -> Option<&'static str> {
    let was_unset = |field: &str| old.spec.get(field).is_none();
    let cloned = "cannot change once the VM has been cloned; replace the Machine";
    let (free, why) = match (kind, &old.vm, &new.vm) {
        (_, Some(old_vm), Some(new_vm)) => {
            let free = match field {
                "bootstrapRef" | "thumbprint" => true,
                // The controller puts in the one that it saw on the VM.
                "biosUUID" => was_unset(field) || is_recorded_uuid(new_vm),
                "os" if was_unset(field) => true,
                _ => ALWAYS_FREE.contains(&field) || vm_record::is_mendable(old_vm),
            };
            (free, cloned)
        }
        // The provider id is published as soon as the clone has been seen.
        (Kind::Machine, ..) => (
            field == "providerID" || ALWAYS_FREE.contains(&field) || was_unset("providerID"),
            cloned,
        ),
        (Kind::FailureDomain, ..) => (false, "cannot change; make a new VSphereFailureDomain"),
        _ => (
            kind == Kind::MachineTemplate && write.is_topology_dry_run(),
            "cannot change; make a new template and refer to that",
        ),
    };
    (!free).then_some(why)
}

fn is_recorded_uuid(vm: &VSphereVM) -> bool {
    VmRecord::of(vm)
        .is_ok_and(|record| record.bios_uuid.is_some() && record.bios_uuid == vm.spec.bios_uuid)
}

fn changed_fields(old: &Value, new: &Value) -> Vec<String> {
    let names =
        [old, new].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
    let changed = names.collect::<BTreeSet<_>>().into_iter().filter(|name| old[name] != new[name]);
    let paths = changed.flat_map(|name| match name.as_str() {
        "network" => (changed_fields(&old[name], &new[name]).iter())
            .map(|inner| format!("network.{inner}"))
            .collect(),
        _ => vec![name.clone()],
    });
    paths.collect()
}

fn read(kind: Kind, object: &Value) -> serde_json::Result<Reading> {
    let mut object = object.clone();
    blanks::remove(kind, &mut object, Blanks::TextAndZeros);
    let written = object.pointer(kind.spec_pointer()).cloned().unwrap_or_else(|| json!({}));
    let mut reading = match kind {
        Kind::Machine => decode(&written, field_errors::of_machine)?,
        Kind::MachineTemplate => decode::<VSphereMachineSpec>(&written, field_errors::of_template)?,
        Kind::FailureDomain => decode(&written, field_errors::of_failure_domain)?,
        Kind::Vm => {
            let mut vm =
                VSphereVM::new("", serde_json::from_value::<VSphereVMSpec>(written.clone())?);
            vm.metadata = serde_json::from_value(object["metadata"].take())?;
            Reading { spec: json!(vm.spec), mistakes: field_errors::of_vm(&vm), vm: Some(vm) }
        }
        _ => decode::<VSphereClusterSpec>(&written, |_| vec![])?,
    };
    if let (Some(mode), None) = (written.get("cloneMode"), reading.spec.get("cloneMode")) {
        let message = format!("is {mode}; write fullClone or linkedClone");
        reading.mistakes.push(FieldError::new("cloneMode", message));
    }
    // Every write through v1beta1 spells this default out.
    if let Value::Object(spec) = &mut reading.spec {
        spec.retain(|field, value| field != "powerOffMode" || value != "hard");
    }
    Ok(reading)
}

fn decode<S: DeserializeOwned + Serialize>(
    spec: &Value,
    check: impl Fn(&S) -> Vec<FieldError>,
) -> serde_json::Result<Reading> {
    let spec = S::deserialize(spec)?;
    Ok(Reading { spec: json!(spec), mistakes: check(&spec), vm: None })
}
