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

/// The VM that a Node runs on, if it runs on one. Some distributions write provider ids of their
/// own, and a physical server has a system UUID too, so only [`parse`] shows that it is a VM.
pub fn of_node(provider_id: &str, system_uuid: &str) -> Option<Uuid> {
    parse(provider_id).or_else(|| system_uuid.trim().parse().ok())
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
