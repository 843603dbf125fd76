//! The question that a halted VM waits on, as when its datastore is full.

use std::collections::BTreeMap;

use mooring_syntax::text::clipped;

use crate::Element;

const MAX_CHOICES: usize = 8;
const MAX_WORD_BYTES: usize = 100;
const MAX_TEXT_BYTES: usize = 800;

/// A VM's `runtime.question`. Until it is answered, the VM's power cannot be changed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VmQuestion {
    pub id: String,
    pub text: String,
    /// The label of each answer, by its key.
    pub choices: BTreeMap<String, String>,
}

impl VmQuestion {
    /// The key of the answer that gives up what the VM was doing, if there is one.
    pub fn cancel_choice(&self) -> Option<&str> {
        // A label is a word, or the id of one, such as `button.uuid.cancel`.
        let gives_up = |label: &str| {
            let word = label.rsplit('.').next().unwrap_or_default().trim_start_matches('_');
            ["cancel", "abort"].iter().any(|known| known.eq_ignore_ascii_case(word))
        };
        self.choices.iter().find(|(_, label)| gives_up(label)).map(|(key, _)| key.as_str())
    }
}

impl From<&Element> for VmQuestion {
    fn from(info: &Element) -> Self {
        let text =
            |of: &Element, name, limit| clipped(of.text_at(name).unwrap_or_default().trim(), limit);
        let choices = info.at("choice").into_iter().flat_map(|it| it.children_named("choiceInfo"));
        let choices = choices
            .take(MAX_CHOICES)
            .map(|it| (text(it, "key", MAX_WORD_BYTES), text(it, "label", MAX_WORD_BYTES)));
        Self {
            id: text(info, "id", MAX_WORD_BYTES),
            text: text(info, "text", MAX_TEXT_BYTES),
            choices: choices.collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_answer_that_gives_up_is_chosen() {
        for (labels, expected) in [
            (["button.retry", "button.abort"], Some("1")),
            (["Cancel", "I copied it"], Some("0")),
            (["button.uuid.movedTheVM", "button.uuid.cancel"], Some("1")),
            (["button.yes", "button.no"], None),
        ] {
            let choice =
                |(key, label)| Element::new("choiceInfo").field("label", label).field("key", key);
            let choices =
                Element::new("choice").with_all(labels.into_iter().enumerate().map(choice));
            let question = VmQuestion::from(&Element::new("val").with(choices));
            assert_eq!(question.cancel_choice(), expected, "{labels:?}");
        }
    }
}
