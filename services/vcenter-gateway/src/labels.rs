//! A caller's labels on a VM: one extraConfig entry, which holds them as a JSON object.

use std::collections::BTreeMap;

use mooring_proto::v1::Problem;

use crate::problem::invalid;

/// One key, since the watch has to name each that it wants. Like the mark's, it is hidden from
/// the guest.
pub const KEY: &str = "mooring.labels";
const MAX_BYTES: usize = 2048;

pub type Labels = BTreeMap<String, String>;

/// No labels give an empty value, which removes those that a clone would inherit.
pub fn encode(labels: &Labels) -> Result<String, Problem> {
    let is_legal = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || ".-".contains(c);
    for (key, value) in labels {
        if key.is_empty() || !key.chars().all(is_legal) {
            let complaint =
                format!("the key {key:?} is not lower-case letters, digits, dots and dashes");
            return Err(invalid("labels", complaint));
        } else if value.contains(char::is_control) || !mooring_vsphere::is_xml_text(value) {
            return Err(invalid("labels", format!("the value of {key} has a control character")));
        }
    }
    if labels.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>() > MAX_BYTES {
        return Err(invalid("labels", format!("have more than {MAX_BYTES} bytes")));
    }
    Ok(if labels.is_empty() { String::new() } else { serde_json::json!(labels).to_string() })
}

/// A value in any other format holds no label.
pub fn decode(value: &str) -> Labels {
    serde_json::from_str(value).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one(key: &str, value: &str) -> Labels {
        [(key.to_owned(), value.to_owned())].into()
    }

    #[test]
    fn labels_are_read_back_as_they_were_given() {
        for labels in [Labels::new(), one("keeper", r#"a "b" <c> | \ é"#)] {
            assert_eq!(decode(&encode(&labels).unwrap()), labels);
        }
    }

    #[test]
    fn what_cannot_be_stored_is_refused() {
        for labels in [one("", "a"), one("Key", "a"), one("k", "a\nb"), one("k", &"a".repeat(2048))]
        {
            assert_eq!(encode(&labels).unwrap_err().metadata["field"], "labels");
        }
    }
}
