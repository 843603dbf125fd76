//! Finalizers, owners and labels, as every controller handles them.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, OwnerReference};
use kube::{
    ResourceExt,
    core::{FinalizerExt, Selector, SelectorExt},
};

use super::scope::Scope;
use crate::state::Object;

pub fn with_finalizer<K: Object>(object: &K, finalizer: &str) -> K {
    let mut object = object.clone();
    object.add_finalizer(finalizer);
    object
}

pub fn without_finalizer<K: Object>(object: &K, finalizer: &str) -> K {
    let mut object = object.clone();
    object.remove_finalizer(finalizer);
    // The API server stores an empty list as none, and the result must compare equal to that.
    object.meta_mut().finalizers.take_if(|left| left.is_empty());
    object
}

/// A zone or an identity, with the marks of being looked after by this process.
pub fn with_finalizer_and_scope<K: Object>(object: &K, finalizer: &str, scope: &Scope) -> K {
    let mut held = with_finalizer(object, finalizer);
    scope.mark(&mut held);
    held
}

/// Whether a selector matches an object's labels, or what is wrong with it.
pub fn selects(selector: &LabelSelector, object: &impl Object) -> Result<bool, String> {
    let selector = Selector::try_from(selector.clone()).map_err(|error| error.to_string())?;
    Ok(selector.matches(object.labels()))
}

/// Makes `owner` an owner of the object, in place of any older object of its kind and name.
/// As with CAPV, it is not a controller and does not block deletion.
pub fn set_owner(object: &mut impl Object, owner: &impl Object) {
    if let Some(reference) = owner.owner_ref(&()) {
        set_owner_reference(object, reference);
    }
}

pub fn set_owner_reference(object: &mut impl Object, new: OwnerReference) {
    let owners = object.owner_references_mut();
    match owners.iter_mut().find(|old| old.kind == new.kind && old.name == new.name) {
        Some(old) => *old = new,
        None => owners.push(new),
    }
}
