//! Passwords in YAML.

/// YAML would read something else than was typed. It quotes nothing of the file.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "line {line}: the {key} starts with {start}, which has a meaning in YAML; put the {key} in single quotes"
)]
pub struct NeedsQuotes {
    line: usize,
    key: &'static str,
    start: char,
}

/// A parser silently drops the start of `&Pass word` or `!Passw0rd` as an anchor or a tag, and the
/// rest would be sent to vCenter until it locks the account. An anchor that is used is meant.
pub fn check_logins_are_quoted(yaml: &str) -> Result<(), NeedsQuotes> {
    for (index, line) in
        yaml.lines().enumerate().filter(|(_, line)| !line.trim_start().starts_with('#'))
    {
        for key in ["username", "password"] {
            let Some((_, value)) = line.split_once(&format!("{key}: ")) else { continue };
            let word = value.split_whitespace().next().unwrap_or_default();
            let mut characters = word.chars();
            let Some(start) = characters.next() else { continue };
            let name = characters.as_str().trim_end_matches([',', '}']);
            let has_word =
                |wanted: String| yaml.split([' ', '\r', '\n', ',', '}']).any(|word| word == wanted);
            let is_misread = match start {
                '&' => !has_word(format!("*{name}")),
                '*' => !has_word(format!("&{name}")),
                '!' => name != "!str" && name != "!binary",
                _ => matches!(start, '#' | '@' | '%' | '`'),
            };
            if is_misread {
                return Err(NeedsQuotes { line: index + 1, key, start });
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_yaml_would_misread_is_named() {
        for value in ["&Pass word", "!Passw0rd", "*Pass", "#Pass", "@Pass"] {
            let error = check_logins_are_quoted(&format!("username: a\r\npassword:  {value}\r\n"))
                .unwrap_err();
            assert!(error.line == 2 && !error.to_string().contains("Pass"), "{error}");
        }
    }

    #[test]
    fn quotes_and_anchors_that_are_used_pass() {
        for yaml in [
            "password: '&Pass word'",
            "password: P&ss!",
            "password: !!str 123",
            "# password: !old",
            "- {password: &both secret}\n- {password: *both}",
        ] {
            assert_eq!(check_logins_are_quoted(yaml), Ok(()), "{yaml}");
        }
    }
}
