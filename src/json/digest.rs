//! SHA-256 digests as text.

use sha2::{Digest, Sha256};

pub(crate) const DIGEST_PREFIX: &str = "sha256:";

/// The prefix and 64 hexadecimal digits.
pub(crate) fn digest(text: &str) -> String {
    let nibbles = Sha256::digest(text).into_iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    let digits = nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16));
    DIGEST_PREFIX.chars().chain(digits).collect()
}
