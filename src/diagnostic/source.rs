//! Input text with the name that diagnostics give it.

use super::{Code, Diagnostic};

/// The largest input that is read, in bytes.
pub const MAX_INPUT_BYTES: usize = 64 << 20;

/// YAML or JSON text holding any number of Kubernetes objects.
#[derive(Clone)]
pub struct Source {
    name: String,
    text: Result<String, Unreadable>,
}

#[derive(Debug, Clone, Copy, thiserror::Error)]
enum Unreadable {
    #[error("the input is larger than the limit of 64 MiB")]
    TooLarge,
    #[error("the input is not UTF-8, nor UTF-16 with a byte order mark")]
    Encoding { line: u32, column: u32 },
}

impl Source {
    /// Wraps text. Diagnostics carry `name` as their `file`.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let mut text = text.into();
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        let fits = text.len() <= MAX_INPUT_BYTES;
        Self { name: name.into(), text: fits.then_some(text).ok_or(Unreadable::TooLarge) }
    }

    /// Decodes UTF-8, or UTF-16 with a byte order mark. Bytes that are neither
    /// become a diagnostic of the call that reads this source.
    pub fn from_bytes(name: impl Into<String>, bytes: Vec<u8>) -> Self {
        let decoded = match bytes.as_slice() {
            _ if bytes.len() > MAX_INPUT_BYTES => Err(Unreadable::TooLarge),
            [0xff, 0xfe, rest @ ..] => decode_utf16(rest, u16::from_le_bytes),
            [0xfe, 0xff, rest @ ..] => decode_utf16(rest, u16::from_be_bytes),
            _ => String::from_utf8(bytes).map_err(|error| {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                undecodable_after(&String::from_utf8_lossy(valid))
            }),
        };
        match decoded {
            Ok(text) => Self::new(name, text),
            Err(_) => Self { name: name.into(), text: decoded },
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn text(&self) -> Result<&str, Box<Diagnostic>> {
        self.text.as_deref().map_err(|cause| {
            let mut diagnostic = match *cause {
                Unreadable::TooLarge => Diagnostic::error(Code::LimitExceeded, cause.to_string()),
                Unreadable::Encoding { line, column } => Diagnostic {
                    line: Some(line),
                    column: Some(column),
                    help: Some("save the file as UTF-8".into()),
                    ..Diagnostic::error(Code::Encoding, cause.to_string())
                },
            };
            diagnostic.file = Some(self.name.clone());
            Box::new(diagnostic)
        })
    }
}

// The text can hold Secrets.
impl std::fmt::Debug for Source {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut source = formatter.debug_struct("Source");
        source.field("name", &self.name).finish_non_exhaustive()
    }
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Unreadable> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(decoded.map_err(|_| undecodable_after(&text))?);
    }
    match odd_byte {
        [] => Ok(text),
        _ => Err(undecodable_after(&text)),
    }
}

fn undecodable_after(valid: &str) -> Unreadable {
    let last_line = valid.rsplit('\n').next().unwrap_or_default();
    Unreadable::Encoding {
        line: valid.matches('\n').count() as u32 + 1,
        column: last_line.chars().count() as u32 + 1,
    }
}
