//! Provider ids: `vsphere://` and a BIOS UUID.

use uuid::Uuid;

const SCHEME: &str = "vsphere://";

/// The UUID keeps vCenter's spelling, since Cluster API compares provider ids as text.
pub fn format(bios_uuid: &str) -> String {
    format!("{SCHEME}{bios_uuid}")
}

/// The BIOS UUID in a provider id, unless it is another provider's.
pub fn parse(provider_id: &str) -> Option<Uuid> {
    let (scheme, uuid) = provider_id.trim().split_at_checked(SCHEME.len())?;
    scheme.eq_ignore_ascii_case(SCHEME).then(|| uuid.parse().ok())?
}

/// The VM that a Node says that it runs on. Another provider's Node has none.
pub fn of_node(provider_id: &str, system_uuid: &str) -> Option<Uuid> {
    if provider_id.is_empty() { system_uuid.trim().parse().ok() } else { parse(provider_id) }
}

/// Both ways to write a BIOS UUID: a guest may report the first three groups byte-reversed.
pub fn spellings(bios_uuid: Uuid) -> [Uuid; 2] {
    [bios_uuid, Uuid::from_bytes(bios_uuid.to_bytes_le())]
}

/// Whether two BIOS UUIDs are one VM's.
pub fn same_bios_uuid(a: Uuid, b: Uuid) -> bool {
    spellings(a).contains(&b)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn other_providers_ids_are_not_ours() {
        let uuid = "421e0a6f-9086-51db-8279-729f79c0012b";
        for id in [format!("aws:///{uuid}"), uuid.into(), "vsphere://".into(), "vspheré://".into()]
        {
            assert_eq!(parse(&id), None, "{id}");
        }
    }

    #[test]
    fn a_guests_byte_order_names_the_same_vm() {
        let uuid = |text: &str| text.parse().unwrap();
        let vcenter = uuid("421e0a6f-9086-51db-8279-729f79c0012b");
        assert!(same_bios_uuid(vcenter, uuid("6F0A1E42-8690-DB51-8279-729F79C0012B")));
        assert!(!same_bios_uuid(vcenter, uuid("6f0a1e42-8690-db51-7982-729f79c0012b")));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_letter_case_parses_back(bits: u128) {
            let id = format(&Uuid::from_u128(bits).to_string());
            prop_assert_eq!(parse(&id), Some(Uuid::from_u128(bits)));
            prop_assert_eq!(parse(&id.to_uppercase()), Some(Uuid::from_u128(bits)));
        }
    }
}
