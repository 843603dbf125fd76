//! Which VM is meant.

use std::fmt;

use mooring_proto::v1::{Problem, VmIdentity};
use mooring_syntax::bios_uuid;
use uuid::Uuid;

use crate::{problem::invalid, request::check_text};

/// A VM's two UUIDs, as far as they are known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Uuids {
    pub bios: Option<Uuid>,
    pub instance: Option<Uuid>,
}

impl Uuids {
    pub fn is_empty(&self) -> bool {
        self.bios.is_none() && self.instance.is_none()
    }

    /// Whether `vm` has every UUID that this names. It is true if this names none.
    pub fn all_in(&self, vm: &Uuids) -> bool {
        (self.bios.is_none() || self.same_bios(vm))
            && (self.instance.is_none() || self.same_instance(vm))
    }

    pub fn any_in(&self, vm: &Uuids) -> bool {
        self.same_bios(vm) || self.same_instance(vm)
    }

    pub fn same_instance(&self, other: &Uuids) -> bool {
        self.instance.is_some() && self.instance == other.instance
    }

    fn same_bios(&self, other: &Uuids) -> bool {
        self.bios.zip(other.bios).is_some_and(|(own, other)| bios_uuid::same(own, other))
    }
}

/// A checked `VmIdentity`: it has a UUID or a reference.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Identity {
    pub uuids: Uuids,
    pub reference: Option<String>,
    /// The vCenter that must answer.
    pub vcenter: Option<String>,
}

impl Identity {
    pub fn parse(identity: Option<&VmIdentity>) -> Result<Self, Problem> {
        let nothing = VmIdentity::default();
        let identity = identity.unwrap_or(&nothing);
        let parsed = Self {
            uuids: Uuids {
                bios: optional_uuid("identity.bios_uuid", &identity.bios_uuid)?,
                instance: optional_uuid("identity.instance_uuid", &identity.instance_uuid)?,
            },
            reference: optional_id("identity.reference", "VirtualMachine", &identity.reference)?,
            vcenter: expected_vcenter(&identity.vcenter_instance_uuid),
        };
        if parsed.uuids.is_empty() && parsed.reference.is_none() {
            return Err(invalid("identity", "needs a BIOS UUID, an instance UUID or a reference"));
        }
        Ok(parsed)
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.uuids.bios, self.uuids.instance) {
            (Some(bios), Some(id)) => write!(f, "BIOS UUID {bios} and instance UUID {id}"),
            (Some(bios), None) => write!(f, "BIOS UUID {bios}"),
            (None, Some(instance)) => write!(f, "instance UUID {instance}"),
            (None, None) => write!(f, "reference {}", self.reference.as_deref().unwrap_or("")),
        }
    }
}

pub fn expected_vcenter(text: &str) -> Option<String> {
    Some(text.trim().to_ascii_lowercase()).filter(|text| !text.is_empty())
}

pub fn optional_uuid(field: &str, text: &str) -> Result<Option<Uuid>, Problem> {
    match text.trim() {
        "" => Ok(None),
        text => Uuid::try_parse(text)
            .map(Some)
            .map_err(|_| invalid(field, format!("{text:?} is not a UUID")).with("value", text)),
    }
}

/// A managed object id, with or without its `Type:` in front.
pub fn optional_id(field: &str, kind: &str, text: &str) -> Result<Option<String>, Problem> {
    check_text(field, text)?;
    let text = text.trim();
    let id = text.strip_prefix(kind).and_then(|rest| rest.strip_prefix(':')).unwrap_or(text);
    if !id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.')) {
        let complaint = format!("{text:?} is not the id of a {kind}");
        return Err(invalid(field, complaint).with("value", text));
    }
    Ok(Some(id.to_owned()).filter(|id| !id.is_empty()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_bad_identity_names_its_field() {
        let field =
            |identity| Identity::parse(Some(&identity)).unwrap_err().metadata["field"].clone();
        let blank = VmIdentity::default;
        assert_eq!(field(blank()), "identity");
        assert_eq!(field(VmIdentity { bios_uuid: "42".into(), ..blank() }), "identity.bios_uuid");
        let host = VmIdentity { reference: "HostSystem:host-1".into(), ..blank() };
        assert_eq!(field(host), "identity.reference");
    }

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]

        #[test]
        fn only_a_bios_uuid_matches_in_the_other_byte_order(number: u128) {
            let uuid = Uuid::from_u128(number);
            let typed = bios_uuid::byte_swapped(uuid).to_string().to_uppercase();
            let other = optional_uuid("uuid", &typed).unwrap();
            let vm = Uuids { bios: Some(uuid), instance: Some(uuid) };
            let (by_bios, by_instance) =
                (Uuids { bios: other, instance: None }, Uuids { bios: None, instance: other });
            prop_assert!(by_bios.all_in(&vm));
            prop_assert_eq!(by_instance.all_in(&vm), other == Some(uuid));
        }
    }
}
