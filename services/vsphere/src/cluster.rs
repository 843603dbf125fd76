//! A compute cluster's DRS groups, and the rules that tie them together.

use crate::{Element, Error, ObjectRef, Session, session::method};

/// A value of a cluster's [`ClusterConfig::PATH`].
#[derive(Debug, Clone, Default)]
pub struct ClusterConfig(Element);

/// A VM group or a host group. The tree is kept whole, so that an edit loses no field.
#[derive(Debug, Clone)]
pub struct DrsGroup(Element);

impl From<&Element> for ClusterConfig {
    fn from(value: &Element) -> Self {
        Self(value.clone())
    }
}

impl ClusterConfig {
    /// The collector cannot reach into it, since its declared type has no groups.
    pub const PATH: &str = "configurationEx";

    pub fn vm_group(&self, name: &str) -> Option<DrsGroup> {
        self.group("ClusterVmGroup", name)
    }

    pub fn host_group(&self, name: &str) -> Option<DrsGroup> {
        self.group("ClusterHostGroup", name)
    }

    /// Whether a rule that keeps the VMs on the hosts is enabled, if there is one at all.
    pub fn affinity(&self, vm_group: &str, host_group: &str) -> Option<bool> {
        let rules = self.0.children_named("rule").filter(|rule| {
            rule.text_at("vmGroupName") == Some(vm_group)
                && rule.text_at("affineHostGroupName") == Some(host_group)
        });
        rules.map(|rule| rule.at("enabled").is_some_and(Element::is_true)).max()
    }

    fn group(&self, type_name: &str, name: &str) -> Option<DrsGroup> {
        let mut groups = self.0.children_named("group");
        let is_meant = |g: &&Element| g.type_name() == type_name && g.text_at("name") == Some(name);
        groups.find(is_meant).cloned().map(DrsGroup)
    }
}

impl DrsGroup {
    pub fn members(&self) -> impl Iterator<Item = ObjectRef> {
        self.0.children().iter().filter_map(Element::as_reference)
    }

    pub fn contains(&self, object: &ObjectRef) -> bool {
        self.members().any(|member| member.id == object.id)
    }
}

impl Session {
    /// Replaces a VM group with its members as they were read, and these. Returns a task.
    pub async fn extend_vm_group(
        &self,
        cluster: &ObjectRef,
        group: &DrsGroup,
        vms: &[ObjectRef],
    ) -> Result<ObjectRef, Error> {
        let new = vms.iter().filter(|vm| !group.contains(vm));
        let info =
            group.0.clone().renamed("info").with_all(new.map(|vm| Element::pointing_to("vm", vm)));
        let edit = Element::new("groupSpec").field("operation", "edit").with(info);
        let request = method("ReconfigureComputeResource_Task", cluster)
            .with(Element::new("spec").typed("ClusterConfigSpecEx").with(edit))
            // Without this, everything that the specification omits is reset.
            .field("modify", true);
        self.call_for_object(request).await
    }
}
