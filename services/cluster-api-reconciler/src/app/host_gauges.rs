//! Gauges of trouble with hosts, counted when they are scraped. They name the host or the cluster,
//! so that an alert can, and each such series lasts only as long as its trouble.

use std::{collections::BTreeMap, fmt};

use kube::ResourceExt;
use mooring_api::{
    status::conditions::{self, HasConditions},
    stored::left::Kind,
};
use prometheus_client::{encoding::DescriptorEncoder, metrics::MetricType};

use crate::{
    adapters::Live,
    runtime::{context::Context, watch_filter},
    state::{Controller, Key},
};

type Series = BTreeMap<Vec<(&'static str, String)>, i64>;

pub fn encode(context: &Context<Live>, encoder: &mut DescriptorEncoder) -> fmt::Result {
    let [mut stranded, mut owed, mut blocking, mut crowded] = <[Series; 4]>::default();
    // The encoder writes a value as it is, and a host's name comes from vCenter.
    let host = |name: &str| {
        vec![("host", name.replace(|c: char| c == '"' || c == '\\' || c.is_control(), "_"))]
    };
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
    for own in context.objects.vsphere_clusters.all() {
        if own.condition(conditions::CONTROL_PLANE_SPREAD).is_some()
            && watch_filter::admits(context, Controller::Cluster, &Key::of(&*own))
        {
            crowded.insert(
                vec![(
                    "vsphere_cluster",
                    format!("{}/{}", own.namespace().unwrap_or_default(), own.name_any()),
                )],
                1,
            );
        }
    }
    for (name, help, mut series) in [
        ("stranded_machines", "Machines on a host that vCenter cannot reach.", stranded),
        ("owed_vms", "VMs that are to be destroyed when their host returns.", owed),
        (
            "machines_blocking_maintenance",
            "Machines that keep their host out of maintenance.",
            blocking,
        ),
        ("crowded_control_planes", "Control planes that the loss of one host would stop.", crowded),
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
