//! The question that a halted VM waits on, as when its datastore is full.

use crate::Element;

/// A VM's `runtime.question`. Until it is answered, the VM's power cannot be changed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VmQuestion {
    pub id: String,
    pub text: String,
    /// The key of the answer that gives up what the VM was doing, if there is one.
    pub cancel_choice: Option<String>,
}

impl From<&Element> for VmQuestion {
    fn from(info: &Element) -> Self {
        let mut choices =
            info.at("choice").into_iter().flat_map(|c| c.children_named("choiceInfo"));
        let cancel = choices.find(|choice| {
            let label = choice.text_at("label").unwrap_or_default().to_ascii_lowercase();
            matches!(label.trim_start_matches("button."), "cancel" | "abort")
        });
        Self {
            id: info.text_at("id").unwrap_or_default().to_owned(),
            text: info.text_at("text").unwrap_or_default().trim().to_owned(),
            cancel_choice: cancel.and_then(|choice| choice.text_at("key")).map(str::to_owned),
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
            (["button.yes", "button.no"], None),
        ] {
            let choice =
                |(key, label)| Element::new("choiceInfo").field("label", label).field("key", key);
            let choices =
                Element::new("choice").with_all(labels.into_iter().enumerate().map(choice));
            let question = VmQuestion::from(&Element::new("val").with(choices));
            assert_eq!(question.cancel_choice.as_deref(), expected, "{labels:?}");
        }
    }
}
