//! The byte order mark, which some editors write at the start of a UTF-8 file.

pub const BOM: &str = "\u{FEFF}";

/// Call this where a file or a Secret is read.
pub fn strip_bom(text: &str) -> &str {
    text.trim_start_matches(BOM)
}

/// The same for contents that need not be UTF-8.
pub fn strip_bom_bytes(mut bytes: &[u8]) -> &[u8] {
    while let Some(rest) = bytes.strip_prefix(BOM.as_bytes()) {
        bytes = rest;
    }
    bytes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn binary_contents_are_kept() {
        assert_eq!(strip_bom_bytes(b"\xEF\xBB\xBF\xFF\x00"), b"\xFF\x00");
        assert_eq!(strip_bom_bytes(b"\xEF\xBB"), b"\xEF\xBB");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_leading_marks_go(marks in 0..3usize, text in "([a é\n][a é\n\u{FEFF}]{0,8})?") {
            let file = BOM.repeat(marks) + &text;
            prop_assert_eq!(strip_bom(&file), text.as_str());
            prop_assert_eq!(strip_bom_bytes(file.as_bytes()), text.as_bytes());
        }
    }
}
