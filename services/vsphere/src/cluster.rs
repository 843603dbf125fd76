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

    /// Whether DRS moves this VM by itself.
    pub fn is_automatic_for(&self, vm: &str) -> bool {
        let own = self.0.children_named("drsVmConfig").find(|own| own.text_at("key") == Some(vm));
        let own =
            own.filter(|_| self.0.text_at("drsConfig.enableVmBehaviorOverrides") != Some("false"));
        let behaviour = own
            .and_then(|own| own.text_at("behavior"))
            .or(self.0.text_at("drsConfig.defaultVmBehavior"));
        self.0.at("drsConfig.enabled").is_some_and(Element::is_true)
            && own.is_none_or(|own| own.text_at("enabled") != Some("false"))
            && behaviour == Some("fullyAutomated")
    }

    /// Whether DRS moves VMs that have a vGPU, which stuns them for a while.
    pub fn moves_vgpus(&self) -> bool {
        let mut options =
            self.0.at("drsConfig").into_iter().flat_map(|drs| drs.children_named("option"));
        options.any(|option| {
            matches!(
                (option.text_at("key"), option.text_at("value")),
                (Some("VgpuMMAutomationTimeoutSecs"), Some("-1"))
                    | (Some("PassthroughDrsAutomation"), Some("1"))
            )
        })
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

#[cfg(test)]
mod tests {
    use super::*;

    fn config(drs: &str, rest: &str) -> ClusterConfig {
        ClusterConfig(
            Element::parse(&format!("<val><drsConfig>{drs}</drsConfig>{rest}</val>")).unwrap(),
        )
    }

    #[test]
    fn drs_moves_a_vm_only_if_it_is_fully_automated_for_that_vm() {
        let drs = |enabled: bool, behaviour: &str| {
            format!(
                "<enabled>{enabled}</enabled><defaultVmBehavior>{behaviour}</defaultVmBehavior>"
            )
        };
        let own = |settings: &str| format!("<drsVmConfig><key>vm-1</key>{settings}</drsVmConfig>");
        let no_overrides = "<enableVmBehaviorOverrides>false</enableVmBehaviorOverrides>";
        for (drs, own, expected) in [
            (drs(true, "fullyAutomated"), String::new(), true),
            (drs(false, "fullyAutomated"), String::new(), false),
            (drs(true, "partiallyAutomated"), String::new(), false),
            (drs(true, "manual"), own("<behavior>fullyAutomated</behavior>"), true),
            (drs(true, "fullyAutomated"), own("<behavior>manual</behavior>"), false),
            (drs(true, "fullyAutomated"), own("<enabled>false</enabled>"), false),
            (drs(true, "fullyAutomated") + no_overrides, own("<behavior>manual</behavior>"), true),
        ] {
            assert_eq!(config(&drs, &own).is_automatic_for("vm-1"), expected, "{drs} {own}");
        }
    }

    #[test]
    fn vgpus_move_only_under_one_of_two_options() {
        let with = |key, value| {
            config(&format!("<option><key>{key}</key><value>{value}</value></option>"), "")
                .moves_vgpus()
        };
        assert!(with("VgpuMMAutomationTimeoutSecs", "-1") && with("PassthroughDrsAutomation", "1"));
        assert!(!with("PassthroughDrsAutomation", "0") && !config("", "").moves_vgpus());
    }
}
