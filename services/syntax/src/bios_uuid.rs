//! A BIOS UUID has two byte orders: a guest may report the first three groups reversed.

use uuid::Uuid;

/// The other byte order.
pub fn byte_swapped(uuid: Uuid) -> Uuid {
    Uuid::from_bytes_le(uuid.into_bytes())
}

/// Both byte orders, the given one first.
pub fn spellings(uuid: Uuid) -> [Uuid; 2] {
    [uuid, byte_swapped(uuid)]
}

/// One value for both byte orders, to use as a key.
pub fn canonical(uuid: Uuid) -> Uuid {
    uuid.min(byte_swapped(uuid))
}

/// Whether two BIOS UUIDs are one VM's.
pub fn same(a: Uuid, b: Uuid) -> bool {
    canonical(a) == canonical(b)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_guest_reverses_the_first_three_groups_and_no_more() {
        let uuid = |text: &str| text.parse().unwrap();
        let vcenter = uuid("421e0a6f-9086-51db-8279-729f79c0012b");
        assert_eq!(byte_swapped(vcenter), uuid("6F0A1E42-8690-DB51-8279-729F79C0012B"));
        assert!(!same(vcenter, uuid("6f0a1e42-8690-db51-7982-729f79c0012b")));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn exactly_the_two_spellings_are_the_same(bits: u128, flipped in 0..128u32) {
            let uuid = Uuid::from_u128(bits);
            prop_assert_eq!(byte_swapped(byte_swapped(uuid)), uuid);
            for spelling in spellings(uuid) {
                prop_assert!(same(uuid, spelling));
            }
            prop_assert!(!same(uuid, Uuid::from_u128(bits ^ (1 << flipped))));
        }
    }
}
