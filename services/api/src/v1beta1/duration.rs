//! Durations as Go writes them. `humantime` and `jiff` each differ from it in what they accept.

const NANOS_PER_UNIT: [(&str, f64); 8] = [
    ("ns", 1.0),
    ("us", 1e3),
    ("\u{b5}s", 1e3),
    ("\u{3bc}s", 1e3),
    ("ms", 1e6),
    ("s", 1e9),
    ("m", 60e9),
    ("h", 3600e9),
];

/// The whole seconds in a text such as `1h2m3.5s`, capped to what an `i32` holds.
pub fn seconds(text: &str) -> Option<i32> {
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if text.is_empty() || rest == "0" {
        return Some(0);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut nanos = 0.0;
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
        let (_, scale) = NANOS_PER_UNIT.iter().find(|(name, _)| *name == unit)?;
        nanos += (number.parse::<f64>().ok()? * scale).round();
        if tail.is_empty() {
            return Some((sign * nanos / 1e9) as i32);
        }
        rest = tail;
    }
}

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
