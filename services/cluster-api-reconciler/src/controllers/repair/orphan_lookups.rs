//! Finds the Nodes that no Machine claims, and looks their VMs up.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;
use mooring_api::{
    external::capi::Machine,
    stored::vm_record::{self, VmRecord},
};
use mooring_proto::v1::VmIdentity;
use mooring_syntax::bios_uuid;
use uuid::Uuid;

use super::State;
use crate::{
    rules::{
        absence::{self, Answer, Finding, Verdict},
        view::{OrphanNode, View},
    },
    runtime::{
        context::Context,
        world::{Session, World},
    },
    state::{Heartbeat, IndexKey, Key, Node},
};

#[derive(Debug, Clone)]
pub struct OrphanLookup {
    finding: Finding,
    at: Timestamp,
}

pub async fn orphan_nodes(
    context: &Context<impl World>,
    state: &State,
    view: &View,
    machines: &[Arc<Machine>],
    sessions: Option<&[Session]>,
) -> Vec<OrphanNode> {
    let key = Key::of(&*view.cluster);
    let named: BTreeSet<_> =
        machines.iter().filter_map(|m| Some(m.status.node_ref.as_ref()?.name.as_str())).collect();
    let is_claimed = |uuid: Uuid| {
        bios_uuid::spellings(uuid).into_iter().any(|uuid| {
            let index_key = IndexKey::Uuid(uuid);
            context.objects.machines.first(&index_key).is_some()
                || context
                    .objects
                    .vms
                    .find(&index_key)
                    .iter()
                    .any(|vm| vm_record::bios_uuid(vm) == Some(uuid))
        })
    };
    let mut before =
        std::mem::take(&mut state.clusters.lock().entry(key.clone()).or_default().orphan_nodes);
    let (mut orphan_nodes, mut lookups) = (vec![], BTreeMap::new());
    for node in view.workload.iter().flat_map(|workload| &workload.nodes) {
        let Some(bios_uuid) =
            node.bios_uuid.filter(|&uuid| !named.contains(node.name.as_str()) && !is_claimed(uuid))
        else {
            continue;
        };
        let mut orphan = OrphanNode {
            node: node.clone(),
            bios_uuid,
            gone: None,
            suspicious: false,
            look_again_at: None,
        };
        let owed = view.ledger.owed_nodes().any(|debt| node.runs_on(debt.vm));
        if let Some(sessions) = sessions.filter(|_| node.silent_since.is_some() && !owed) {
            let lookup =
                look_up(context, node, bios_uuid, sessions, before.remove(&node.uid)).await;
            judge(context, &mut orphan, node, &lookup);
            lookups.insert(node.uid.clone(), lookup);
        }
        orphan_nodes.push(orphan);
    }
    state.clusters.lock().entry(key).or_default().orphan_nodes = lookups;
    orphan_nodes
}

/// "Missing" costs vCenter calls and reconciles can be many, so that answer is reused for a moment.
async fn look_up(
    context: &Context<impl World>,
    node: &Node,
    bios_uuid: Uuid,
    sessions: &[Session],
    before: Option<OrphanLookup>,
) -> OrphanLookup {
    let now = context.now();
    let is_fresh = |lookup: &&OrphanLookup| {
        matches!(lookup.finding.answer, Answer::Missing(_))
            && now < lookup.at + context.settings.missing_vm_grace / 3
    };
    if let Some(fresh) = before.as_ref().filter(is_fresh) {
        return fresh.clone();
    }
    let identity = VmIdentity { bios_uuid: bios_uuid.to_string(), ..Default::default() };
    let host_name = node.name.split('.').next().unwrap_or_default();
    OrphanLookup {
        finding: Finding::look_up_in_all(context, sessions, &identity, host_name).await,
        at: now,
    }
}

fn judge(
    context: &Context<impl World>,
    orphan: &mut OrphanNode,
    node: &Node,
    lookup: &OrphanLookup,
) {
    let heartbeat = node.silent_since.map_or(Heartbeat::Alive, |since| Heartbeat::Silent { since });
    let is_missing = matches!(lookup.finding.answer, Answer::Missing(_));
    // vCenter misses a physical server too.
    if is_missing && !node.is_vsphere {
        return;
    }
    orphan.suspicious = is_missing;
    match absence::weigh(
        &lookup.finding,
        &VmRecord::default(),
        heartbeat,
        &context.settings,
        context.now(),
    ) {
        Verdict::Gone(gone) => orphan.gone = Some(gone),
        Verdict::Suspect { until, .. } => orphan.look_again_at = until,
        _ if lookup.finding.is_worth_repeating() => {
            orphan.look_again_at = Some(context.now() + context.settings.missing_vm_grace)
        }
        _ => {}
    }
}
