//! What an unquoted word means under the YAML 1.1 rules that kubectl follows.

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scalar<'a> {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(&'a str),
}

impl<'a> Scalar<'a> {
    pub(crate) fn is_null(plain: &str) -> bool {
        matches!(plain, "" | "~" | "null" | "Null" | "NULL")
    }

    pub(crate) fn resolve(plain: &'a str) -> Self {
        match plain {
            _ if Self::is_null(plain) => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
                Self::Bool(true)
            }
            "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off"
            | "OFF" => Self::Bool(false),
            _ => number(plain).unwrap_or(Self::Text(plain)),
        }
    }
}

fn number(plain: &str) -> Option<Scalar<'static>> {
    if !plain.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        return None;
    }
    let digits = plain.replace('_', "");
    if let Some(integer) = integer(&digits) {
        return Some(Scalar::Integer(integer));
    }
    // JSON has no infinity, so `.inf` and `1e999` stay text.
    let float = digits.parse::<f64>().ok().filter(|f| f.is_finite())?;
    // A whole number reaches the API server without its fraction.
    Some(if float.fract() == 0.0 && float.abs() < 1e15 {
        Scalar::Integer(float as i128)
    } else {
        Scalar::Float(float)
    })
}

fn integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

impl From<Scalar<'_>> for Value {
    fn from(scalar: Scalar<'_>) -> Self {
        match scalar {
            Scalar::Null => Self::Null,
            Scalar::Bool(value) => value.into(),
            Scalar::Integer(value) => serde_json::Number::from_i128(value)
                .map_or_else(|| (value as f64).into(), Self::Number),
            Scalar::Float(value) => value.into(),
            Scalar::Text(text) => text.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Scalar::{self, *};

    #[test]
    fn words_mean_what_they_mean_to_kubectl() {
        for (plain, meaning) in [
            ("0644", Integer(420)),
            ("0o17", Integer(15)),
            ("-0x1F", Integer(-31)),
            ("1_000", Integer(1000)),
            ("089", Integer(89)),
            ("1e3", Integer(1000)),
            ("1.10", Float(1.1)),
            ("Off", Bool(false)),
            ("y", Bool(true)),
            ("~", Null),
            ("oFF", Text("oFF")),
            ("1.2.3", Text("1.2.3")),
            ("1:30", Text("1:30")),
            ("-inf", Text("-inf")),
            ("++1", Text("++1")),
            ("2020-01-01", Text("2020-01-01")),
        ] {
            assert_eq!(Scalar::resolve(plain), meaning, "{plain}");
        }
    }
}
