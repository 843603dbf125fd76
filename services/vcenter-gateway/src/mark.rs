//! The ownership mark: one extraConfig entry, `v1;<instance UUID>;<owner>`.

use mooring_proto::v1::Mark;
use uuid::Uuid;

/// Not under `guestinfo`, so that a guest can neither read nor forge it.
pub const KEY: &str = "mooring.mark";

pub fn encode(instance_uuid: Uuid, owner: &str) -> String {
    format!("v1;{instance_uuid};{owner}")
}

/// A value in any other format is no mark.
pub fn decode(value: &str) -> Option<Mark> {
    let (uuid, owner) = value.strip_prefix("v1;")?.split_once(';')?;
    Some(Mark { owner: owner.to_owned(), instance_uuid: Uuid::try_parse(uuid).ok()?.to_string() })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]

        #[test]
        fn any_owner_is_read_back(number: u128, owner in "[;\\PC]{1,20}") {
            let uuid = Uuid::from_u128(number);
            let value = encode(uuid, &owner);
            prop_assert_eq!(decode(&value), Some(Mark { owner, instance_uuid: uuid.to_string() }));
            prop_assert_eq!(decode(&value.replacen("v1", "v2", 1)), None);
        }
    }
}
