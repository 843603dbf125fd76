//! What the property collector reports, and how its replies are decoded.

use std::sync::Arc;

use mooring_limits::Reservation;

use crate::{Element, Error, Fault, ObjectRef, decode_reply};

/// How an object stands to a filter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UpdateKind {
    /// The changes are the object's whole state; what they omit is unset.
    Enter,
    Modify,
    /// It was deleted, or the caller may no longer see it.
    Leave,
}

/// What happened at a property path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChangeOp {
    Assign,
    Add,
    Remove,
}

/// One property's new value.
#[derive(Debug, Clone)]
pub struct Change {
    /// It may lead into an array, as in `config.hardware.device[2000]`.
    pub path: String,
    pub op: ChangeOp,
    pub value: Option<Element>,
}

/// What a watch or a read says about one object.
#[derive(Debug, Clone)]
pub struct ObjectUpdate {
    pub kind: UpdateKind,
    pub object: ObjectRef,
    pub changes: Vec<Change>,
    /// The paths that could not be read, and why.
    pub missing: Vec<(String, Fault)>,
    /// What the reply that it came in takes, for as long as any of that is kept.
    pub memory: Option<Arc<Reservation>>,
}

/// One page of changes.
#[derive(Debug)]
pub struct UpdateSet {
    /// To be passed to the next wait.
    pub version: String,
    /// Whether more belongs to the same moment, and is ready to be fetched.
    pub truncated: bool,
    pub updates: Vec<ObjectUpdate>,
}

impl ObjectUpdate {
    pub fn value(&self, path: &str) -> Option<&Element> {
        self.changes.iter().rfind(|change| change.path == path)?.value.as_ref()
    }

    /// About how much memory it takes.
    pub fn weight(&self) -> usize {
        let values =
            self.changes.iter().filter_map(|change| change.value.as_ref()).map(Element::weight);
        let faults = self.missing.iter().map(|(path, fault)| path.len() + fault.weight());
        size_of::<Self>() + self.object.id.len() + values.chain(faults).sum::<usize>()
    }

    /// Fails unless every property could be read.
    pub fn complete(self) -> Result<Self, Error> {
        match self.missing.first() {
            Some((_, fault)) => Err(fault.clone().into()),
            None => Ok(self),
        }
    }

    /// Reads an `ObjectContent`, which is what a read gives for each object.
    pub fn from_content(content: Element) -> Result<Self, Error> {
        Self::parse(content, "propSet", None)
    }

    /// Reads an `ObjectUpdate` (list `changeSet`) or an `ObjectContent` (list `propSet`).
    pub(crate) fn parse(
        element: Element,
        list: &str,
        memory: Option<Arc<Reservation>>,
    ) -> Result<Self, Error> {
        let object = element.reference_at("obj").ok_or_else(|| Error::lacking("object"))?;
        let kind = match element.text_at("kind") {
            None | Some("enter") => UpdateKind::Enter,
            Some("leave") => UpdateKind::Leave,
            Some(_) => UpdateKind::Modify,
        };
        let mut missing = Vec::new();
        for entry in element.children_named("missingSet") {
            let fault = fault_of(entry);
            // An expired session can show here alone, in a call that otherwise succeeds.
            if fault.kind == Fault::NOT_AUTHENTICATED {
                return Err(fault.into());
            }
            missing.push((entry.text_at("path").unwrap_or_default().to_owned(), fault));
        }
        let changes = element.into_children(list).map(Change::parse).collect();
        Ok(Self { kind, object, changes, missing, memory })
    }
}

impl Change {
    fn parse(element: Element) -> Self {
        let op = match element.text_at("op") {
            Some("add") => ChangeOp::Add,
            Some("remove" | "indirectRemove") => ChangeOp::Remove,
            _ => ChangeOp::Assign,
        };
        let path = element.text_at("name").unwrap_or_default().to_owned();
        Self { path, op, value: element.into_children("val").next() }
    }
}

impl UpdateSet {
    /// Reads a whole reply to `WaitForUpdatesEx`, as it comes off the wire.
    pub fn decode(reply: &[u8]) -> Result<Option<Self>, Error> {
        Self::in_response(decode_reply(reply, "WaitForUpdatesEx")?, None)
    }

    pub(crate) fn in_response(
        response: Element,
        memory: Option<Arc<Reservation>>,
    ) -> Result<Option<Self>, Error> {
        response.into_children("returnval").next().map(|set| Self::parse(set, memory)).transpose()
    }

    fn parse(set: Element, memory: Option<Arc<Reservation>>) -> Result<Self, Error> {
        let version = set.text_at("version").ok_or_else(|| Error::lacking("version"))?.to_owned();
        let truncated = set.at("truncated").is_some_and(Element::is_true);
        let mut updates = Vec::new();
        for filter in set.into_children("filterSet") {
            // The view or the task manager is gone, so this filter will say no more.
            if let Some(entry) = filter.at("missingSet") {
                return Err(fault_of(entry).into());
            }
            for object in filter.into_children("objectSet") {
                updates.push(ObjectUpdate::parse(object, "changeSet", memory.clone())?);
            }
        }
        Ok(Self { version, truncated, updates })
    }
}

fn fault_of(missing: &Element) -> Fault {
    Fault::from_localized(missing.at("fault").unwrap_or(missing))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn update_set(filter: &str) -> Result<UpdateSet, Error> {
        let xml = format!(
            "<r><version>7</version><filterSet>{filter}</filterSet><truncated>1</truncated></r>"
        );
        UpdateSet::parse(Element::parse(&xml).unwrap(), None)
    }

    fn missing(kind: &str) -> String {
        format!(
            r#"<missingSet><path>name</path><fault><fault xsi:type="{kind}"/></fault></missingSet>"#
        )
    }

    fn modified(content: &str) -> String {
        format!(
            r#"<objectSet><kind>modify</kind><obj type="Folder">g-1</obj>{content}</objectSet>"#
        )
    }

    #[test]
    fn changes_keep_their_path_and_operation() {
        let set = update_set(&modified(
            "<changeSet><name>a[1]</name><op>add</op><val>x</val><novel/></changeSet>\
             <changeSet><name>b</name><op>indirectRemove</op></changeSet>",
        ))
        .unwrap();
        assert!(set.truncated && set.version == "7");
        let update = &set.updates[0];
        let ops: Vec<_> = update.changes.iter().map(|change| change.op).collect();
        assert_eq!(ops, [ChangeOp::Add, ChangeOp::Remove]);
        assert_eq!(update.value("a[1]").map(Element::text), Some("x"));
    }

    #[test]
    fn an_expired_session_in_a_missing_set_fails_the_call_but_a_denial_does_not() {
        let expired = update_set(&modified(&missing("NotAuthenticated")));
        assert!(expired.unwrap_err().is_session_expired());
        let denied = update_set(&modified(&missing("NoPermission"))).unwrap().updates.remove(0);
        assert!(denied.complete().unwrap_err().is_fault("NoPermission"));
    }

    #[test]
    fn a_filter_that_lost_its_view_fails_the_wait() {
        assert!(update_set(&missing("ManagedObjectNotFound")).unwrap_err().is_not_found());
    }
}
