//! Text from outside, made fit for a log, a message or a terminal.

use std::fmt::Write;

/// Whether a character can steer a terminal, or hide or reorder the text around it.
fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61C}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}')
}

/// One line, in which each such character is written as in `\u001b`. JSON stays JSON, and means the same.
pub fn printable(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' | '\n' | '\r' => line.push(' '),
            _ if is_unprintable(character) => {
                let _infallible = write!(line, "\\u{:04x}", u32::from(character));
            }
            _ => line.push(character),
        }
    }
    line
}

/// The same for each line of a text.
pub fn printable_lines(text: &str) -> String {
    text.split('\n').map(printable).collect::<Vec<_>>().join("\n")
}

/// Drops the middle, which is where a message quotes an overlong value.
pub fn clipped(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(max_bytes / 2);
    let tail = text.ceil_char_boundary(text.len() - max_bytes / 2);
    format!("{}…{}", &text[..head], &text[tail..])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn what_could_steer_a_terminal_is_spelt_out() {
        assert_eq!(printable("a\u{9b}2J\u{202e}b\r\n仮 🚢"), "a\\u009b2J\\u202eb  仮 🚢");
        assert_eq!(printable_lines("a\u{1b}\nb"), "a\\u001b\nb");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn escaping_twice_changes_nothing(text in any::<Vec<char>>().prop_map(String::from_iter)) {
            let once = printable(&text);
            prop_assert!(!once.contains(is_unprintable));
            prop_assert_eq!(printable(&once), once);
        }

        #[test]
        fn clipped_text_fits(text in any::<String>(), limit in 0..40_usize) {
            prop_assert!(clipped(&text, limit).len() <= limit + '…'.len_utf8());
        }
    }
}
