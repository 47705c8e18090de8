//! The forms that names, labels, numbers and paths must have.

use std::ops::RangeInclusive;

use crate::diagnostic::{Code, Place, alternatives, did_you_mean, quoted};

/// A form of text, and how to describe it.
#[derive(Clone, Copy)]
pub(super) struct Format {
    pub(super) code: Code,
    pub(super) longest: usize,
    /// Completes "must be …".
    pub(super) shape: &'static str,
    pub(super) matches: fn(&str) -> bool,
}

pub(super) const DNS_LABEL: Format = Format {
    code: Code::InvalidName,
    longest: 63,
    shape: "lowercase letters, digits and `-`, starting and ending with a letter or digit",
    matches: is_dns_label,
};

pub(super) const DNS_SUBDOMAIN: Format = Format {
    code: Code::InvalidName,
    longest: 253,
    shape: "lowercase letters, digits, `-` and `.`, starting and ending with a letter or digit",
    matches: |text| text.split('.').all(is_dns_label),
};

pub(super) const LABEL_KEY: Format = Format {
    code: Code::InvalidLabel,
    longest: 253 + 1 + 63,
    shape: "up to 63 letters, digits, `-`, `_` and `.` that start and end with a \
         letter or digit, after an optional `domain/`",
    matches: |text| match text.split_once('/') {
        Some((domain, name)) => DNS_SUBDOMAIN.accepts(domain) && LABEL_VALUE.accepts(name),
        None => LABEL_VALUE.accepts(text),
    },
};

pub(super) const LABEL_VALUE: Format = Format {
    code: Code::InvalidLabel,
    longest: 63,
    shape: "letters, digits, `-`, `_` and `.`, starting and ending with a letter or digit",
    matches: |text| is_word(text, |c| c.is_ascii_alphanumeric(), "-_."),
};

pub(super) const PORT_NAME: Format = Format {
    code: Code::InvalidPort,
    longest: 15,
    shape: "lowercase letters, digits and single `-` between them, with at least one letter",
    matches: |text| {
        is_dns_label(text)
            && !text.contains("--")
            && text.contains(|c: char| c.is_ascii_lowercase())
    },
};

pub(super) const DATA_KEY: Format = Format {
    code: Code::InvalidName,
    longest: 253,
    shape: "letters, digits, `-`, `_` and `.`",
    matches: |text| consists_of(text, "-_.") && text != "." && !text.starts_with(".."),
};

pub(super) const RBAC_NAME: Format = Format {
    code: Code::InvalidName,
    longest: 253,
    shape: "a name without `/`, `%` or control characters",
    matches: |text| {
        !text.contains(|c: char| "/%".contains(c) || c.is_control()) && !matches!(text, "." | "..")
    },
};

pub(super) const RELATIVE_PATH: Format = Format {
    code: Code::InvalidValue,
    longest: 4096,
    shape: "a relative path without `..`",
    matches: |text| !text.starts_with('/') && !has_backstep(text),
};

pub(super) const ABSOLUTE_PATH: Format = Format {
    code: Code::InvalidValue,
    longest: 4096,
    shape: "an absolute path without `..`",
    matches: |text| text.starts_with('/') && !has_backstep(text),
};

pub(super) const IP_ADDRESS: Format = Format {
    code: Code::InvalidValue,
    longest: 45,
    shape: "an IP address",
    matches: |text| text.parse::<core::net::IpAddr>().is_ok(),
};

impl Format {
    pub(super) fn accepts(self, text: &str) -> bool {
        text.len() <= self.longest && (self.matches)(text)
    }

    pub(super) fn rule(self) -> String {
        format!("must be {}", self.shape)
    }

    pub(super) fn require(self, text: &str, at: &Place<'_>) {
        match text {
            "" => drop(at.missing()),
            _ => self.allow(text, at),
        }
    }

    /// Checks text that may be empty.
    pub(super) fn allow(self, text: &str, at: &Place<'_>) {
        if text.len() > self.longest {
            at.error(
                self.code,
                format!("{} is too long: it may have {} characters", quoted(text), self.longest),
            );
        } else if !text.is_empty() && !(self.matches)(text) {
            let tidied = text.trim().to_ascii_lowercase().replace(['_', ' '], "-");
            let help = self.accepts(&tidied).then(|| format!("did you mean {}?", quoted(&tidied)));
            at.error(self.code, format!("{} {}", quoted(text), self.rule())).maybe_help(help);
        }
    }
}

fn is_dns_label(text: &str) -> bool {
    is_word(text, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-")
}

/// Letters at both ends, and letters or `joiners` between.
fn is_word(text: &str, is_letter: fn(char) -> bool, joiners: &str) -> bool {
    text.starts_with(is_letter)
        && text.ends_with(is_letter)
        && text.chars().all(|c| is_letter(c) || joiners.contains(c))
}

/// Whether text has only ASCII letters, digits and `punctuation`.
pub(super) fn consists_of(text: &str, punctuation: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

pub(super) fn has_backstep(path: &str) -> bool {
    path.split('/').any(|part| part == "..")
}

/// An optional string's text, where absent and empty mean the same.
pub(super) fn text(optional: &Option<String>) -> &str {
    optional.as_deref().unwrap_or_default()
}

pub(super) fn require(text: &str, at: &Place<'_>) {
    if text.is_empty() {
        at.missing();
    }
}

pub(super) fn one_of(value: Option<&String>, allowed: &[&str], at: &Place<'_>) {
    if let Some(value) =
        value.filter(|value| !value.is_empty() && !allowed.contains(&value.as_str()))
    {
        at.unknown_value(value, allowed);
    }
}

/// For fields where the API server does not take an empty text for "not set".
pub(super) fn strictly_one_of(value: Option<&String>, allowed: &[&str], at: &Place<'_>) {
    if let Some(value) = value.filter(|value| !allowed.contains(&value.as_str())) {
        at.unknown_value(value, allowed);
    }
}

pub(super) fn require_one_of(value: &str, allowed: &[&str], at: &Place<'_>) {
    if value.is_empty() {
        at.missing().help(format!("write {}", alternatives(allowed)));
    } else if !allowed.contains(&value) {
        at.unknown_value(value, allowed);
    }
}

pub(super) fn within(value: Option<impl Into<i64>>, range: RangeInclusive<i64>, at: &Place<'_>) {
    let Some(value) = value.map(Into::into).filter(|value| !range.contains(value)) else { return };
    let allowed = match range.into_inner() {
        (least, i64::MAX) => format!("{least} or more"),
        (least, most) => format!("from {least} to {most}"),
    };
    at.error(Code::OutOfRange, format!("{} must be {allowed}, not {value}", at.name()));
}

pub(super) fn at_most(count: usize, most: usize, at: &Place<'_>) {
    if count > most {
        at.error(
            Code::LimitExceeded,
            format!("{} may have {most} entries, not {count}", at.name()),
        );
    }
}

pub(super) fn port(number: impl Into<i64>, at: &Place<'_>) {
    let number = number.into();
    if at.node().is_none() && number == 0 {
        at.missing();
    } else if !(1..=65535).contains(&number) {
        at.error(Code::InvalidPort, format!("a port must be from 1 to 65535, not {number}"));
    }
}

/// Requires exactly one of a block's alternative fields, given as (name, is set).
pub(super) fn exactly_one(fields: &[(&str, bool)], at: &Place<'_>) {
    let mut set = fields.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| *name);
    match (set.next(), set.next()) {
        (Some(_), None) => {}
        (Some(first), Some(second)) => excludes(first, &at.key(second)),
        (None, _) => {
            let names: Vec<_> = fields.iter().map(|(name, _)| *name).collect();
            at.error(Code::MissingField, format!("{} needs {}", at.name(), alternatives(&names)));
        }
    }
}

pub(super) fn excludes(other: &str, at: &Place<'_>) {
    at.on_key()
        .error(Code::Conflict, format!("{} cannot be set together with `{other}`", at.name()));
}

/// Requires `name` to be one of the `known` things of some kind.
pub(super) fn refers_to<'a>(
    what: &str,
    name: &str,
    known: impl Iterator<Item = &'a str> + Clone,
    at: &Place<'_>,
) {
    if name.is_empty() {
        at.missing();
    } else if !known.clone().any(|candidate| candidate == name) {
        unknown_reference(what, name, known, at);
    }
}

pub(super) fn unknown_reference<'a>(
    what: &str,
    name: &str,
    known: impl Iterator<Item = &'a str> + Clone,
    at: &Place<'_>,
) {
    at.error(Code::UnknownReference, format!("there is no {what} named {}", quoted(name)))
        .help_with(|| {
            const MOST_SUGGESTIONS: usize = 200;
            let some: Vec<_> = known.clone().take(8).collect();
            did_you_mean(name, known.take(MOST_SUGGESTIONS)).or_else(|| {
                (!some.is_empty()).then(|| format!("declare it, or use {}", alternatives(&some)))
            })
        });
}

/// Reports a field that an API server with default settings refuses or drops.
pub(super) fn behind_feature_gate(gate: &str, at: &Place<'_>) {
    let message = format!(
        "{} needs the feature gate {gate}, which is off by default in Kubernetes 1.34",
        at.name()
    );
    at.on_key()
        .strict_error(Code::ClusterDependent, message)
        .help("if your cluster has it on, pass `--lenient`");
}

pub(super) fn labels<'a>(
    labels: impl IntoIterator<Item = (&'a String, &'a String)>,
    at: &Place<'_>,
) {
    for (key, value) in labels {
        LABEL_KEY.require(key, &at.key(key).on_key());
        LABEL_VALUE.allow(value, &at.key(key));
    }
}

/// `reserved` is how many bytes jenkube's own annotations take on the same object.
pub(super) fn annotations<'a>(
    annotations: impl IntoIterator<Item = (&'a String, &'a String)>,
    reserved: usize,
    at: &Place<'_>,
) {
    const MOST_BYTES: usize = 256 << 10;
    let mut bytes = reserved;
    for (key, value) in annotations {
        if !LABEL_KEY.accepts(&key.to_ascii_lowercase()) {
            LABEL_KEY.require(key, &at.key(key).on_key());
        }
        bytes += key.len() + value.len();
    }
    if bytes > MOST_BYTES {
        let own = (reserved > 0).then(|| {
            format!("{reserved} of them are the intent record, which grows with `spec.master`")
        });
        at.error(
            Code::LimitExceeded,
            format!("the annotations take {bytes} bytes, and Kubernetes allows {MOST_BYTES}"),
        )
        .maybe_help(own);
    }
}
