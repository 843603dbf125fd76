//! vSphere faults, which arrive in a SOAP fault, a task's `error` or a `missingSet`.

use std::fmt;

use mooring_syntax::text::{clipped, printable};

use crate::Element;

const MAX_KIND_BYTES: usize = 100;
const MAX_MESSAGE_BYTES: usize = 1000;

/// A refusal or failure that vCenter reported.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    /// The exact type, such as `NoPermission`. A subtype has its own name.
    pub kind: String,
    /// vCenter's words; may be empty.
    pub message: String,
    /// The fault's own fields, such as `privilegeId`.
    pub detail: Box<Element>,
}

impl Fault {
    pub(crate) const NOT_AUTHENTICATED: &str = "NotAuthenticated";
    /// The Automation API refused a login, or no longer knows it. The SOAP session is unaffected.
    pub const REST_UNAUTHENTICATED: &str = "Unauthenticated";
    pub const REST_UNAUTHORIZED: &str = "Unauthorized";
    pub const REST_NOT_FOUND: &str = "NotFound";

    /// About how much memory it takes.
    pub fn weight(&self) -> usize {
        self.kind.len() + self.message.len() + self.detail.weight()
    }

    /// A refusal that came in another form than a fault.
    pub(crate) fn plain(kind: &str, message: String) -> Self {
        Self {
            kind: kind.to_owned(),
            message: clipped(&message, MAX_MESSAGE_BYTES),
            detail: Box::default(),
        }
    }

    /// Reads a SOAP `Fault` element.
    pub(crate) fn from_soap(fault: &Element) -> Self {
        let detail = fault.at("detail").and_then(|detail| detail.children().first());
        Self::new(detail, fault.text_at("faultstring"))
    }

    /// Reads a `LocalizedMethodFault`.
    pub(crate) fn from_localized(wrapper: &Element) -> Self {
        Self::new(wrapper.at("fault"), wrapper.text_at("localizedMessage"))
    }

    fn new(detail: Option<&Element>, summary: Option<&str>) -> Self {
        let detail = detail.cloned().unwrap_or_default();
        let kind = match detail.type_name() {
            "" => detail.name().strip_suffix("Fault").unwrap_or("MethodFault"),
            named => named,
        };
        // The summary is often generic, with the real cause in the further messages.
        let further = detail.children_named("faultMessage").filter_map(|m| m.text_at("message"));
        let mut sentences: Vec<_> = summary.into_iter().chain(further).map(str::trim).collect();
        sentences.retain(|sentence| !sentence.is_empty());
        sentences.dedup();
        let (kind, message) = (
            printable(&clipped(kind, MAX_KIND_BYTES)),
            clipped(&sentences.join(" "), MAX_MESSAGE_BYTES),
        );
        Self { kind, message, detail: Box::new(detail) }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.message.as_str() {
            "" => f.write_str(&self.kind),
            message => write!(f, "{}: {message}", self.kind),
        }
    }
}

impl std::error::Error for Fault {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_soap_fault_is_named_by_its_type_or_else_its_element() {
        for (detail, kind) in [
            (r#"<NoPermissionFault xsi:type="NotAuthenticated"/>"#, "NotAuthenticated"),
            ("<InvalidLoginFault/>", "InvalidLogin"),
            ("", "MethodFault"),
        ] {
            let xml = format!("<Fault><faultstring/><detail>{detail}</detail></Fault>");
            assert_eq!(Fault::from_soap(&Element::parse(&xml).unwrap()).to_string(), kind);
        }
    }

    #[test]
    fn further_messages_follow_the_summary() {
        let xml = r#"<error><fault xsi:type="GenericVmConfigFault">
            <faultMessage><key>a</key><message>Failed.</message></faultMessage>
            <faultMessage><key>b</key><message>The disk is locked.</message></faultMessage>
            </fault><localizedMessage>Failed.</localizedMessage></error>"#;
        let fault = Fault::from_localized(&Element::parse(xml).unwrap());
        assert_eq!(fault.to_string(), "GenericVmConfigFault: Failed. The disk is locked.");
    }
}
