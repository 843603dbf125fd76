//! References to managed objects, and their names.

use std::fmt;

/// A managed object reference. It means something in one vCenter only.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectRef {
    /// Such as `VirtualMachine`.
    pub kind: String,
    /// Such as `vm-42`.
    pub id: String,
}

impl ObjectRef {
    pub fn new(kind: &str, id: &str) -> Self {
        Self { kind: kind.to_owned(), id: id.to_owned() }
    }

    pub fn vm(id: &str) -> Self {
        Self::new("VirtualMachine", id)
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.kind, self.id)
    }
}

/// A name as vCenter stores it, with `%`, `/` and `\` escaped.
pub fn escape_name(name: &str) -> String {
    if !name.contains(['%', '/', '\\']) {
        return name.to_owned();
    }
    name.replace('%', "%25").replace('/', "%2f").replace('\\', "%5c")
}

/// A name as people see it.
pub fn unescape_name(name: &str) -> String {
    // The percent sign goes last, so that what it yields is not read as an escape.
    [("%2f", "/"), ("%2F", "/"), ("%5c", "\\"), ("%5C", "\\"), ("%25", "%")]
        .iter()
        .fold(name.to_owned(), |name, (escape, plain)| name.replace(escape, plain))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn names_survive_escaping(name in r"(%|/|\\|25|2f|5C|é| ){0,8}") {
            let escaped = escape_name(&name);
            prop_assert!(!escaped.contains(['/', '\\']));
            prop_assert_eq!(unescape_name(&escaped), name);
        }
    }
}
