//! vCenter's event history.

use jiff::Timestamp;

use crate::{Element, Error, ObjectRef, Session, session::method, unescape_name};

/// The most that vCenter returns for one query.
pub const EVENTS_PER_QUERY: usize = 1000;

/// An event about a VM. The rest of it is dropped, since a reconfiguration's holds bootstrap data.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VmEvent {
    pub key: i64,
    pub type_id: String,
    pub time: Timestamp,
    pub user: String,
    pub vm: ObjectRef,
    pub vm_name: String,
    pub host_name: String,
}

pub struct EventQuery<'a> {
    /// It must exist.
    pub vm: Option<&'a ObjectRef>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub type_ids: &'a [&'a str],
}

impl VmEvent {
    fn parse(event: &Element) -> Option<Self> {
        let text = |path| event.text_at(path).unwrap_or_default();
        Some(Self {
            key: event.value_at("key")?,
            type_id: event.text_at("eventTypeId").unwrap_or(event.type_name()).to_owned(),
            time: event.value_at("createdTime")?,
            user: text("userName").to_owned(),
            vm: event.reference_at("vm.vm")?,
            vm_name: unescape_name(text("vm.name")),
            host_name: text("host.name").to_owned(),
        })
    }
}

impl Session {
    /// The latest events that match, in no particular order.
    pub async fn vm_events(&self, query: &EventQuery<'_>) -> Result<Vec<VmEvent>, Error> {
        let entity = query
            .vm
            .map(|vm| Element::new("entity").reference("entity", vm).field("recursion", "self"));
        let filter = Element::new("filter")
            .with_all(entity)
            .with(
                Element::new("time")
                    .optional("beginTime", query.since)
                    .optional("endTime", query.until),
            )
            .field("disableFullMessage", true)
            .with_all(query.type_ids.iter().map(|id| Element::leaf("eventTypeId", id)))
            .field("maxCount", EVENTS_PER_QUERY);
        let reply = self.call(method("QueryEvents", self.event_manager()?).with(filter)).await?;
        Ok(reply.children_named("returnval").filter_map(VmEvent::parse).collect())
    }

    pub(crate) fn event_manager(&self) -> Result<&ObjectRef, Error> {
        self.content().event_manager.as_ref().ok_or_else(|| Error::lacking("eventManager"))
    }
}
