//! Reads what lies beyond the management cluster's objects. Any of it may be out of reach.

use std::{collections::HashMap, time::Duration};

use anyhow::{Context, Result, anyhow};
use futures::{StreamExt, TryStreamExt, future::OptionFuture, stream};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::{coordination::v1::Lease, core::v1::Node};
use kube::ResourceExt;
use mooring_api::{
    provider_id,
    stored::{
        leader::Leader,
        vm_record::{self, Stage, VmRecord},
    },
};
use mooring_proto::v1::{
    Connection, LookupVirtualMachineRequest, VmIdentity, absent::Evidence,
    lookup_virtual_machine_response::Answer,
};
use mooring_syntax::bios_uuid;
use uuid::Uuid;

use crate::{
    gateway::{Gateway, GatewayFlags, answer},
    kubernetes::{Family, Group, Management},
};

const LOOKUPS_AT_ONCE: usize = 16;
const LOOKUPS_TIMEOUT: Duration = Duration::from_secs(30);
/// A Lease was stamped by another machine's clock.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(60);

#[derive(Default)]
pub struct Observation {
    /// `None` if they were not read.
    pub nodes: Option<Vec<Node>>,
    /// What vCenter says of each VM that was asked about.
    pub vms: HashMap<Whose, Answer>,
    /// Set if no reconciler leads; inside is when one last did.
    pub leaderless: Option<Option<Timestamp>>,
    /// The kinds that its reconciler cannot list or watch.
    pub stale_caches: Vec<String>,
    /// What could not be read, and why.
    pub blind_spots: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Whose {
    Machine(String),
    Node(String),
}

pub struct Observer<'a> {
    management: &'a Management,
    /// Unset if only the management cluster is to be read.
    gateway: Option<Result<(Gateway, Vec<Connection>)>>,
    leases: Result<Vec<Lease>>,
}

impl<'a> Observer<'a> {
    pub async fn new(
        management: &'a Management,
        flags: Option<&GatewayFlags>,
        lease: &str,
    ) -> Self {
        let gateway = OptionFuture::from(flags.map(async |flags| {
            let gateway = flags.connect().await?;
            let known = gateway.list_connections().await?;
            Ok((gateway, known))
        }));
        let leases = management.list_named(None, lease);
        let (gateway, leases) = tokio::join!(gateway, leases);
        Self { management, gateway, leases }
    }

    pub async fn observe(&self, group: &Group<'_>, now: Timestamp) -> Observation {
        let mut seen = Observation::default();
        let mut blind = Vec::new();
        if group.has_workload_api() && self.gateway.is_some() {
            let nodes = group.nodes(self.management).await;
            seen.nodes = nodes.map_err(|error| blind.push(format!("Nodes: {error:#}"))).ok();
        }
        let vms =
            tokio::time::timeout(LOOKUPS_TIMEOUT, self.look_up(group, &seen, &mut blind)).await;
        let vms = vms.context("vCenter is slow to answer").and_then(|vms| vms);
        seen.vms = vms.map_err(|error| blind.push(format!("VMs: {error:#}"))).unwrap_or_default();
        match &self.leases {
            Ok(leases) if !leases.is_empty() => {
                seen.leaderless = leaderless(leases, &group.namespace, now);
                let leaders = leases
                    .iter()
                    .filter_map(Leader::of)
                    .filter(|it| it.namespace.is_empty() || it.namespace == group.namespace);
                seen.stale_caches = leaders.flat_map(|leader| leader.stale_caches).collect();
            }
            Ok(_) => blind.push("Whether the reconciler runs: it has no leader's Lease".into()),
            Err(error) => blind.push(format!("Whether the reconciler runs: {error:#}")),
        }
        Observation { blind_spots: blind, ..seen }
    }

    async fn look_up(
        &self,
        group: &Group<'_>,
        seen: &Observation,
        blind: &mut Vec<String>,
    ) -> Result<HashMap<Whose, Answer>> {
        let Some(gateway) = &self.gateway else { return Ok(HashMap::new()) };
        // A VM in another vCenter than the cluster's would only seem to be missing.
        let in_reach =
            |family: &&Family| !group.is_managed_by_capv() || group.other_server(family).is_none();
        let of_machines = (group.families.iter().filter(in_reach))
            .map(|family| (Whose::Machine(family.name()), questions_about(family)))
            .filter(|(_, questions)| !questions.is_empty());
        let of_nodes = seen.orphan_nodes(group).filter_map(|node| {
            let identity =
                VmIdentity { bios_uuid: bios_uuid(node)?.to_string(), ..Default::default() };
            let question = LookupVirtualMachineRequest {
                identity: Some(identity),
                display_name: node.name_any().split('.').next().unwrap_or_default().to_owned(),
                ..Default::default()
            };
            Some((Whose::Node(node.name_any()), vec![question]))
        });
        let mut questions: Vec<_> = of_machines.chain(of_nodes).collect();
        if questions.is_empty() {
            return Ok(HashMap::new());
        }

        let (gateway, known) = gateway.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let parent = match gateway.parent.as_str() {
            "" => group.connection(self.management, gateway, known).await?,
            chosen => chosen.to_owned(),
        };
        let mut elsewhere = HashMap::new();
        for family in group
            .families
            .iter()
            .filter(|family| gateway.parent.is_empty() && group.is_away(family))
        {
            let whose = Whose::Machine(family.name());
            match group.connection_in_zone(self.management, gateway, known, family).await {
                Ok(connection) => drop(elsewhere.insert(whose, connection)),
                Err(error) => {
                    questions.retain(|(other, _)| *other != whose);
                    blind.push(format!("The VM of {}: {error:#}", family.name()));
                }
            }
        }
        let ask = async |whose: &Whose, mut question: LookupVirtualMachineRequest| {
            question.parent = elsewhere.get(whose).unwrap_or(&parent).clone();
            let identity = question.identity.get_or_insert_default();
            if identity.vcenter_instance_uuid.is_empty() {
                identity.vcenter_instance_uuid = group.vcenter().unwrap_or_default().to_owned();
            }
            let response =
                answer(gateway.virtual_machines().lookup_virtual_machine(question).await)?;
            anyhow::Ok(response.answer)
        };
        let answers = stream::iter(questions).map(async |(whose, questions)| {
            let mut last = None;
            for question in questions {
                last = ask(&whose, question).await?;
                if !matches!(last.as_ref().and_then(evidence), Some(Evidence::Missing(_))) {
                    break;
                }
            }
            anyhow::Ok((whose, last.context("the gateway gave no answer")?))
        });
        answers.buffer_unordered(LOOKUPS_AT_ONCE).try_collect().await
    }
}

/// The lookups for a machine's VM, if it can have one yet. Each counts if those before it miss.
fn questions_about(family: &Family) -> Vec<LookupVirtualMachineRequest> {
    let record = family.vm().and_then(|vm| VmRecord::of(vm).ok()).unwrap_or_default();
    let text = |uuid: Option<Uuid>| uuid.map(|uuid| uuid.to_string()).unwrap_or_default();
    let by = |bios_uuid, instance_uuid, reference: Option<&str>| LookupVirtualMachineRequest {
        identity: Some(VmIdentity {
            bios_uuid: text(bios_uuid),
            instance_uuid: text(instance_uuid),
            reference: reference.unwrap_or_default().to_owned(),
            vcenter_instance_uuid: record.vcenter.clone().unwrap_or_default(),
        }),
        display_name: family.vm().map_or_else(|| family.name(), ResourceExt::name_any),
        last_host_reference: record.host.clone().unwrap_or_default(),
        ..Default::default()
    };
    let bios_uuid = family.bios_uuid();
    match family.vm() {
        _ if record.stage == Stage::NotAttempted => vec![],
        // CAPV clones with the uid, which a move may since have changed.
        Some(vm) if record.instance_uuid.is_none() => {
            let (spec, hint) = (&vm.spec.vm, vm_record::reference_in_status(vm));
            let uid = vm_record::instance_uuid(vm);
            let all =
                [uid.map(|_| by(None, uid, hint)), bios_uuid.map(|_| by(bios_uuid, None, hint))];
            let cloning = Some(&spec.template).filter(|_| record.stage == Stage::Attempted);
            let placed = |question| LookupVirtualMachineRequest {
                datacenter: spec.datacenter.clone().unwrap_or_default(),
                folder: spec.folder.clone().unwrap_or_default(),
                pending_clone_template: cloning.cloned().unwrap_or_default(),
                ..question
            };
            all.into_iter().flatten().map(placed).collect()
        }
        _ if (bios_uuid, record.instance_uuid) == (None, None) => vec![],
        _ => vec![by(bios_uuid, record.instance_uuid, record.reference.as_deref())],
    }
}

pub fn evidence(answer: &Answer) -> Option<&Evidence> {
    if let Answer::Absent(absent) = answer { absent.evidence.as_ref() } else { None }
}

/// A Lease beside the cluster belongs to a reconciler for that namespace alone, so it decides.
pub fn leaderless(leases: &[Lease], namespace: &str, now: Timestamp) -> Option<Option<Timestamp>> {
    let is_beside = |lease: &Lease| lease.metadata.namespace.as_deref() == Some(namespace);
    let has_own = leases.iter().any(is_beside);
    let mut last_led = None;
    for spec in
        leases.iter().filter(|lease| !has_own || is_beside(lease)).filter_map(|l| l.spec.as_ref())
    {
        let renewed = spec.renew_time.as_ref().map(|time| time.0);
        let term = SignedDuration::from_secs(spec.lease_duration_seconds.unwrap_or(0).into());
        let is_held = spec.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty());
        if is_held && renewed.is_some_and(|renewed| now.duration_since(renewed) < term + CLOCK_SKEW)
        {
            return None;
        }
        last_led = last_led.max(renewed);
    }
    Some(last_led)
}

pub fn bios_uuid(node: &Node) -> Option<Uuid> {
    let id = node.spec.as_ref().and_then(|spec| spec.provider_id.as_deref());
    let system = node.status.as_ref().and_then(|status| status.node_info.as_ref());
    provider_id::of_node(id.unwrap_or_default(), system.map_or("", |it| &it.system_uuid))
}

fn is_node_of(node: &Node, family: &Family) -> bool {
    let node_ref = family.machine.and_then(|machine| machine.status.node_ref.as_ref());
    node_ref.is_some_and(|node_ref| Some(&node_ref.name) == node.metadata.name.as_ref())
        || bios_uuid(node).zip(family.bios_uuid()).is_some_and(|(a, b)| bios_uuid::same(a, b))
}

impl Observation {
    pub fn vm_of(&self, family: &Family) -> Option<&Answer> {
        self.vms.get(&Whose::Machine(family.name()))
    }

    pub fn vm_under(&self, orphan: &Node) -> Option<&Answer> {
        self.vms.get(&Whose::Node(orphan.name_any()))
    }

    pub fn node_of(&self, family: &Family) -> Option<&Node> {
        self.nodes.iter().flatten().find(|node| is_node_of(node, family))
    }

    /// The vSphere Nodes that are no machine's.
    pub fn orphan_nodes<'s>(&'s self, group: &'s Group) -> impl Iterator<Item = &'s Node> {
        let ours = self.nodes.iter().flatten().filter(|node| bios_uuid(node).is_some());
        ours.filter(|node| !group.families.iter().any(|family| is_node_of(node, family)))
    }
}
