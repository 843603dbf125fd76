//! Text to tree, within limits.

use quick_xml::{
    Reader, XmlVersion,
    escape::resolve_xml_entity,
    events::{BytesStart, Event},
};

use super::{Element, XmlError};

/// Disk and snapshot chains nest, and vSphere allows 255 links.
pub(super) const MAX_DEPTH: usize = 300;
pub(super) const MAX_ELEMENTS: usize = 2_000_000;

impl Element {
    /// Reads a document's root element. A DTD is refused, and with it custom entities.
    pub fn parse(document: &str) -> Result<Self, XmlError> {
        let mut reader = Reader::from_str(document);
        reader.config_mut().expand_empty_elements = true;
        // Each open element, and where its children begin among the ended ones.
        let mut open: Vec<(Element, usize)> = Vec::new();
        let mut ended: Vec<Element> = Vec::new();
        let mut count = 0;
        loop {
            let malformed = XmlError::Syntax(reader.buffer_position());
            let Ok(event) = reader.read_event() else { return Err(malformed) };
            let mut append = |text: &str| {
                if let Some((element, _)) = open.last_mut() {
                    element.text.push_str(text);
                }
            };
            match event {
                Event::Text(text) => append(&text.xml10_content()),
                Event::CData(text) => append(&text.xml10_content()),
                Event::GeneralRef(entity) => match entity.resolve_char_ref() {
                    Ok(Some(character)) => append(character.encode_utf8(&mut [0; 4])),
                    _ => append(resolve_xml_entity(&entity).ok_or(malformed)?),
                },
                Event::Start(tag) => {
                    count += 1;
                    if open.len() == MAX_DEPTH {
                        return Err(XmlError::TooDeep);
                    } else if count > MAX_ELEMENTS {
                        return Err(XmlError::TooManyElements);
                    }
                    open.push((opened(&tag).ok_or(malformed)?, ended.len()));
                }
                Event::End(_) => {
                    let (mut element, first_child) = open.pop().ok_or(malformed)?;
                    if first_child < ended.len() {
                        element.children = ended.drain(first_child..).collect();
                        // Only indentation stands between children.
                        element.text = Default::default();
                    }
                    if open.is_empty() {
                        return Ok(element);
                    }
                    ended.push(element);
                }
                Event::DocType(_) | Event::Eof => return Err(malformed),
                Event::Comment(_) | Event::Decl(_) | Event::PI(_) | Event::Empty(_) => {}
            }
        }
    }
}

fn opened(tag: &BytesStart<'_>) -> Option<Element> {
    let mut element = Element::new(tag.local_name().as_ref());
    for attribute in tag.attributes() {
        let attribute = attribute.ok()?;
        // Servers choose their own prefix for the schema-instance namespace.
        let slot = match attribute.key.as_ref().split_once(':') {
            None if attribute.key.as_ref() == "type" => {
                &mut element.attributes.get_or_insert_default().object_kind
            }
            Some((prefix, "type")) if prefix != "xmlns" => {
                &mut element.attributes.get_or_insert_default().xsi_type
            }
            _ => continue,
        };
        *slot = Some(attribute.normalized_value(XmlVersion::Implicit1_0).ok()?.into());
    }
    Some(element)
}
