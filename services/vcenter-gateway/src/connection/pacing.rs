//! How soon vCenter is asked for updates again. It holds that call until it has news, but one that
//! never does, or a guest that always has some, must not make the gateway spin.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use mooring_limits::Pace;
use mooring_vsphere::{Error, ObjectUpdate, UpdateKind};

const BURST: u32 = 100;
const INTERVAL: Duration = Duration::from_millis(50);
/// After an answer of no news that came early. It doubles each time.
const FIRST_REST: Duration = Duration::from_millis(50);
const LONGEST_REST: Duration = Duration::from_secs(5);
/// After news of nothing but guests that flap. Another VM's end is still noticed within a second.
const FLAPPING_REST: Duration = Duration::from_millis(700);
/// After news of nothing but other people's guests, of which a large vCenter always has some.
const STRANGERS_REST: Duration = Duration::from_millis(250);
/// More changes than a boot makes, within a minute.
const FLAPPING_CHANGES: u32 = 10;
const MINUTE: Duration = Duration::from_secs(60);
/// Pages in a row that promise more, beyond one for every ten objects that are known.
const SPARE_PAGES: usize = 200;

pub(super) struct Pacing {
    pace: Pace<Instant>,
    not_before: Instant,
    hasty_answers: u32,
    truncated_pages: usize,
    /// How often each VM's guest has changed since then.
    guest_changes: (Instant, HashMap<String, u32>),
}

impl Pacing {
    pub fn new(now: Instant) -> Self {
        Self {
            pace: Pace::new(BURST, INTERVAL),
            not_before: now,
            hasty_answers: 0,
            truncated_pages: 0,
            guest_changes: (now, HashMap::new()),
        }
    }

    /// When to ask next.
    pub fn turn(&mut self, now: Instant) -> Instant {
        self.pace.book(now.max(self.not_before))
    }

    /// Takes in whether vCenter said "no news" long before it had to. Returns true once that is a habit.
    pub fn note_answer(&mut self, is_hasty: bool, now: Instant) -> bool {
        const HABIT: u32 = 6;
        self.hasty_answers = if is_hasty { self.hasty_answers.saturating_add(1) } else { 0 };
        if is_hasty {
            self.not_before = now
                + FIRST_REST
                    .saturating_mul(2_u32.saturating_pow(self.hasty_answers - 1))
                    .min(LONGEST_REST);
        }
        self.hasty_answers == HABIT
    }

    /// Fails if pages promise more without end.
    pub fn note_page(&mut self, truncated: bool, known_objects: usize) -> Result<(), Error> {
        self.truncated_pages = if truncated { self.truncated_pages + 1 } else { 0 };
        if self.truncated_pages > SPARE_PAGES + known_objects / 10 {
            return Err(Error::Malformed(format!(
                "its updates have not ended after {} pages",
                self.truncated_pages
            )));
        }
        Ok(())
    }

    /// Takes in news that no operation waits for. `is_marked` tells the VMs that a gateway cloned.
    pub fn note_idle_news(
        &mut self,
        updates: &[ObjectUpdate],
        is_marked: impl Fn(&str) -> bool,
        now: Instant,
    ) {
        let (since, counts) = &mut self.guest_changes;
        if now - *since > MINUTE {
            counts.retain(|_, count| {
                *count /= 2;
                *count > 0
            });
            *since = now;
        }
        let flapping = updates.iter().filter(|update| is_of_guest(update)).filter(|update| {
            let count = counts.entry(update.object.id.clone()).or_default();
            *count += 1;
            *count > FLAPPING_CHANGES
        });
        if flapping.count() == updates.len() && !updates.is_empty() {
            self.not_before = now + FLAPPING_REST;
        } else if !updates.is_empty()
            && updates.iter().all(|it| is_of_guest(it) && !is_marked(&it.object.id))
        {
            self.not_before = now + STRANGERS_REST;
        }
    }
}

fn is_of_guest(update: &ObjectUpdate) -> bool {
    update.kind == UpdateKind::Modify
        && update.changes.iter().all(|change| change.path.starts_with("guest."))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{leave, modify, text};

    /// How many calls are made in a minute, if each is answered at once.
    fn calls(mut answer: impl FnMut(&mut Pacing, Instant)) -> usize {
        let start = Instant::now();
        let (mut pacing, mut now) = (Pacing::new(start), start);
        let turns = std::iter::repeat_with(|| {
            now = pacing.turn(now);
            answer(&mut pacing, now);
            now
        });
        turns.take_while(|turn| *turn < start + MINUTE).count()
    }

    #[test]
    fn no_answer_makes_the_gateway_spin() {
        let flap = modify("vm-1", vec![("guest.net", text(""))]);
        assert_eq!(calls(|pacing, now| _ = pacing.note_answer(true, now)), 18);
        assert_eq!(
            calls(|pacing, now| pacing.note_idle_news(std::slice::from_ref(&flap), |_| true, now)),
            96
        );
        assert_eq!(
            calls(|pacing, now| pacing.note_idle_news(
                &[flap.clone(), leave("vm-2")],
                |_| true,
                now
            )),
            1299
        );
    }

    #[test]
    fn other_peoples_guests_are_heard_four_times_a_second() {
        let calls_if = |is_marked| {
            let count = std::cell::Cell::new(0);
            calls(|pacing, now| {
                let another = format!("vm-{}", count.replace(count.get() + 1));
                let news = modify(&another, vec![("guest.net", text(""))]);
                pacing.note_idle_news(&[news], |_| is_marked, now);
            })
        };
        assert_eq!((calls_if(false), calls_if(true)), (240, 1299));
    }

    #[test]
    fn pages_may_go_on_only_while_they_bring_objects() {
        let mut pacing = Pacing::new(Instant::now());
        assert!((0..5000).all(|page| pacing.note_page(true, 200 * page).is_ok()));
        pacing.note_page(false, 0).unwrap();
        assert_eq!((0..).position(|_| pacing.note_page(true, 50).is_err()), Some(205));
    }
}
