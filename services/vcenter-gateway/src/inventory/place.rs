//! Everything in the inventory that is not a VM: what locators name.

use mooring_proto::v1::Space;
use mooring_vsphere::{Element, ObjectRef, ObjectUpdate, unescape_name};

use super::Id;

const CAPACITY: &str = "summary.capacity";
const FREE_SPACE: &str = "summary.freeSpace";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PlaceKind {
    Folder,
    Datacenter,
    ComputeResource,
    Pool,
    Host,
    Datastore,
    Network,
    Portgroup,
    OpaqueNetwork,
    Switch,
}

impl PlaceKind {
    pub(super) const ALL: [Self; 10] = [
        Self::Folder,
        Self::Datacenter,
        Self::ComputeResource,
        Self::Pool,
        Self::Host,
        Self::Datastore,
        Self::Network,
        Self::Portgroup,
        Self::OpaqueNetwork,
        Self::Switch,
    ];

    pub(super) fn of(type_name: &str) -> Option<Self> {
        match type_name {
            "StoragePod" => Some(Self::Folder),
            "ClusterComputeResource" => Some(Self::ComputeResource),
            "VirtualApp" => Some(Self::Pool),
            "VmwareDistributedVirtualSwitch" => Some(Self::Switch),
            _ => Self::ALL.into_iter().find(|kind| kind.type_name() == type_name),
        }
    }

    /// The most general vSphere type of this kind.
    pub fn type_name(self) -> &'static str {
        match self {
            Self::Folder => "Folder",
            Self::Datacenter => "Datacenter",
            Self::ComputeResource => "ComputeResource",
            Self::Pool => "ResourcePool",
            Self::Host => "HostSystem",
            Self::Datastore => "Datastore",
            Self::Network => "Network",
            Self::Portgroup => "DistributedVirtualPortgroup",
            Self::OpaqueNetwork => "OpaqueNetwork",
            Self::Switch => "DistributedVirtualSwitch",
        }
    }

    /// What is read besides `name` and `parent`.
    pub(super) fn own_paths(self) -> &'static [&'static str] {
        match self {
            Self::Folder => &["childType"],
            Self::Datacenter => &["vmFolder", "hostFolder", "datastoreFolder", "networkFolder"],
            Self::Host => &[
                "runtime.connectionState",
                "runtime.dasHostState.state",
                "runtime.inMaintenanceMode",
                "datastore",
            ],
            Self::ComputeResource => &["network"],
            Self::Portgroup => &[
                "key",
                "config.distributedVirtualSwitch",
                "config.logicalSwitchUuid",
                "config.segmentId",
            ],
            Self::OpaqueNetwork => &["summary"],
            Self::Switch => &["uuid"],
            Self::Datastore => &[CAPACITY, FREE_SPACE],
            Self::Pool | Self::Network => &[],
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub id: Id,
    pub kind: PlaceKind,
    /// The exact vSphere type.
    pub type_name: String,
    pub name: String,
    /// As vCenter has it, which escapes all names but those of standard networks.
    pub stored_name: String,
    pub parent: Option<Id>,
    /// The values of the kind's own paths. There are few, so a list will do.
    pub(super) details: Vec<(&'static str, String)>,
    /// A datastore's free space when it was last announced.
    pub(super) announced_free: i64,
}

impl Place {
    pub(super) fn blank(object: &ObjectRef, kind: PlaceKind) -> Self {
        let (id, type_name) = (object.id.as_str().into(), object.kind.clone());
        Self {
            id,
            kind,
            type_name,
            name: String::new(),
            stored_name: String::new(),
            parent: None,
            details: Vec::new(),
            announced_free: 0,
        }
    }

    pub fn reference(&self) -> ObjectRef {
        ObjectRef::new(&self.type_name, &self.id)
    }

    /// The value at a property path. An opaque network has `opaqueNetworkId` and
    /// `opaqueNetworkType` in place of its `summary`.
    pub fn detail(&self, path: &str) -> Option<&str> {
        self.details.iter().find(|(own, _)| *own == path).map(|(_, value)| value.as_str())
    }

    /// Whether the list at a property path has this entry.
    pub fn lists(&self, path: &str, entry: &str) -> bool {
        self.detail(path).is_some_and(|list| list.split(' ').any(|own| own == entry))
    }

    pub fn storage(&self) -> Option<Space> {
        let bytes = |path| self.detail(path)?.parse().ok();
        Some(Space { capacity: bytes(CAPACITY)?, free: bytes(FREE_SPACE).unwrap_or(0) })
    }

    /// Whether watchers should hear of the change. Free space moves all the time, so only a tenth counts.
    pub(super) fn announce_if_changed(&mut self, old: Option<&Self>) -> bool {
        let steady = |place: &Self| {
            let mut steady = Self { announced_free: 0, ..place.clone() };
            steady.set_detail(FREE_SPACE, None);
            steady
        };
        let (free, announced) =
            (self.storage().unwrap_or_default().free, old.map_or(0, |old| old.announced_free));
        let is_news = old.map(steady) != Some(steady(self))
            || free.abs_diff(announced) > announced.unsigned_abs() / 10;
        self.announced_free = if is_news { free } else { announced };
        is_news
    }

    pub fn holds_vms(&self) -> bool {
        self.lists("childType", "VirtualMachine")
    }

    pub fn is_compute_cluster(&self) -> bool {
        self.type_name == "ClusterComputeResource"
    }

    pub fn is_datastore_cluster(&self) -> bool {
        self.type_name == "StoragePod"
    }

    pub fn is_connected_host(&self) -> bool {
        self.detail("runtime.connectionState") == Some("connected")
    }

    pub(super) fn updated(mut self, update: &ObjectUpdate) -> Self {
        let changed = update.changes.iter().map(|change| (&change.path, change.value.as_ref()));
        for (path, value) in changed.chain(update.missing.iter().map(|(path, _)| (path, None))) {
            self.set(path, value);
        }
        self
    }

    fn set(&mut self, path: &str, value: Option<&Element>) {
        match path {
            "name" => {
                self.stored_name = value.map_or("", Element::text).to_owned();
                self.name = unescape_name(&self.stored_name);
            }
            "parent" => self.parent = value.and_then(Element::as_reference).map(|p| p.id.into()),

            "summary" => {
                for name in ["opaqueNetworkId", "opaqueNetworkType"] {
                    self.set_detail(name, value.and_then(|summary| summary.text_at(name)));
                }
            }
            _ => {
                if let Some(own) = self.kind.own_paths().iter().find(|own| **own == path) {
                    // A value has either a text or a list of them.
                    let texts = value
                        .into_iter()
                        .flat_map(|list| [list].into_iter().chain(list.children()))
                        .map(Element::text);
                    self.set_detail(own, Some(texts.collect::<Vec<_>>().join(" ").trim()));
                }
            }
        }
    }

    fn set_detail(&mut self, path: &'static str, value: Option<&str>) {
        self.details.retain(|(own, _)| *own != path);
        self.details.extend(value.filter(|v| !v.is_empty()).map(|v| (path, v.to_owned())));
        self.details.sort();
    }
}
