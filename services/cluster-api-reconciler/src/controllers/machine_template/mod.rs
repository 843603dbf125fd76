//! Publishes a VSphereMachineTemplate's capacity, and whether machines can still be made from it.

mod capacity;
mod usable;

use mooring_api::{
    external::capi,
    status::conditions::{HasConditions, TEMPLATE_USABLE},
    v1beta2::ConditionStatus,
};

use self::usable::Verdict;
use crate::{
    runtime::{context::Context, queue::ReconcileResult, world::World},
    state::Key,
};

pub(super) async fn reconcile(context: &Context<impl World>, key: &Key) -> ReconcileResult {
    let template =
        context.objects.templates.get(key).filter(|template| !capi::is_deleting(&**template));
    let Some((template, spec)) =
        template.as_deref().and_then(|it| Some((it, &it.spec.template.spec.as_ref()?.vm)))
    else {
        return Ok(None);
    };
    let mut reported = template.clone();
    let status = reported.status.insert(capacity::status(spec));
    status.conditions = template.conditions().to_vec();

    let mut conditions = reported.edit_conditions(context.now());
    match usable::judge(context, template, spec).await {
        Verdict::Usable => conditions.remove(TEMPLATE_USABLE),
        Verdict::Unusable(reason, wait) => {
            conditions.set(TEMPLATE_USABLE, ConditionStatus::False, reason, wait)
        }
        Verdict::Unknown => {}
    }
    context.update_status(template, &reported).await.map(|()| None)
}
