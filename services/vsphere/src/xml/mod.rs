//! The part of XML that vSphere uses: nested elements, text, and two attributes.

mod parse;
mod scrub;
#[cfg(test)]
mod tests;
mod write;

use std::{fmt, str::FromStr};

use compact_str::CompactString;
pub use write::is_xml_text;

use crate::ObjectRef;

/// XML that cannot be read or written. It never quotes the text, which may be secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum XmlError {
    #[error("not well-formed XML, near byte {0}")]
    Syntax(u64),
    #[error("XML nested deeper than {} elements", parse::MAX_DEPTH)]
    TooDeep,
    #[error("XML with more than {} elements", parse::MAX_ELEMENTS)]
    TooManyElements,
    #[error("<{0}> holds a character that XML cannot carry")]
    ForbiddenCharacter(String),
}

/// One element. Names have no namespace prefix.
///
/// A page of the inventory has 100,000 of these, so most are made without an allocation.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Element {
    name: CompactString,
    text: CompactString,
    attributes: Option<Box<Attributes>>,
    children: Vec<Element>,
}

#[derive(Clone, Default, PartialEq, Eq)]
struct Attributes {
    /// `xsi:type`: the concrete type of a polymorphic value.
    xsi_type: Option<CompactString>,
    /// `type`: the kind of object that a reference points to.
    object_kind: Option<CompactString>,
}

/// Reading.
impl Element {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The `xsi:type` without its prefix, or nothing.
    pub fn type_name(&self) -> &str {
        let whole = self.attributes.as_ref().and_then(|own| own.xsi_type.as_deref());
        whole.and_then(|name| name.rsplit(':').next()).unwrap_or_default()
    }

    pub fn children(&self) -> &[Element] {
        &self.children
    }

    pub fn children_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Element> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The first descendant at a dotted path, such as `backing.fileName`.
    pub fn at(&self, path: &str) -> Option<&Element> {
        path.split('.').try_fold(self, |at, name| at.children.iter().find(|c| c.name == name))
    }

    pub fn text_at(&self, path: &str) -> Option<&str> {
        self.at(path).map(Element::text)
    }

    pub fn value<T: FromStr>(&self) -> Option<T> {
        self.text.trim().parse().ok()
    }

    pub fn value_at<T: FromStr>(&self, path: &str) -> Option<T> {
        self.at(path)?.value()
    }

    /// XML Schema spells truth in two ways.
    pub fn is_true(&self) -> bool {
        matches!(self.text.trim(), "true" | "1")
    }

    pub fn as_reference(&self) -> Option<ObjectRef> {
        Some(ObjectRef::new(self.attributes.as_ref()?.object_kind.as_deref()?, self.text.trim()))
    }

    pub fn reference_at(&self, path: &str) -> Option<ObjectRef> {
        self.at(path)?.as_reference()
    }

    pub(crate) fn into_children(self, name: &str) -> impl Iterator<Item = Element> {
        self.children.into_iter().filter(move |child| child.name == name)
    }
}

/// Building. Children are written in the order in which they are added.
impl Element {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn leaf(name: &str, text: impl ToString) -> Self {
        Self { text: text.to_string().into(), ..Self::new(name) }
    }

    pub fn pointing_to(name: &str, object: &ObjectRef) -> Self {
        let mut element = Self::leaf(name, &object.id);
        element.attributes.get_or_insert_default().object_kind = Some((&object.kind).into());
        element
    }

    #[must_use]
    pub fn typed(mut self, xsi_type: &str) -> Self {
        self.attributes.get_or_insert_default().xsi_type = Some(xsi_type.into());
        self
    }

    #[must_use]
    pub fn with(self, child: Element) -> Self {
        self.with_all([child])
    }

    #[must_use]
    pub fn with_all(mut self, children: impl IntoIterator<Item = Element>) -> Self {
        self.children.extend(children);
        self
    }

    #[must_use]
    pub fn field(self, name: &str, value: impl ToString) -> Self {
        self.with(Self::leaf(name, value))
    }

    #[must_use]
    pub fn optional(self, name: &str, value: Option<impl ToString>) -> Self {
        self.with_all(value.map(|value| Self::leaf(name, value)))
    }

    #[must_use]
    pub fn reference(self, name: &str, object: &ObjectRef) -> Self {
        self.with(Self::pointing_to(name, object))
    }

    pub(crate) fn renamed(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Changes the text of a child, if there is one of that name.
    pub(crate) fn replace_text(&mut self, name: &str, value: impl ToString) {
        if let Some(child) = self.children.iter_mut().find(|child| child.name == name) {
            child.text = value.to_string().into();
        }
    }
}

/// Shows the shape only: text may be a password or bootstrap data.
impl fmt::Debug for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{}>{:?}", self.name, self.children)
    }
}
