//! JSON values: reading them, writing them in one key order, and their digests.

mod digest;
mod ext;
mod gather;
mod sort;
mod text;
mod time;
pub(crate) mod versioned;

pub(crate) use self::digest::{DIGEST_PREFIX, digest};
pub(crate) use self::ext::{ValueExt, compact, compact_map, is_blank, to_value};
pub(crate) use self::gather::Gather;
pub(crate) use self::sort::sort_by;
pub(crate) use self::text::{Ordered, in_key_order, to_json, to_pretty_json};
pub(crate) use self::time::Timestamp;
