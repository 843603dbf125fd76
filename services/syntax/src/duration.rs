//! Durations in flags and annotations.

use std::time::Duration;

const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("write a duration above zero and within a year, such as 30s or 5m")]
pub struct InvalidDuration;

/// Parses a time above zero and up to a year, such as `90s` or `1h30m`, in either letter case.
pub fn parse_duration(text: &str) -> Result<Duration, InvalidDuration> {
    // Lower case first: humantime reads `30M` as months.
    match humantime::parse_duration(&text.trim().to_ascii_lowercase()) {
        Ok(duration) if !duration.is_zero() && duration <= YEAR => Ok(duration),
        _ => Err(InvalidDuration),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_capital_m_means_minutes() {
        assert_eq!(parse_duration("10M\n"), Ok(Duration::from_secs(600)));
    }

    #[test]
    fn a_duration_has_a_unit_and_is_within_bounds() {
        assert_eq!(parse_duration("365d"), Ok(YEAR));
        for text in ["", "30", "0s", "-5s", "365d1s", "soon", "99999999999999999999h"] {
            assert_eq!(parse_duration(text), Err(InvalidDuration), "{text:?}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn units_add_up_in_either_letter_case(h in 0..999u64, m in 0..999u64, s in 1..999u64) {
            let text = format!(" {h}h{m}m{s}s\r\n");
            let expected = Ok(Duration::from_secs(h * 3600 + m * 60 + s));
            prop_assert_eq!(&parse_duration(&text), &expected);
            prop_assert_eq!(&parse_duration(&text.to_uppercase()), &expected);
        }
    }
}
