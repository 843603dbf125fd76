//! Reads Kubernetes quantities, exactly.

use crate::v1beta2::Quantity;

impl Quantity {
    /// How many of `unit` it holds, rounded up. Nothing if it is malformed, negative or too large.
    pub fn in_units_of(&self, unit: u64) -> Option<i64> {
        let (numerator, denominator) = match self {
            Self::Number(number) => (u128::try_from(*number).ok()?, 1),
            Self::Text(text) => fraction(text.trim())?,
        };
        numerator.div_ceil(denominator.checked_mul(unit.into())?).try_into().ok()
    }
}

fn fraction(text: &str) -> Option<(u128, u128)> {
    let text = text.strip_prefix('+').unwrap_or(text);
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let (number, suffix) = text.split_at(end);
    let (whole, decimals) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{decimals}").parse().ok()?;

    let position =
        |prefixes: &[&str]| (0..).zip(prefixes).find(|(_, p)| **p == suffix).map(|(at, _)| at);
    let binary = position(&["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]);
    let decimal = position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]);
    let (twos, tens): (i32, i32) = match (binary, decimal) {
        (Some(steps), _) => (10 * steps, 0),
        (_, Some(steps)) => (0, 3 * steps - 9),
        _ => (0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
    };
    let tens = tens.checked_sub(decimals.len().try_into().ok()?)?;
    let (scaled, power) =
        (digits.checked_mul(1 << twos)?, 10u128.checked_pow(tens.unsigned_abs())?);
    Some(if tens < 0 { (scaled, power) } else { (scaled.checked_mul(power)?, 1) })
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    const MEGA: u64 = 1_000_000;
    const MEBI: u64 = 1 << 20;

    fn read(text: &str, unit: u64) -> Option<i64> {
        Quantity::Text(text.into()).in_units_of(unit)
    }

    #[test]
    fn every_notation_is_rounded_up() {
        for (text, unit, expected) in [
            ("2G", MEGA, 2000),
            ("1.1G", MEGA, 1100),
            ("+2e9\n", MEGA, 2000),
            ("1000001", MEGA, 2),
            ("500m", MEGA, 1),
            ("0", MEGA, 0),
            (".5Gi", MEBI, 512),
            ("4G", MEBI, 3815),
            ("1E", 1, 1_000_000_000_000_000_000),
            ("15E-1", 1, 2),
        ] {
            assert_eq!(read(text, unit), Some(expected), "{text}");
        }
        for text in ["", ".", "G", "-1", "1GB", "1.2.3", "1 G", "8Ei", "1e99", "1e1.5"] {
            assert_eq!(read(text, 1), None, "{text}");
        }
        assert_eq!(Quantity::Number(-1).in_units_of(1), None);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

        #[test]
        fn spellings_of_one_amount_agree(n in 0..1_000_000i64) {
            let expected = Quantity::Number(n * 1000).in_units_of(MEBI);
            for text in [format!("{n}k"), format!("{n}e3"), format!("0.{n:06}G"), format!("{n}000000m")] {
                prop_assert_eq!(read(&text, MEBI), expected, "{}", text);
            }
        }

        #[test]
        fn no_text_panics(text in "[-+0-9.eEKMGiué]{0,48}") {
            prop_assert!(read(&text, MEGA).is_none_or(|units| units >= 0));
        }
    }
}
