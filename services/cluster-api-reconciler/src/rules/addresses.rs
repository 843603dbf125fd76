//! Turns a VSphereVM's claims into the addresses and gateways of its devices.

use std::{net::IpAddr, sync::Arc};

use kube::ResourceExt;
use mooring_api::{
    external::{
        capi,
        ipam::{self, IPAddress, IPAddressClaim},
    },
    finalizers::ADDRESS_CLAIM,
    status::{reason::Reason, wait::Wait},
    stored::{
        annotations,
        vm_record::{Stage, VmRecord},
    },
    v1beta2::{NetworkDevice, NetworkSpec, PoolRef, VSphereVM},
};
use uuid::Uuid;

use crate::{
    runtime::metadata::without_finalizer,
    state::{IndexKey, Key, Objects},
};

#[derive(Debug, Clone, Default)]
pub struct Claims {
    /// One for each pool entry of the spec, in order.
    pub slots: Vec<Slot>,
    /// Every claim that is named for the VSphereVM, including those that its spec has dropped.
    pub all: Vec<Arc<IPAddressClaim>>,
}

#[derive(Debug, Clone)]
pub struct Slot {
    pub device: usize,
    pub name: String,
    pub pool: PoolRef,
    pub claim: Option<Arc<IPAddressClaim>>,
    pub address: Option<Arc<IPAddress>>,
    /// Whether the claim was made for an earlier VM of this name, which may still use it.
    pub is_anothers: bool,
}

/// Why a VM does not have all its addresses.
#[derive(Debug, Clone, PartialEq)]
pub struct Shortfall {
    /// Of `IPAddressClaimsFulfilled`.
    pub reason: Reason,
    pub wait: Wait,
}

impl Shortfall {
    fn mistake(what: String) -> Self {
        Self { reason: Reason::NotFulfilled, wait: Wait::on(what) }
    }

    pub fn passes_by_itself(&self) -> bool {
        self.wait.next.is_some()
    }
}

impl Claims {
    pub fn of(objects: &Objects, key: &Key, vm: Option<&VSphereVM>) -> Self {
        let devices = vm.iter().flat_map(|vm| &vm.spec.vm.network.devices);
        let mut slots = vec![];
        for (device, settings) in devices.enumerate() {
            for (index, pool) in settings.addresses_from_pools.iter().enumerate() {
                let name = ipam::claim_name(&key.name, device, index);
                let claim = objects.claims.get(&Key::new(&key.namespace, &name));
                let address = (claim.as_ref().and_then(|claim| claim.address_name()))
                    .and_then(|name| objects.addresses.get(&Key::new(&key.namespace, name)));
                let is_anothers =
                    vm.zip(claim.as_deref()).is_some_and(|(vm, claim)| is_anothers(claim, vm));
                slots.push(Slot { device, name, pool: pool.clone(), claim, address, is_anothers });
            }
        }
        Self { slots, all: objects.claims.find(&IndexKey::Vm(key.clone())) }
    }

    /// The network as the guest should have it. The result goes into no spec.
    pub fn apply(&self, network: &NetworkSpec) -> Result<NetworkSpec, Shortfall> {
        let mut network = network.clone();
        for slot in &self.slots {
            let (address, device) = (slot.bound()?, &mut network.devices[slot.device]);
            add(device, address).map_err(|why| {
                Shortfall::mistake(format!("The address of the IPAddressClaim {} {why}", slot.name))
            })?;
        }
        Ok(network)
    }

    /// A claim whose address is not among those that a running guest has, or first had. A pool that
    /// stays behind in a move can bind the claim's copy anew.
    pub fn mismatch(&self, addresses: &[String]) -> Option<Shortfall> {
        let parse = |text: &str| text.trim().parse::<IpAddr>().ok();
        let guests: Vec<_> = addresses.iter().filter_map(|text| parse(text)).collect();
        self.slots.iter().find_map(|slot| {
        let given = parse(&slot.address.as_ref()?.spec.address)?;
        let same_family: Vec<_> = guests.iter().filter(|own| own.is_ipv4() == given.is_ipv4()).map(ToString::to_string).collect();
        (!same_family.is_empty() && !guests.contains(&given)).then(|| {
            let what = format!("The IPAddressClaim {} has {given}, but the guest has {}. Its pool may give the guest's address to another machine. Reserve that address in the pool, or replace the Machine", slot.name, same_family.join(", "));
            Shortfall { reason: Reason::AddressMismatch, wait: Wait::on(what) }
        })
    })
    }
}

fn is_anothers(claim: &IPAddressClaim, vm: &VSphereVM) -> bool {
    let record = VmRecord::of(vm).unwrap_or_default();
    record.stage < Stage::Provisioned
        && claimed_for(claim).zip(record.instance_uuid).is_some_and(|(its, own)| its != own)
}

impl Slot {
    pub fn is_from_its_pool(&self) -> bool {
        self.claim.as_ref().is_none_or(|claim| claim.spec.pool_ref == self.pool)
    }

    fn bound(&self) -> Result<&IPAddress, Shortfall> {
        let (name, PoolRef { kind, name: pool, .. }) = (&self.name, &self.pool);
        let waiting = |reason, what: String| {
            let wait = Wait::on(what).then("A VM that has not run yet waits for its address");
            Err(Shortfall { reason, wait })
        };
        match (self.claim.as_deref(), &self.address) {
            (None, _) => waiting(
                Reason::IPAddressClaimsBeingCreated,
                format!("There is no IPAddressClaim {name}"),
            ),
            (Some(claim), _) if capi::is_deleting(claim) => waiting(
                Reason::IPAddressClaimsBeingCreated,
                format!("The IPAddressClaim {name} is being deleted"),
            ),
            (Some(_), _) if self.is_anothers => Err(Shortfall::mistake(format!(
                "The IPAddressClaim {name} was made for an earlier VM of this name. Delete it once that VM is gone"
            ))),
            (Some(claim), _) if !self.is_from_its_pool() => waiting(
                Reason::IPAddressClaimsBeingCreated,
                format!("The IPAddressClaim {name} is on {}, not {pool}", claim.spec.pool_ref.name),
            ),
            (Some(_), Some(address)) => Ok(address),
            (Some(claim), None) => {
                let why = claim.refusal().map(|why| format!(": {why}")).unwrap_or_default();
                let what = format!(
                    "The {kind} {pool} has given the IPAddressClaim {name} no address{why}"
                );
                waiting(Reason::WaitingForIPAddress, what)
            }
        }
    }
}

/// An error continues the sentence "The address ...".
fn add(device: &mut NetworkDevice, given: &IPAddress) -> Result<(), String> {
    let parse = |text: &str| text.trim().parse::<IpAddr>().ok();
    let (text, prefix, gateway) = (&given.spec.address, given.spec.prefix, &given.spec.gateway);
    let address = parse(text)
        .filter(|address| (0..=if address.is_ipv4() { 32 } else { 128 }).contains(&prefix))
        .ok_or_else(|| format!("is {text:?} with the prefix {prefix}, which is not an address"))?;
    let has = |other: &String| other.split('/').next().and_then(parse) == Some(address);
    if device.ip_addrs.iter().any(has) {
        return Err(format!("is {address}, which the device has already"));
    }
    device.ip_addrs.push(format!("{address}/{prefix}"));
    if gateway.trim().is_empty() {
        return Ok(());
    }
    let gateway = parse(gateway)
        .filter(|gateway| gateway.is_ipv4() == address.is_ipv4())
        .ok_or_else(|| format!("has the gateway {gateway:?}, which does not fit {address}"))?;
    let own = if address.is_ipv4() { &mut device.gateway4 } else { &mut device.gateway6 };
    match own.get_or_insert_with(|| gateway.to_string()) {
        same if parse(same) == Some(gateway) => Ok(()),
        other => Err(format!("has the gateway {gateway}, but the device's is {other}")),
    }
}

pub fn claimed_for(claim: &IPAddressClaim) -> Option<Uuid> {
    annotations::get(claim, annotations::CLAIMED_FOR)?.parse().ok()
}

/// The claim as it is left when its VM is: still reserved, and a person's to delete. Its finalizer
/// stays, so that its deletion is recorded, unless nobody may be left to remove that.
pub fn disowned(claim: &IPAddressClaim, is_uninstall: bool) -> Option<IPAddressClaim> {
    let mut left =
        if is_uninstall { without_finalizer(claim, ADDRESS_CLAIM) } else { claim.clone() };
    if let Some(owners) = &mut left.metadata.owner_references {
        owners.retain(|owner| owner.kind != "VSphereVM");
    }
    annotations::set(&mut left, annotations::VM_LEFT, "true");
    (left != *claim).then_some(left)
}

/// An owed VM's claim has no owner by which clusterctl would find it.
pub fn reserved_for_owed_vm(claim: &IPAddressClaim) -> Option<IPAddressClaim> {
    let mut reserved = disowned(claim, false).unwrap_or_else(|| claim.clone());
    reserved.labels_mut().entry("clusterctl.cluster.x-k8s.io/move-hierarchy".into()).or_default();
    (reserved != *claim).then_some(reserved)
}
