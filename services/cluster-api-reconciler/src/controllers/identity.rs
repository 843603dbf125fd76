//! The identity controller: holds a VSphereClusterIdentity's Secret, and the identity itself for
//! as long as a cluster logs in with it.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::core::FinalizerExt;
use mooring_api::{
    external::capi,
    finalizers,
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
        wait::Wait,
    },
    stored::{annotations, secrets, zone_settings::ZoneSettings},
    v1beta2::{ConditionStatus, Deprecated, VSphereClusterIdentity},
};

use crate::{
    rules::{other_vcenters, secret_finalizer, vcenter_access},
    runtime::{
        context::Context,
        metadata::{with_finalizer_and_scope, without_finalizer},
        queue::ReconcileResult,
        scope::Scope,
        world::World,
    },
    state::{IndexKey, Key},
};

/// Only a Secret that some cluster uses is watched.
const SECRET_RETRY: Duration = Duration::from_secs(30);

struct Observation {
    identity: Arc<VSphereClusterIdentity>,
    secret: Option<Secret>,
    /// The clusters that name it or use a zone that does, and are allowed to.
    users: Vec<Key>,
}

/// Not `Debug`, since it holds the Secret.
enum Action {
    /// Let go of the named Secret first, if there is one.
    Save(Box<VSphereClusterIdentity>, Option<String>),
    ClaimSecret(Box<Secret>),
    Report(Box<VSphereClusterIdentity>),
}

pub(super) async fn reconcile(context: &Context<impl World>, key: &Key) -> ReconcileResult {
    let (objects, scope) = (&context.objects, &context.settings.scope);
    let Some(identity) = objects.identities.get(key) else { return Ok(None) };
    let mut naming = objects.vsphere_clusters.find(&IndexKey::Identity(key.name.to_string()));
    naming.retain(|user| vcenter_access::admission(objects, &identity, user).is_ok());
    if objects
        .zones
        .all()
        .iter()
        .any(|zone| ZoneSettings::of(zone).identity.as_deref() == Some(&key.name))
    {
        let clusters =
            objects.vsphere_clusters.all().into_iter().filter(|user| !naming.contains(user));
        let through_zones: Vec<_> = clusters
            .filter(|user| other_vcenters::uses_identity(objects, user, &key.name))
            .collect();
        naming.extend(through_zones);
    }
    if !scope.keeps(&*identity, !naming.is_empty()) {
        return Ok(None);
    }
    let secret_key = |name: &str| Key::new(&scope.identity_namespace, name);
    let secret = match identity.spec.secret_name.as_str() {
        "" => None,
        name => context.world.read(&secret_key(name)).await?,
    };
    let users = naming.iter().map(|user| Key::of(&**user)).collect();
    let seen = Observation { identity, secret, users };

    let own = &*seen.identity;
    match (decide(&seen, scope, context.now()), &seen.secret) {
        (Action::Save(saved, released), _) => {
            if let Some(name) = released {
                secret_finalizer::release(context, own, &secret_key(&name)).await?;
            }
            context.update(own, &saved).await.map(|()| None)
        }
        (Action::ClaimSecret(claimed), secret) => {
            if let Some(secret) = secret {
                context.world.update(secret, &claimed).await?;
            }
            Ok(Some(context.now()))
        }
        (Action::Report(reported), _) => {
            context.update_status(own, &reported).await?;
            Ok(fault(&seen).map(|_| context.now() + SECRET_RETRY))
        }
    }
}

fn decide(seen: &Observation, scope: &Scope, now: Timestamp) -> Action {
    let own = &*seen.identity;
    let paused = capi::is_paused(own, None);
    let action = match capi::is_deleting(own) {
        _ if paused => None,
        true => deletion(seen),
        false => upkeep(seen, scope),
    };
    action.unwrap_or_else(|| Action::Report(Box::new(describe(seen, scope, paused, now))))
}

fn upkeep(seen: &Observation, scope: &Scope) -> Option<Action> {
    let own = &*seen.identity;
    let mut saved = with_finalizer_and_scope(own, finalizers::IDENTITY, scope);
    let name = Some(own.spec.secret_name.as_str()).filter(|name| !name.is_empty());
    let released = secret_finalizer::note_claim(&mut saved, name);
    if saved != *own {
        return Some(Action::Save(Box::new(saved), released));
    }
    let secret = seen.secret.as_ref()?;
    let claimed = secret_finalizer::claimed(secret, own);
    (claimed != *secret).then(|| Action::ClaimSecret(Box::new(claimed)))
}

fn deletion(seen: &Observation) -> Option<Action> {
    let own = &*seen.identity;
    let claimed = annotations::get(own, annotations::CLAIMED_SECRET);
    let secret = claimed.or(Some(&own.spec.secret_name)).filter(|name| !name.is_empty());
    (own.has_finalizer(finalizers::IDENTITY) && seen.users.is_empty()).then(|| {
        let free = without_finalizer(own, finalizers::IDENTITY);
        Action::Save(Box::new(free), secret.map(str::to_owned))
    })
}

/// What is wrong with the Secret. It continues the sentence "The Secret ...".
fn fault(seen: &Observation) -> Option<String> {
    match &seen.secret {
        Some(secret) => secrets::vcenter_login(secret).err(),
        None => Some("does not exist".into()),
    }
}

fn describe(
    seen: &Observation,
    scope: &Scope,
    paused: bool,
    now: Timestamp,
) -> VSphereClusterIdentity {
    let own = &*seen.identity;
    let mut reported = own.clone();
    let mut conditions = reported.edit_conditions(now);
    conditions.set_paused(paused);
    if paused {
        return reported;
    }
    let fault = fault(seen);
    match &fault {
        _ if capi::is_deleting(own) => {
            let users: Vec<_> = seen.users.iter().map(Key::to_string).collect();
            let what = format!("These VSphereClusters still log in with it: {}", users.join(", "));
            let wait = Wait::on(what)
                .then("The identity and its Secret are removed once those clusters are gone");
            conditions.set(conditions::AVAILABLE, ConditionStatus::False, Reason::Deleting, wait);
        }
        Some(why) => {
            let secret = Key::new(&scope.identity_namespace, &own.spec.secret_name);
            let wait = Wait::on(format!("The Secret {secret} of spec.secretName {why}"));
            conditions.set(
                conditions::AVAILABLE,
                ConditionStatus::False,
                Reason::SecretNotAvailable,
                wait,
            );
        }
        None => conditions.set(conditions::AVAILABLE, ConditionStatus::True, Reason::Available, ""),
    }
    let status = reported.status.get_or_insert_default();
    status.ready = Some(fault.is_none());
    Deprecated::refresh_plain(&mut status.deprecated, &status.conditions);
    reported
}
