//! Makes a reply's text safe to keep and to show, before anything else reads it.

use compact_str::CompactString;
use mooring_syntax::text::{clipped, printable};

use super::Element;
use crate::secrets::Secrets;

/// Far more than any name, path or id in vSphere.
const MAX_TEXT_BYTES: usize = 4096;
/// Masking takes time and memory, so a reply's faults say no more than this together.
const MAX_FAULT_BYTES: usize = 256 << 10;

impl Element {
    /// Clips all text. That of faults, which is shown to people, is also masked and escaped.
    pub(crate) fn scrub(&mut self, secrets: &Secrets) {
        let mut of_faults = Vec::new();
        self.clip(false, &mut of_faults);
        if of_faults.is_empty() {
            return;
        }
        let mut total = 0;
        for text in &mut of_faults {
            total += text.len();
            if total > MAX_FAULT_BYTES {
                **text = "…".into();
            }
        }
        let masked = secrets.mask(&of_faults.iter().map(|text| text.as_str()).collect::<Vec<_>>());
        for (text, masked) in of_faults.into_iter().zip(masked) {
            *text = printable(&masked).into();
        }
    }

    fn clip<'a>(&'a mut self, in_fault: bool, of_faults: &mut Vec<&'a mut CompactString>) {
        let in_fault = match &*self.name {
            "Fault" | "fault" | "error" => true,
            // Why a key was not made. A task's reason has children, and names who started it.
            "reason" => in_fault || self.children.is_empty(),
            _ => in_fault,
        };
        // An entry of extraConfig is compared whole, and never shown.
        if self.text.len() > MAX_TEXT_BYTES && (in_fault || self.name != "value") {
            self.text = clipped(&self.text, MAX_TEXT_BYTES).into();
        }
        let is_identifier = self.name.starts_with("privilegeId")
            || self.attributes.as_ref().is_some_and(|own| own.object_kind.is_some());
        if in_fault && !is_identifier && !self.text.is_empty() {
            of_faults.push(&mut self.text);
        }
        self.children.iter_mut().for_each(|child| child.clip(in_fault, of_faults));
    }

    /// About how much memory it takes.
    pub fn weight(&self) -> usize {
        let attributes =
            self.attributes.iter().flat_map(|own| [&own.xsi_type, &own.object_kind]).flatten();
        let texts =
            attributes.chain([&self.name, &self.text]).map(CompactString::len).sum::<usize>();
        Self::WEIGHT + texts + self.children.iter().map(Self::weight).sum::<usize>()
    }

    /// What one element takes besides its text.
    pub(crate) const WEIGHT: usize = size_of::<Self>() + size_of::<super::Attributes>();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_is_clipped_masked_and_escaped_and_a_value_is_kept() {
        let (secrets, long) = (Secrets::default(), "x".repeat(5 << 20));
        let _concealed = secrets.add_password("hunter22");
        let document = format!(
            "<a><error><localizedMessage>hunter22 \u{9b}{long}</localizedMessage></error><name>{long}</name><value>{long}</value></a>"
        );
        let mut reply = Element::parse(&document).unwrap();
        reply.scrub(&secrets);
        let [message, name, value] =
            ["error.localizedMessage", "name", "value"].map(|path| reply.text_at(path).unwrap());
        assert!(message.starts_with("[hidden] \\u009bxxx"), "{message}");
        assert!(message.len() < 4200 && name.len() < 4200 && value == long);
    }
}
