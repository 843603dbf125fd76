//! Gauges of trouble, counted when they are scraped. They name the host or the cluster,
//! so that an alert can, and each such series lasts only as long as its trouble.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use mooring_api::{
    status::conditions::{self, HasConditions},
    stored::left::Kind,
};
use mooring_telemetry::label_value;
use prometheus_client::{encoding::DescriptorEncoder, metrics::MetricType};

use crate::{
    adapters::Live,
    runtime::{context::Context, watch_filter},
    state::{Controller, IndexKey, Key},
};

type Series = BTreeMap<Vec<(&'static str, String)>, i64>;

pub fn encode(
    context: &Context<Live>,
    not_ready: &BTreeSet<Key>,
    encoder: &mut DescriptorEncoder,
) -> fmt::Result {
    let [mut stranded, mut owed, mut blocking] = <[Series; 3]>::default();
    let host = |name: &str| vec![("host", label_value(name))];
    for vm in context.objects.vms.all() {
        let state = context.vm_states.get(&Key::of(&*vm));
        let series = match state.stranding() {
            Some(_) => &mut stranded,
            None if vm.condition(conditions::BLOCKS_MAINTENANCE).is_some() => &mut blocking,
            None => continue,
        };
        state.host().into_iter().for_each(|on| *series.entry(host(&on.name)).or_default() += 1);
    }
    let records = &context.objects.left;
    for key in records.keys_where(|left| left.kind == Kind::OwedVm) {
        let debt = records.get(&key).and_then(|left| left.debt).unwrap_or_default();
        *owed.entry(host(&debt.host)).or_default() += 1;
    }

    for (name, help, mut series) in [
        ("stranded_machines", "Machines on a host that vCenter cannot reach.", stranded),
        ("owed_vms", "VMs that are to be destroyed when their host returns.", owed),
        (
            "machines_blocking_maintenance",
            "Machines that keep their host out of maintenance.",
            blocking,
        ),
        (
            "cluster_troubles",
            "1 for each kind of trouble that a cluster has.",
            of_clusters(context, not_ready),
        ),
    ] {
        // A quiet gauge can then be told from one that is not scraped.
        if series.is_empty() {
            series.insert(vec![], 0);
        }
        let mut gauge = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
        for (labels, count) in series {
            gauge.encode_family(&labels)?.encode_gauge(&count)?;
        }
    }
    Ok(())
}

fn of_clusters(context: &Context<Live>, not_ready: &BTreeSet<Key>) -> Series {
    fn has(object: &impl HasConditions, type_: &str) -> bool {
        object.condition(type_).is_some_and(|found| !conditions::is_good(found))
    }
    let (objects, mut series) = (&context.objects, Series::new());
    for own in objects.vsphere_clusters.all() {
        let cluster = objects
            .cluster_key_of(&own)
            .filter(|_| watch_filter::admits(context, Controller::Cluster, &Key::of(&*own)));
        let Some(cluster) = cluster else { continue };
        let members = IndexKey::Cluster(cluster.clone());
        let troubles = [
            ("vcenter_unavailable", has(&*own, conditions::VCENTER_AVAILABLE)),
            ("braked", has(&*own, conditions::REPAIR_BRAKED)),
            ("shared_host", has(&*own, conditions::CONTROL_PLANE_SPREAD)),
            ("machines_not_ready", not_ready.contains(&cluster)),
            (
                "drift",
                objects.vms.find(&members).iter().any(|vm| has(&**vm, conditions::VM_DRIFTED)),
            ),
            (
                "template_unusable",
                objects
                    .templates
                    .find(&members)
                    .iter()
                    .any(|it| has(&**it, conditions::TEMPLATE_USABLE)),
            ),
        ];
        for (trouble, _) in troubles.into_iter().filter(|&(_, applies)| applies) {
            let labels = [
                ("workload_cluster", &*cluster.to_string()),
                ("vcenter", &own.spec.server),
                ("trouble", trouble),
            ];
            series.insert(labels.map(|(name, value)| (name, label_value(value))).into(), 1);
        }
    }
    series
}
