//! VSphereDeploymentZone and VSphereFailureDomain.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Condition, Deprecated, DhcpOverrides, LegacyStatus, PoolRef};

/// A failure domain, and where in it VMs go.
#[skip_serializing_none]
#[derive(CustomResource, Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "infrastructure.cluster.x-k8s.io", version = "v1beta2")]
#[kube(kind = "VSphereDeploymentZone", status = "VSphereDeploymentZoneStatus")]
#[kube(category = "cluster-api", derive = "PartialEq", derive = "Default")]
#[kube(doc = "A place that clusters may spread their machines over.")]
#[serde(rename_all = "camelCase")]
pub struct VSphereDeploymentZoneSpec {
    /// The vCenter's address. The zone is offered to the clusters with this server and, if it names an identity, to others.
    #[schemars(length(min = 1, max = 1024))]
    pub server: Option<String>,
    /// The name of a VSphereFailureDomain.
    #[serde(default)]
    #[schemars(!default, length(min = 1, max = 253))]
    pub failure_domain: String,
    /// Whether control plane machines may go here. Defaults to true.
    pub control_plane: Option<bool>,
    /// Replaces the placement that a machine asks for.
    pub placement_constraint: Option<PlacementConstraint>,
}

/// Where a zone's VMs go.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("minProperties" = 1))]
pub struct PlacementConstraint {
    /// A locator of the resource pool.
    #[schemars(length(min = 1, max = 2048))]
    pub resource_pool: Option<String>,
    /// A locator of the folder.
    #[schemars(length(min = 1, max = 2048))]
    pub folder: Option<String>,
}

/// What was found.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("minProperties" = 1))]
pub struct VSphereDeploymentZoneStatus {
    /// What is known of the object, and what it waits for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// Whether everything that the zone names was found. Absent until it has been checked.
    pub ready: Option<bool>,
    /// Status for clients of older API versions.
    pub deprecated: Option<Deprecated<LegacyStatus>>,
}

/// A part of a vCenter's inventory, and the tags that mark it.
#[derive(CustomResource, Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "infrastructure.cluster.x-k8s.io", version = "v1beta2")]
#[kube(kind = "VSphereFailureDomain")]
#[kube(category = "cluster-api", derive = "PartialEq", derive = "Default")]
#[kube(doc = "Hosts, storage and networks that may fail together.")]
pub struct VSphereFailureDomainSpec {
    /// The tag of the region.
    pub region: DomainTag,
    /// The tag of the zone.
    pub zone: DomainTag,
    /// What the domain is made of.
    pub topology: Topology,
}

/// A vSphere tag, and the sort of object that must bear it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DomainTag {
    /// The tag's name.
    #[schemars(length(min = 1, max = 1024))]
    pub name: String,
    /// The name of the tag's category.
    #[schemars(length(min = 1, max = 1024))]
    pub tag_category: String,
    /// What bears it: the datacenter, the compute cluster or each host of the host group.
    #[serde(rename = "type")]
    pub type_: DomainType,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DomainType {
    #[default]
    Datacenter,
    ComputeCluster,
    HostGroup,
}

/// The inventory of a failure domain.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Topology {
    /// A locator of the datacenter.
    #[schemars(length(min = 1, max = 2048))]
    pub datacenter: String,
    /// A locator of the compute cluster.
    #[schemars(length(min = 1, max = 2048))]
    pub compute_cluster: Option<String>,
    /// DRS groups of the compute cluster, tied by a VM-host rule.
    pub hosts: Option<HostGroups>,
    /// A locator of the datastore. It replaces the machine's.
    #[schemars(length(min = 1, max = 2048))]
    pub datastore: Option<String>,
    /// Replaces the network of each of a machine's adapters, by position.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128), inner(length(min = 1, max = 2048)))]
    pub networks: Vec<String>,
    /// Replaces settings of each of a machine's adapters, by position. Excludes `networks`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128), extend("x-kubernetes-list-type" = "map"))]
    #[schemars(extend("x-kubernetes-list-map-keys" = ["networkName"]))]
    pub network_configurations: Vec<NetworkConfiguration>,
}

/// The two groups of a VM-host rule.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostGroups {
    /// The group that the VMs join.
    #[schemars(length(min = 1, max = 2048))]
    pub vm_group_name: String,
    /// The group of hosts that they run on.
    #[schemars(length(min = 1, max = 2048))]
    pub host_group_name: String,
}

/// A failure domain's settings for one adapter.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NetworkConfiguration {
    /// A locator of the network or port group.
    #[schemars(length(min = 1, max = 2048))]
    pub network_name: String,
    /// Whether to get an IPv4 address by DHCP.
    pub dhcp4: Option<bool>,
    /// Whether to get an IPv6 address by DHCP.
    pub dhcp6: Option<bool>,
    /// DNS servers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128), inner(length(min = 1, max = 64)))]
    pub nameservers: Vec<String>,
    /// The DNS search list.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128), inner(length(min = 1, max = 1024)))]
    pub search_domains: Vec<String>,
    /// Settings of the DHCPv4 client.
    pub dhcp4_overrides: Option<DhcpOverrides>,
    /// Settings of the DHCPv6 client.
    pub dhcp6_overrides: Option<DhcpOverrides>,
    /// IPAM pools, each of which gives one address.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128))]
    pub addresses_from_pools: Vec<PoolRef>,
}

impl VSphereDeploymentZone {
    pub fn is_on_server_of(&self, cluster: &super::VSphereCluster) -> bool {
        let own = self.spec.server.as_ref();
        own.is_some_and(|server| mooring_syntax::same_server(server, &cluster.spec.server))
    }
}
