//! The latest events of a connection, which each watcher reads at its own pace.

use std::{collections::VecDeque, fmt, sync::Arc};

use mooring_proto::v1::watch_virtual_machines_response::Event;

pub struct Journal {
    /// A watcher that falls further behind starts again from a snapshot, so a slow one
    /// costs no memory and delays nobody.
    capacity: usize,
    epoch: Arc<str>,
    /// The position of the first event kept.
    start: u64,
    events: VecDeque<Event>,
}

/// A place in one journal. As text, it is a resume token.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cursor {
    epoch: Arc<str>,
    position: u64,
}

impl Journal {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, epoch: Arc::default(), start: 0, events: VecDeque::new() }
    }

    /// Starts afresh for a rebuilt inventory, which voids every cursor.
    pub(super) fn restart(&mut self, epoch: Arc<str>) {
        *self = Self { epoch, ..Self::new(self.capacity) };
    }

    pub(super) fn push(&mut self, event: Event) {
        if self.events.len() == self.capacity {
            self.events.pop_front();
            self.start += 1;
        }
        self.events.push_back(event);
    }

    pub fn end(&self) -> Cursor {
        Cursor { epoch: self.epoch.clone(), position: self.start + self.events.len() as u64 }
    }

    /// The events after a cursor, each with the cursor that follows it. `None` if
    /// some are gone, or the cursor is of another journal.
    pub fn since(
        &self,
        cursor: &Cursor,
    ) -> Option<impl Iterator<Item = (&Event, Cursor)> + use<'_>> {
        let skip = usize::try_from(cursor.position.checked_sub(self.start)?).ok()?;
        let first = cursor.position;
        (cursor.epoch == self.epoch && skip <= self.events.len()).then(|| {
            let cursors =
                (first + 1..).map(|position| Cursor { epoch: self.epoch.clone(), position });
            self.events.range(skip..).zip(cursors)
        })
    }
}

impl Cursor {
    pub fn parse(token: &str) -> Option<Self> {
        let (epoch, position) = token.split_once('.').filter(|(epoch, _)| !epoch.is_empty())?;
        Some(Self { epoch: epoch.into(), position: position.parse().ok()? })
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.epoch, self.position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cursor_works_until_its_events_are_dropped_or_the_inventory_is_rebuilt() {
        const CAPACITY: usize = 16;
        let mut journal = Journal::new(CAPACITY);
        let event = || Event::SurroundingsChanged(Default::default());
        journal.restart("one".into());
        let cursor = Cursor::parse(&journal.end().to_string()).unwrap();

        (0..CAPACITY).for_each(|_| journal.push(event()));
        assert_eq!(journal.since(&cursor).unwrap().last().unwrap().1, journal.end());
        journal.push(event());
        assert!(journal.since(&cursor).is_none());
        assert!(journal.since(&Cursor::parse("one.99999").unwrap()).is_none());

        journal.restart("two".into());
        assert!(journal.since(&cursor).is_none());
    }
}
