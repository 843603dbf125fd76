//! Turns what was recorded of one machine into the same for another.

use anyhow::Result;
use mooring_lab::vcenter::Vm;
use serde_json::Value;

#[derive(Default)]
pub struct Renaming(Vec<(String, String)>);

impl Renaming {
    /// The first word on a name stands.
    pub fn add(&mut self, old: &str, new: &str) {
        if !old.is_empty() && self.0.iter().all(|(known, _)| known != old) {
            self.0.push((old.to_owned(), new.to_owned()));
        }
    }

    pub fn add_vm(&mut self, old: &Vm, new: &Vm) {
        self.add(&old.name, &new.name);
        self.add(&old.reference, &new.reference);
        self.add(&old.bios_uuid, &new.bios_uuid);
        self.add(&old.instance_uuid, &new.instance_uuid);
        self.add(&old.address, &new.address);
        old.macs.iter().zip(&new.macs).for_each(|(old, new)| self.add(old, new));
    }

    /// Only whole words are replaced: `vm-12` is not in `vm-123`.
    pub fn text(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (old, new)| {
            let (mut renamed, mut copied) = (String::new(), 0);
            for (at, _) in text.match_indices(old) {
                let (before, after) = (&text[..at], &text[at + old.len()..]);
                if !before.ends_with(char::is_alphanumeric)
                    && !after.starts_with(char::is_alphanumeric)
                {
                    renamed.extend([&before[copied..], new]);
                    copied = at + old.len();
                }
            }
            renamed + &text[copied..]
        })
    }

    pub fn json(&self, value: &Value) -> Result<Value> {
        Ok(serde_json::from_str(&self.text(&value.to_string()))?)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_whole_words_are_renamed_and_by_the_first_rule() {
        let mut renaming = super::Renaming::default();
        renaming.add("vm-12", "vm-7");
        renaming.add("vm-12", "vm-8");
        assert_eq!(renaming.text("vm-12,vm-123,kvm-12,a:vm-12"), "vm-7,vm-123,kvm-12,a:vm-7");
    }
}
