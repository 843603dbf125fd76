//! Tree to text.

use super::{Element, XmlError};

const ENVELOPE_START: &str = concat!(
    r#"<?xml version="1.0" encoding="UTF-8"?>"#,
    r#"<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/""#,
    r#" xmlns:xsd="http://www.w3.org/2001/XMLSchema""#,
    r#" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">"#,
);

/// Whether XML 1.0 can carry this text. No escape exists for most control characters.
pub fn is_xml_text(text: &str) -> bool {
    text.chars().all(|c| matches!(c, '\t' | '\n' | '\r' | ' '..='\u{FFFD}' | '\u{10000}'..))
}

impl Element {
    /// The SOAP request that calls this element as a method of a namespace such as `vim25`.
    pub(crate) fn to_envelope(
        &self,
        namespace: &str,
        headers: &[Element],
    ) -> Result<String, XmlError> {
        let mut out = String::from(ENVELOPE_START);
        if !headers.is_empty() {
            out.push_str("<soapenv:Header>");
            headers.iter().try_for_each(|header| header.write("", &mut out))?;
            out.push_str("</soapenv:Header>");
        }
        out.push_str("<soapenv:Body>");
        self.write(&format!(r#" xmlns="urn:{namespace}""#), &mut out)?;
        out.push_str("</soapenv:Body></soapenv:Envelope>");
        Ok(out)
    }

    fn write(&self, namespace: &str, out: &mut String) -> Result<(), XmlError> {
        out.extend(["<", &self.name, namespace]);
        let attributes = self.attributes.iter();
        for (attribute, value) in
            attributes.flat_map(|own| [("type", &own.object_kind), ("xsi:type", &own.xsi_type)])
        {
            if let Some(value) = value {
                out.extend([" ", attribute, "=\""]);
                self.escape(value, out)?;
                out.push('"');
            }
        }
        out.push('>');
        self.escape(&self.text, out)?;
        for child in &self.children {
            child.write("", out)?;
        }
        out.extend(["</", &self.name, ">"]);
        Ok(())
    }

    fn escape(&self, text: &str, out: &mut String) -> Result<(), XmlError> {
        if !is_xml_text(text) {
            return Err(XmlError::ForbiddenCharacter(self.name.to_string()));
        }
        for character in text.chars() {
            match character {
                '&' => out.push_str("&amp;"),
                '<' => out.push_str("&lt;"),
                '>' => out.push_str("&gt;"),
                '"' => out.push_str("&quot;"),
                // A reader would turn a bare carriage return into a line feed.
                '\r' => out.push_str("&#13;"),
                other => out.push(other),
            }
        }
        Ok(())
    }
}
