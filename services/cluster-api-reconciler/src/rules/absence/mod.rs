//! Whether a VM counts as gone: the gateway's [`Answer`], timed and weighed into a [`Verdict`].

mod answer;

mod verdict;

pub use answer::{Answer, Finding, identity, stranded};

pub use verdict::{Gone, Verdict, departure, forecast, is_seen_alive, weigh};
