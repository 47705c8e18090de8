//! What tells one object from another.

use serde_json::Value;

use crate::json::ValueExt;

/// It sorts by kind and then by name, so that names with one prefix are neighbours.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Identity<'a> {
    pub(crate) kind: &'a str,
    pub(crate) name: &'a str,
    /// Empty if the object names none.
    pub(crate) namespace: &'a str,
}

impl<'a> Identity<'a> {
    pub(crate) fn of(object: &'a Value) -> Self {
        Self { kind: object.kind(), name: object.name(), namespace: object.namespace() }
    }
}
