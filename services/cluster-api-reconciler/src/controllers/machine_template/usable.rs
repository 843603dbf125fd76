//! Checks a template that is in use against the gateway's inventory.

use kube::ResourceExt;
use mooring_api::{
    external::capi,
    status::{reason::Reason, wait::Wait},
    stored::annotations,
    v1beta2::{CloneSpec, VSphereMachineTemplate, VSphereVM, VSphereVMSpec},
};
use mooring_proto::v1::CheckPlacementResponse;

use crate::{
    rules::{fit, vcenter_access},
    runtime::{
        context::Context,
        world::{Access, World},
    },
    state::{IndexKey, Key},
};

pub enum Verdict {
    /// Or it is not in use.
    Usable,
    Unusable(Reason, Wait),
    Unknown,
}

pub async fn judge(
    context: &Context<impl World>,
    template: &VSphereMachineTemplate,
    spec: &CloneSpec,
) -> Verdict {
    let cluster = capi::cluster_name(template).map(|name| Key::beside(template, name));
    let Some((own, cluster)) =
        cluster.and_then(|key| Some((context.objects.vsphere_cluster_of(&key)?, key)))
    else {
        return Verdict::Usable;
    };
    if capi::is_paused(&*own, context.objects.clusters.get(&cluster).as_deref()) {
        return Verdict::Unknown;
    }
    for sample in samples(context, template, spec, &cluster) {
        let Access::Ready(session) = vcenter_access::access_to(context, &own, &sample) else {
            return Verdict::Unknown;
        };
        let Ok(answer) =
            context.world.check_placement(fit::request(&session.connection, &sample.spec.vm)).await
        else {
            return Verdict::Unknown;
        };
        if let Some((reason, why)) = objection(&sample.spec.vm, &answer) {
            return Verdict::Unusable(
                reason,
                Wait::on(format!("The next machine from this template may not come up: {why}")),
            );
        }
    }
    Verdict::Usable
}

/// One VSphereVM for each place that the template's machines are in, since zones replace its own.
fn samples(
    context: &Context<impl World>,
    template: &VSphereMachineTemplate,
    spec: &CloneSpec,
    cluster: &Key,
) -> Vec<VSphereVM> {
    let (objects, name, members) =
        (&context.objects, template.name_any(), IndexKey::Cluster(cluster.clone()));
    let mut samples: Vec<VSphereVM> = vec![];
    for machine in objects.vsphere_machines.find(&members) {
        if annotations::get(&*machine, capi::CLONED_FROM) == Some(&name)
            && !capi::is_deleting(&*machine)
            && let Some(vm) = objects.vm_of(&machine)
        {
            let place = |vm: &VSphereVM| (vm.spec.vm.server.clone(), fit::request("", &vm.spec.vm));
            if samples.iter().all(|known| place(known) != place(&vm)) {
                samples.push((*vm).clone());
            }
        }
    }
    let awaits_machines = objects.deployments.find(&members).iter().any(|deployment| {
        deployment.vsphere_template_name() == Some(&name)
            && deployment.spec.template.spec.failure_domain.is_none()
    });
    if samples.is_empty() && awaits_machines {
        samples.push(VSphereVM::new(
            &name,
            VSphereVMSpec { vm: spec.clone().into(), ..Default::default() },
        ));
    }
    samples
}

fn objection(spec: &CloneSpec, answer: &CheckPlacementResponse) -> Option<(Reason, String)> {
    let mismatch = || fit::mismatches(spec, answer.template.as_ref()?).into_iter().next();
    if let Some(why) =
        answer.problem.as_ref().map(|problem| problem.message.clone()).or_else(mismatch)
    {
        return Some((Reason::TemplateMismatch, why));
    }
    // With a storage policy and no datastore, the clone chooses among several.
    let datastore = answer
        .datastore
        .as_ref()
        .filter(|_| spec.datastore.is_some() || spec.storage_policy_name.is_none())?;
    let needed = fit::footprint(spec, answer.template.as_ref()).at_most;
    // The free space is left out, since each change of it would be a write.
    (needed > datastore.storage?.free).then(|| {
        (
            Reason::DatastoreFull,
            format!(
                "it can grow to {} GiB, and the datastore {:?} has less than that free",
                needed >> 30,
                datastore.display_name
            ),
        )
    })
}
