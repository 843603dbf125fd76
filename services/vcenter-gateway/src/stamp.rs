//! Says which OVF item a VM's disks came from: one extraConfig entry,
//! `v1;<instance UUID of the import>;<item id>;<version>;<source>`.
//!
//! An import gets it once it is known to be whole. Its clones have the same, under another UUID.

use uuid::Uuid;

pub const KEY: &str = "mooring.import";
/// How the name of every import starts.
pub const NAME_PREFIX: &str = "mooring-import-";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stamp {
    pub import: Uuid,
    pub item: String,
    pub version: String,
    /// The item's name, for people.
    pub source: String,
}

impl Stamp {
    pub fn encode(&self) -> String {
        format!("v1;{};{};{};{}", self.import, self.item, self.version, self.source)
    }

    /// A value in any other format is no stamp.
    pub fn decode(value: &str) -> Option<Self> {
        let mut fields = value.strip_prefix("v1;")?.splitn(4, ';').map(str::to_owned);
        let import = fields.next()?.parse().ok()?;
        Some(Self { import, item: fields.next()?, version: fields.next()?, source: fields.next()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_form_is_stable() {
        let stored = "v1;00000000-0000-0000-0000-000000000001;id;2;library://a;b/c";
        let stamp = Stamp::decode(stored).unwrap();
        assert_eq!(
            (&*stamp.version, &*stamp.source, &*stamp.encode()),
            ("2", "library://a;b/c", stored)
        );
        assert_eq!(Stamp::decode(&stored.replace("v1", "v2")), None);
    }
}
