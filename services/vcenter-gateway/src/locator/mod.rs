//! Resolves the names, paths and references by which requests point at things.
//!
//! A locator with which `finder` singles out one object means that object, as it did to CAPV. The
//! rules here serve the others: they try a path from more places, and take names unescaped.

mod finder;
mod glob;

use std::{borrow::Cow, sync::Arc};

use mooring_proto::v1::{ErrorReason, Problem};
use mooring_vsphere::{escape_name, unescape_name};
use uuid::Uuid;
use wildmatch::WildMatch;

use crate::{
    identity::Uuids,
    inventory::{Id, Inventory, Place, PlaceKind, Vm},
    problem::invalid,
};

/// An ambiguous locator's message lists this many matches.
const MAX_LISTED: usize = 10;
/// Matching takes time in proportion, and holds up the inventory meanwhile.
const MAX_BYTES: usize = 2048;

/// Resolves locators against an inventory and one datacenter in it.
pub struct Locators<'a> {
    inventory: &'a Inventory,
    /// A failure here matters only to the locators that need a datacenter.
    datacenter: Result<&'a Place, Problem>,
}

/// What a VM and a place have in common.
trait Located {
    fn id(&self) -> &Id;
    fn name(&self) -> &str;
    fn parent(&self) -> Option<&str>;
    fn has_type(&self, type_name: &str) -> bool;
    fn stored_name(&self) -> Cow<'_, str>;
    /// Whether govmomi shows it in this place too, beside its parent.
    fn is_shown_in(&self, place: &Place) -> bool;
}

impl Located for Place {
    fn id(&self) -> &Id {
        &self.id
    }
    fn name(&self) -> &str {
        &self.name
    }
    fn parent(&self) -> Option<&str> {
        self.parent.as_deref()
    }
    fn has_type(&self, type_name: &str) -> bool {
        type_name == self.type_name || type_name == self.kind.type_name()
    }
    fn stored_name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.stored_name)
    }
    fn is_shown_in(&self, place: &Place) -> bool {
        place.lists("network", &self.id)
            || place.lists("datastore", &self.id)
            || self.detail("config.distributedVirtualSwitch") == Some(&place.id)
    }
}

impl Located for Arc<Vm> {
    fn id(&self) -> &Id {
        &self.id
    }
    fn name(&self) -> &str {
        &self.name
    }
    fn parent(&self) -> Option<&str> {
        self.folder.as_deref().or(self.vapp.as_deref())
    }
    fn has_type(&self, type_name: &str) -> bool {
        type_name == "VirtualMachine"
    }
    fn stored_name(&self) -> Cow<'_, str> {
        Cow::Owned(escape_name(&self.name))
    }
    fn is_shown_in(&self, place: &Place) -> bool {
        self.host.as_ref() == Some(&place.id)
    }
}

/// One name in a locator.
struct Pattern<'a> {
    literal: &'a str,
    unescaped: WildMatch,
}

impl<'a> Pattern<'a> {
    fn new(literal: &'a str) -> Self {
        Self { literal, unescaped: WildMatch::new(&unescape_name(literal)) }
    }

    fn matches(&self, name: &str) -> bool {
        self.literal == name || self.unescaped.matches(name)
    }
}

impl<'a> Locators<'a> {
    pub fn new(inventory: &'a Inventory, field: &str, datacenter: &str) -> Self {
        let all: Vec<_> = inventory.places().filter(|p| p.kind == PlaceKind::Datacenter).collect();
        let root = [&*inventory.root_folder];
        let found = match datacenter {
            "" => all,
            _ if datacenter.len() > MAX_BYTES => Vec::new(),
            _ => by_reference(&all, datacenter).unwrap_or_else(|| {
                let found = finder::find(inventory, &all, datacenter, None, root[0]);
                one_or(found, || by_name_or_path(inventory, &all, datacenter, None, &root))
            }),
        };
        Self { inventory, datacenter: only(inventory, "datacenter", field, datacenter, found) }
    }

    pub fn datacenter(&self) -> Result<&'a Place, Problem> {
        self.datacenter.clone()
    }

    /// A folder for VMs; the datacenter's own if the locator is empty.
    pub fn folder(&self, field: &str, locator: &str) -> Result<&'a Place, Problem> {
        let found = match locator {
            "" => Vec::from_iter(
                self.datacenter()?.detail("vmFolder").and_then(|id| self.inventory.place(id)),
            ),
            _ => self.search(&self.places(Place::holds_vms), locator, "vmFolder")?,
        };
        only(self.inventory, "VM folder", field, locator, found)
    }

    /// A resource pool; the only root pool if the locator is empty.
    pub fn pool(&self, field: &str, locator: &str) -> Result<&'a Place, Problem> {
        let mut pools = self.places(|place| place.kind == PlaceKind::Pool);
        if locator.is_empty() {
            if let [one] = self.search(&pools, "*/Resources", "hostFolder")?[..] {
                return Ok(one);
            }
            let parent = |pool: &Place| self.inventory.lineage(pool.parent.as_deref()).next();
            pools.retain(|pool| parent(pool).is_some_and(|p| p.kind == PlaceKind::ComputeResource));
        }
        let found = self.search(&pools, or_any(locator), "hostFolder")?;
        only(self.inventory, "resource pool", field, locator, found)
    }

    /// A datastore, or failing that a datastore cluster; the only datastore if the locator is empty.
    pub fn datastore(&self, field: &str, locator: &str) -> Result<&'a Place, Problem> {
        let datastores = self.places(|place| place.kind == PlaceKind::Datastore);
        let mut found = self.search(&datastores, or_any(locator), "datastoreFolder")?;
        if found.is_empty() {
            let clusters = self.places(Place::is_datastore_cluster);
            found = self.search(&clusters, locator, "datastoreFolder")?;
        }
        only(self.inventory, "datastore", field, locator, found)
    }

    pub fn compute_cluster(&self, field: &str, locator: &str) -> Result<&'a Place, Problem> {
        let found = self.search(&self.places(Place::is_compute_cluster), locator, "hostFolder")?;
        only(self.inventory, "compute cluster", field, locator, found)
    }

    /// A network of any kind. As a last resort, the locator is an NSX switch or segment id.
    pub fn network(&self, field: &str, locator: &str) -> Result<&'a Place, Problem> {
        use PlaceKind::{Network, OpaqueNetwork, Portgroup};
        let networks =
            self.places(|place| matches!(place.kind, Network | Portgroup | OpaqueNetwork));
        let mut found = self.search(&networks, locator, "networkFolder")?;
        if found.is_empty() {
            let ids = ["config.logicalSwitchUuid", "config.segmentId"];
            found = networks;
            found.retain(|place| ids.iter().any(|path| place.detail(path) == Some(locator)));
            if let Ok(datacenter) = &self.datacenter {
                found.retain(|place| is_under(self.inventory, *place, &datacenter.id));
            }
        }
        only(self.inventory, "network", field, locator, found)
    }

    /// A VM or template, by instance UUID or by locator.
    pub fn vm(&self, field: &str, locator: &str) -> Result<&'a Arc<Vm>, Problem> {
        let instance = Uuid::try_parse(locator).ok();
        let mut found = self.inventory.vms_sharing(&Uuids { bios: None, instance });
        if found.is_empty() {
            found = self.search(&self.vm_candidates(locator), locator, "vmFolder")?;
        }
        only(self.inventory, "VM or template", field, locator, found)
    }

    /// VMs are many, so the indexes narrow them unless a wildcard forbids it.
    fn vm_candidates(&self, locator: &str) -> Vec<&'a Arc<Vm>> {
        if locator.contains(['*', '?', '[', '\\']) || locator.contains("..") {
            return self.inventory.vms().collect();
        }
        let last = segments(locator).next_back().unwrap_or_default();
        let names = [locator, &unescape_name(locator), last, &unescape_name(last)];
        let mut vms: Vec<_> =
            names.iter().flat_map(|name| self.inventory.vms_named(name)).collect();
        vms.extend(locator.rsplit(':').next().and_then(|id| self.inventory.vm(id)));
        vms.sort_by_key(|vm| &vm.id);
        vms.dedup_by_key(|vm| vm.id.clone());
        vms
    }

    fn places(&self, wanted: impl Fn(&Place) -> bool) -> Vec<&'a Place> {
        self.inventory.places().filter(|place| wanted(place)).collect()
    }

    fn search<T: Located>(
        &self,
        candidates: &[&'a T],
        locator: &str,
        type_folder: &str,
    ) -> Result<Vec<&'a T>, Problem> {
        let root = &*self.inventory.root_folder;
        if locator.len() > MAX_BYTES {
            return Ok(Vec::new());
        } else if let Some(found) = by_reference(candidates, locator) {
            return Ok(found);
        } else if locator.starts_with('/') {
            let found = finder::find(self.inventory, candidates, locator, None, root);
            return Ok(one_or(found, || {
                by_name_or_path(self.inventory, candidates, locator, None, &[root])
            }));
        }
        let datacenter = self.datacenter()?;
        let (within, bases) = (
            Some(&*datacenter.id),
            [datacenter.detail(type_folder).unwrap_or(root), &datacenter.id, root],
        );
        // To govmomi, a folder's path starts at the datacenter, and any other at the folder for its type.
        let start = bases[usize::from(
            candidates
                .first()
                .is_some_and(|first| first.has_type("Folder") && !first.has_type("StoragePod")),
        )];
        let found = finder::find(self.inventory, candidates, locator, within, start);
        Ok(one_or(found, || by_name_or_path(self.inventory, candidates, locator, within, &bases)))
    }
}

/// What govmomi finds if that is one object, and otherwise what the other rules do, if anything.
fn one_or<T>(found: Vec<T>, otherwise: impl FnOnce() -> Vec<T>) -> Vec<T> {
    if found.len() == 1 {
        return found;
    }
    Some(otherwise()).filter(|others| !others.is_empty()).unwrap_or(found)
}

fn or_any(locator: &str) -> &str {
    if locator.is_empty() { "*" } else { locator }
}

fn segments(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|segment| !matches!(*segment, "" | "."))
}

fn by_reference<'a, T: Located>(candidates: &[&'a T], locator: &str) -> Option<Vec<&'a T>> {
    let is_meant = |object: &&&T| match locator.split_once(':') {
        Some((type_name, id)) => **object.id() == *id && object.has_type(type_name),
        None => **object.id() == *locator,
    };
    candidates.iter().find(is_meant).map(|object| vec![*object])
}

/// A path is tried from each base in turn. A name is looked for at any depth `within`.
fn by_name_or_path<'a, T: Located>(
    inventory: &Inventory,
    candidates: &[&'a T],
    locator: &str,
    within: Option<&str>,
    bases: &[&str],
) -> Vec<&'a T> {
    let select = |wanted: &dyn Fn(&T) -> bool| -> Vec<&'a T> {
        candidates.iter().copied().filter(|object| wanted(object)).collect()
    };
    let is_within = |object: &T| within.is_none_or(|top| is_under(inventory, object, top));
    if !locator.contains('/') {
        let pattern = Pattern::new(locator);
        return select(&|object| pattern.matches(object.name()) && is_within(object));
    }
    let patterns: Vec<_> = segments(locator).rev().map(Pattern::new).collect();
    let mut matches = bases.iter().map(|base| select(&|o| is_at(inventory, o, &patterns, base)));
    // What looks like a path may be a name with a slash, as in "vlan 192.0.2.0/24".
    matches
        .find(|found| !found.is_empty())
        .unwrap_or_else(|| select(&|object| object.name() == locator && is_within(object)))
}

fn is_under(inventory: &Inventory, object: &impl Located, top: &str) -> bool {
    inventory.lineage(object.parent()).any(|place| *place.id == *top)
}

/// Whether the names from the object upwards match, and end just below `base`.
fn is_at(inventory: &Inventory, object: &impl Located, upwards: &[Pattern], base: &str) -> bool {
    let above = inventory.lineage(object.parent()).map(|place| (place.name(), place.parent()));
    let mut steps = [(object.name(), object.parent())].into_iter().chain(above);
    let mut top = None;
    for pattern in upwards {
        match steps.next() {
            Some((name, parent)) if pattern.matches(name) => top = parent,
            _ => return false,
        }
    }
    top == Some(base)
}

fn only<'a, T: Located>(
    inventory: &Inventory,
    what: &str,
    field: &str,
    locator: &str,
    found: Vec<&'a T>,
) -> Result<&'a T, Problem> {
    if locator.len() > MAX_BYTES {
        return Err(invalid(field, format!("a locator has at most {MAX_BYTES} bytes")));
    }
    let subject = match locator {
        "" => format!("{field} is not set, and the default"),
        _ => format!("{field} {locator:?}"),
    };
    let problem = match found.as_slice() {
        [one] => return Ok(one),
        [] => Problem::new(
            ErrorReason::LocatorNotFound,
            format!("{subject} matches no {what} that the vCenter account can see"),
        ),
        several => {
            let listed = several.iter().take(MAX_LISTED).map(|object| {
                let above = inventory.path_of(object.parent().unwrap_or_default());
                format!("{above}/{} ({})", escape_name(object.name()), object.id())
            });
            let (count, listed) = (several.len(), listed.collect::<Vec<_>>().join(", "));
            let message = format!("{subject} matches {count} objects, not one {what}: {listed}");
            Problem::new(ErrorReason::LocatorAmbiguous, message)
        }
    };
    Err(problem.with("field", field).with("value", locator))
}

#[cfg(test)]
mod tests;
