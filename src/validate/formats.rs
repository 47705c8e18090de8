//! The forms that names, labels and paths must have.

use crate::diagnostic::{Code, quoted};
use crate::k8s::types::ObjectMeta;
use crate::yaml::Place;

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
            at.error(self.code, format!("{} {}", quoted(text), self.rule()))
                .suggest(text, || self.accepts(&tidied).then_some(&tidied));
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

pub(super) fn labels_and_annotations(metadata: &ObjectMeta, at: &Place<'_>) {
    labels(metadata.labels.iter().flatten(), &at.key("labels"));
    annotations(metadata.annotations.iter().flatten(), 0, &at.key("annotations"));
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
