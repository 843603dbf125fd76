//! The latest events of a connection, which each watcher reads at its own pace.

use std::{
    collections::VecDeque,
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use mooring_limits::Reservation;
use mooring_proto::v1::watch_virtual_machines_response::Event;

/// Enough for a watcher that keeps up, whatever other connections take.
const FREE_BYTES: usize = 32 << 10;
/// A connection that has gone quiet gives its memory back.
const KEEP: Duration = Duration::from_secs(600);

pub struct Journal {
    /// A watcher that falls further behind starts again from a snapshot, so a slow one
    /// costs no memory and delays nobody.
    capacity: usize,
    epoch: Arc<str>,
    /// The position of the first event kept.
    start: u64,
    events: VecDeque<Kept>,
    /// What they take. The first [`FREE_BYTES`] of that are not in `memory`.
    bytes: usize,
    memory: Reservation,
}

struct Kept {
    event: Event,
    bytes: usize,
    since: Instant,
}

/// A place in one journal. As text, it is a resume token.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cursor {
    epoch: Arc<str>,
    position: u64,
}

impl Journal {
    pub(super) fn new(capacity: usize, memory: Reservation) -> Self {
        Self {
            capacity,
            epoch: Arc::default(),
            start: 0,
            events: VecDeque::new(),
            bytes: 0,
            memory,
        }
    }

    /// Starts afresh for a rebuilt inventory, which voids every cursor.
    pub(super) fn restart(&mut self, epoch: Arc<str>) {
        (self.epoch, self.start, self.events, self.bytes) = (epoch, 0, VecDeque::new(), 0);
        self.trim();
    }

    pub(super) fn push(&mut self, event: Event) {
        let bytes = size_of::<Kept>() + 3 * event.encoded_len();
        self.events.push_back(Kept { event, bytes, since: Instant::now() });
        self.bytes += bytes;
        self.trim();
    }

    /// Drops the oldest events, until the rest are within every limit.
    pub(super) fn trim(&mut self) {
        loop {
            let fits = self.memory.resize(self.bytes.saturating_sub(FREE_BYTES)).is_ok()
                && self.events.len() <= self.capacity;
            let Some(oldest) =
                self.events.pop_front_if(|oldest| !fits || oldest.since.elapsed() > KEEP)
            else {
                break;
            };
            self.bytes -= oldest.bytes;
            self.start += 1;
        }
        if self.events.len() < self.events.capacity() / 4 {
            self.events.shrink_to_fit();
        }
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
            self.events.range(skip..).map(|kept| &kept.event).zip(cursors)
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
    use mooring_limits::Budget;

    use super::*;

    #[test]
    fn a_cursor_works_until_its_events_are_dropped_or_the_inventory_is_rebuilt() {
        const CAPACITY: usize = 16;
        let mut journal = Journal::new(CAPACITY, Budget::new("events", 0).open("a"));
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

    #[test]
    fn large_events_are_dropped_sooner() {
        let mut journal = Journal::new(4096, Budget::new("events", 1 << 20).open("a"));
        let vm = mooring_proto::v1::VirtualMachine {
            display_name: "x".repeat(10_000),
            ..Default::default()
        };
        (0..4096).for_each(|_| journal.push(Event::Changed(vm.clone())));
        assert!((10..100).contains(&journal.events.len()), "{}", journal.events.len());
    }
}
