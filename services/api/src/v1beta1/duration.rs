//! Durations as Go writes them.

use std::time::Duration;

/// The whole seconds in a text such as `1h2m3.5s`, capped to what an `i32` holds.
pub fn seconds(text: &str) -> Option<i32> {
    let parsed: kube::core::Duration = text.parse().ok().filter(|_| text != "-")?;
    let seconds = i32::try_from(Duration::from(parsed).as_secs()).unwrap_or(i32::MAX);
    Some(if parsed.is_negative() { -seconds } else { seconds })
}

/// kube's `Duration` would print `300s` where Go prints `5m0s`.
pub fn text(seconds: i64) -> String {
    let (sign, total) = (if seconds < 0 { "-" } else { "" }, seconds.unsigned_abs());
    match (total / 3600, total / 60 % 60, total % 60) {
        (0, 0, s) => format!("{sign}{s}s"),
        (0, m, s) => format!("{sign}{m}m{s}s"),
        (h, m, s) => format!("{sign}{h}h{m}m{s}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_is_cut_to_seconds() {
        let cases = [
            ("5m", 300),
            ("1h2m3.9s", 3723),
            (".5m", 30),
            ("4.35m", 261),
            ("1500ms", 1),
            ("999999\u{b5}s", 0),
            ("+0", 0),
            ("-1.5s", -1),
            ("1000000h", i32::MAX),
        ];
        for (text, expected) in cases {
            assert_eq!(seconds(text), Some(expected), "{text}");
        }
        for bad in ["5", "m", "5d", "5 m", "1m5", "1.2.3s", "-", "5M"] {
            assert_eq!(seconds(bad), None, "{bad}");
        }
    }

    #[test]
    fn seconds_are_written_as_go_does() {
        assert_eq!([59, 300, 3600, -61].map(text), ["59s", "5m0s", "1h0m0s", "-1m1s"]);
    }
}
