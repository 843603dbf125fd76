//! vCenter's events about VMs.

use std::{collections::BTreeMap, time::SystemTime};

use jiff::Timestamp;
use mooring_proto::v1::{Event, InventoryObject, ListEventsResponse};
use mooring_vsphere::{EVENTS_PER_QUERY, Error, EventQuery, ObjectRef, VmEvent};

use crate::connection::LiveSession;

const MAX_QUERIES: usize = 10;

/// Those that tell who did what to a VM. vCenter has hundreds more.
const TYPES: &[&str] = &[
    "VmCreatedEvent",
    "VmClonedEvent",
    "VmDeployedEvent",
    "VmRegisteredEvent",
    "VmRemovedEvent",
    "VmPoweredOnEvent",
    "DrsVmPoweredOnEvent",
    "VmPoweredOffEvent",
    "VmPowerOffOnIsolationEvent",
    "VmSuspendedEvent",
    "VmResettingEvent",
    "VmGuestShutdownEvent",
    "VmGuestRebootEvent",
    "VmReconfiguredEvent",
    "VmRenamedEvent",
    "VmResourcePoolMovedEvent",
    "VmMigratedEvent",
    "DrsVmMigratedEvent",
    "VmRelocatedEvent",
    "VmDisconnectedEvent",
    "VmOrphanedEvent",
    "VmDasBeingResetEvent",
    "VmFailoverFailed",
    "com.vmware.vc.ha.VmRestartedByHAEvent",
    "com.vmware.vc.vm.VmStateRevertedToSnapshot",
];

/// The latest events of a VM that exists, oldest first.
pub async fn of_vm(live: &LiveSession, vm: &ObjectRef) -> Result<Vec<Event>, Error> {
    let query = EventQuery { vm: Some(vm), since: None, until: None, type_ids: TYPES };
    let mut events = live.observe(live.session.vm_events(&query).await)?;
    events.sort_by_key(|event| event.key);
    Ok(events.into_iter().map(render).collect())
}

/// vCenter cannot be asked about a VM that is gone, so all events are read, newest first.
pub async fn matching(
    live: &LiveSession,
    since: Timestamp,
    is_wanted: impl Fn(&VmEvent) -> bool,
) -> Result<ListEventsResponse, Error> {
    let mut query = EventQuery { vm: None, since: Some(since), until: None, type_ids: TYPES };
    let (mut found, mut truncated) = (BTreeMap::new(), true);
    for _ in 0..MAX_QUERIES {
        let page = live.observe(live.session.vm_events(&query).await)?;
        (truncated, query.until) =
            (page.len() >= EVENTS_PER_QUERY, page.iter().map(|event| event.time).min());
        found.extend(page.into_iter().filter(&is_wanted).map(|event| (event.key, event)));
        if !truncated {
            break;
        }
    }
    Ok(ListEventsResponse { events: found.into_values().map(render).collect(), truncated })
}

fn render(event: VmEvent) -> Event {
    Event {
        r#type: event.type_id,
        time: Some(SystemTime::from(event.time).into()),
        user: event.user,
        vm: Some(InventoryObject { reference: event.vm.id, name: event.vm_name }),
        host: event.host_name,
    }
}
