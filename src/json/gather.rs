//! Collects into a sorted map or set by inserting. `collect` sorts first, and each use of it adds its
//! own copy of the sort to the wasm module, about half a KB after gzip.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

pub(crate) trait Gather: Iterator + Sized {
    /// The same as `collect`, for a map, a set or a JSON object.
    fn gather<C: Sorted<Self::Item>>(self) -> C {
        let mut collection = C::empty();
        self.for_each(|item| collection.add(item));
        collection
    }
}

impl<I: Iterator> Gather for I {}

pub(crate) trait Sorted<T> {
    fn empty() -> Self;
    fn add(&mut self, item: T);
}

impl<T: Ord> Sorted<T> for BTreeSet<T> {
    fn empty() -> Self {
        Self::new()
    }

    fn add(&mut self, item: T) {
        self.insert(item);
    }
}

impl<K: Ord, V> Sorted<(K, V)> for BTreeMap<K, V> {
    fn empty() -> Self {
        Self::new()
    }

    fn add(&mut self, (key, value): (K, V)) {
        self.insert(key, value);
    }
}

impl<K: Into<String>, V: Into<Value>> Sorted<(K, V)> for Value {
    fn empty() -> Self {
        Self::Object(Map::new())
    }

    fn add(&mut self, (key, value): (K, V)) {
        if let Self::Object(fields) = self {
            fields.insert(key.into(), value.into());
        }
    }
}
