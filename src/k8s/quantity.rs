//! Kubernetes quantities, compared by exact value.

use std::fmt;
use std::str::FromStr;

const NANOS_PER_UNIT: i128 = 1_000_000_000;
const NANOS_PER_MILLI: i128 = 1_000_000;
/// Kubernetes caps a quantity with a binary suffix at the largest 64-bit integer.
const LARGEST_BINARY: i128 = i64::MAX as i128 * NANOS_PER_UNIT;
const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// From 10⁻⁹ upwards, in steps of 10³.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

/// An amount in billionths, the finest step that Kubernetes keeps.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ParsedQuantity(i128);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum QuantityError {
    #[error("it must start with a number")]
    NoNumber,
    #[error("its unit is not one of m, k, M, G, T, P, E, Ki, Mi, Gi, Ti, Pi, Ei")]
    UnknownSuffix,
    #[error("it is too large")]
    TooLarge,
}

impl ParsedQuantity {
    pub(crate) const ZERO: Self = Self(0);

    /// The API server rounds a container's resources up to thousandths.
    pub(crate) fn rounded_to_milli(self) -> Self {
        let millis = self.0.unsigned_abs().div_ceil(NANOS_PER_MILLI as u128);
        Self((millis as i128 * self.0.signum()).saturating_mul(NANOS_PER_MILLI))
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    /// An amount of memory, rounded down.
    pub(crate) fn mebibytes(self) -> i64 {
        ((self.0 / NANOS_PER_UNIT) >> 20).try_into().unwrap_or(i64::MAX)
    }

    pub(crate) fn is_whole(self) -> bool {
        self.0 % NANOS_PER_UNIT == 0
    }

    pub(crate) fn is_multiple_of(self, step: Self) -> bool {
        self.0.checked_rem(step.0) == Some(0)
    }
}

impl FromStr for ParsedQuantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (whole, rest) = split_digits(unsigned);
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            return Err(QuantityError::NoNumber);
        }
        // Decimal digits, least significant first: the product with 2⁶⁰ fits no machine integer.
        let mut digits: Vec<u8> =
            whole.bytes().chain(fraction.bytes()).rev().map(|digit| digit - b'0').collect();
        let binary_steps =
            BINARY_SUFFIXES.iter().position(|binary| *binary == suffix).map(|index| index + 1);
        let exponent = match binary_steps {
            Some(_) => 0,
            None => decimal_exponent(suffix).ok_or(QuantityError::UnknownSuffix)?,
        };
        for _ in 0..binary_steps.unwrap_or(0) {
            multiply_by_1024(&mut digits);
        }
        let nanos = shift_rounding_up(&digits, i64::from(exponent) + 9 - fraction.len() as i64);
        let nanos = match binary_steps {
            Some(_) => nanos.map_or(LARGEST_BINARY, |nanos| nanos.min(LARGEST_BINARY)),
            None => nanos.ok_or(QuantityError::TooLarge)?,
        };
        Ok(Self(if text.starts_with('-') { -nanos } else { nanos }))
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn decimal_exponent(suffix: &str) -> Option<i32> {
    match DECIMAL_SUFFIXES.iter().position(|decimal| *decimal == suffix) {
        Some(index) => Some(index as i32 * 3 - 9),
        None => suffix.strip_prefix(['e', 'E'])?.parse().ok(),
    }
}

fn multiply_by_1024(digits: &mut Vec<u8>) {
    digits.extend([0; 4]);
    let mut carry = 0;
    for digit in digits {
        carry += u32::from(*digit) * 1024;
        *digit = (carry % 10) as u8;
        carry /= 10;
    }
}

/// `digits` × 10^`shift`, rounded away from zero; `None` when it overflows.
fn shift_rounding_up(digits: &[u8], shift: i64) -> Option<i128> {
    let (dropped, kept) = digits.split_at((-shift).clamp(0, digits.len() as i64) as usize);
    let value = kept
        .iter()
        .rev()
        .try_fold(0_i128, |value, digit| value.checked_mul(10)?.checked_add((*digit).into()))?;
    if value != 0 && shift > 0 {
        return value.checked_mul(10_i128.checked_pow(shift.try_into().ok()?)?);
    }
    value.checked_add(dropped.iter().any(|digit| *digit != 0).into())
}

/// One spelling for each value: the shorter of its decimal and its binary form.
impl fmt::Display for ParsedQuantity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 {
            return formatter.write_str("0");
        }
        let (count, steps) = factor_out(self.0, 1000, DECIMAL_SUFFIXES.len() - 1);
        let decimal = format!("{count}{}", DECIMAL_SUFFIXES[steps]);
        let binary = match factor_out(self.0 / NANOS_PER_UNIT, 1024, BINARY_SUFFIXES.len()) {
            (count, steps @ 1..) if self.is_whole() && self.0.abs() <= LARGEST_BINARY => {
                Some(format!("{count}{}", BINARY_SUFFIXES[steps - 1]))
            }
            _ => None,
        };
        let binary = binary.filter(|binary| binary.len() <= decimal.len());
        formatter.write_str(&binary.unwrap_or(decimal))
    }
}

fn factor_out(mut count: i128, base: i128, most_steps: usize) -> (i128, usize) {
    let mut steps = 0;
    while steps < most_steps && count % base == 0 {
        count /= base;
        steps += 1;
    }
    (count, steps)
}

/// The valid spelling of a near miss such as `4GB` or `512 mi`.
pub(crate) fn respell(text: &str) -> Option<String> {
    let unit_start = text.find(|c: char| !c.is_ascii_digit() && c != '.')?;
    let (number, unit) = text.split_at(unit_start);
    let unit = unit.trim().to_ascii_uppercase();
    let prefix = unit.trim_end_matches('B').trim_end_matches('I');
    let respelled = format!("{number}{prefix}i");
    respelled.parse::<ParsedQuantity>().is_ok().then_some(respelled)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_values_have_one_spelling() {
        for (text, canonical) in [
            ("1000m", "1"),
            ("1073741824", "1Gi"),
            ("0.5", "500m"),
            (".5Gi", "512Mi"),
            ("1.5Gi", "1536Mi"),
            ("262144k", "250Mi"),
            ("1e3", "1k"),
            ("12E-1", "1200m"),
            ("1E", "1E"),
            ("+1.", "1"),
            ("-1.5", "-1500m"),
            ("0.1Ki", "102400m"),
            ("0e999999999", "0"),
            ("1e-999999999", "1n"),
            ("0.0000000011", "2n"),
            ("9007199254740993", "9007199254740993"),
            ("0.00000000000000000086736173798840355Ei", "1000000001n"),
            ("100Ei", "9223372036854775807"),
        ] {
            let amount: ParsedQuantity = text.parse().unwrap();
            assert_eq!(amount.to_string(), canonical, "{text}");
            assert_eq!(canonical.parse(), Ok(amount), "{text}");
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (text, error) in [
            ("", QuantityError::NoNumber),
            ("Gi", QuantityError::NoNumber),
            ("4GB", QuantityError::UnknownSuffix),
            ("1K", QuantityError::UnknownSuffix),
            ("1.2.3", QuantityError::UnknownSuffix),
            ("1e", QuantityError::UnknownSuffix),
            ("1e40", QuantityError::TooLarge),
        ] {
            assert_eq!(text.parse::<ParsedQuantity>(), Err(error), "{text}");
        }
    }

    #[test]
    fn near_misses_are_respelled() {
        assert_eq!(respell("4GB").as_deref(), Some("4Gi"));
        assert_eq!(respell("512 mib").as_deref(), Some("512Mi"));
        assert_eq!(respell("2 cores"), None);
    }
}
