//! The objects of one kind, as a watch has reported them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::content::Content;
use crate::reconcile::Watch;
use crate::spec::layout::Layout;

/// A digest of an object's names, which takes a tenth of their memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key(pub(super) u128);

impl Key {
    pub(super) fn object(kind: &str, namespace: &str, name: &str) -> Self {
        Self::of(&[kind, namespace, name].join("/"))
    }

    pub(super) fn of(text: &str) -> Self {
        let digest: [u8; 32] = Sha256::digest(text).into();
        Self(digest[..16].iter().fold(0, |key, byte| key << 8 | u128::from(*byte)))
    }

    /// A number below `whole`, by which a fleet's work is spread over time.
    pub(super) fn share_of(self, whole: i64) -> i64 {
        (self.0 as i64).rem_euclid(whole)
    }

    /// Stands for the objects of a kind that have the labels of one Jenkins.
    pub(super) fn list(kind: &str, namespace: &str, jenkins: &str) -> Self {
        Self::object(kind, namespace, &format!("/{jenkins}"))
    }
}

/// Pairs of keys, to be looked up by the first.
#[derive(Default)]
pub(super) struct Index(pub(super) BTreeSet<(Key, Key)>);

impl Index {
    pub(super) fn get(&self, key: Key) -> impl Iterator<Item = Key> {
        self.0.range((key, Key(0))..=(key, Key(u128::MAX))).map(|(_, found)| *found)
    }
}

/// What the cache reads of every object.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Metadata {
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) uid: String,
    pub(super) generation: i64,
    pub(super) resource_version: String,
    pub(super) deletion_timestamp: Option<String>,
    pub(super) labels: BTreeMap<String, String>,
    pub(super) annotations: BTreeMap<String, String>,
}

impl Metadata {
    pub(super) fn of(json: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Object {
            metadata: Metadata,
        }
        Some(serde_json::from_str::<Object>(json).ok()?.metadata)
    }

    /// The Jenkins whose labels the object has.
    pub(super) fn owner(&self) -> Option<&str> {
        Layout::owner_by(&self.labels)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    /// The first list is not complete.
    Listing,
    Listed,
    NotServed,
    Unreadable,
}

pub(super) struct Entry {
    pub(super) version: Box<str>,
    /// The list that has this object.
    pub(super) list: Option<Key>,
    /// `None` for an object that no Jenkins reads.
    pub(super) content: Option<Content>,
    /// Whether the watch has reported the object since its last list began.
    is_confirmed: bool,
}

impl Entry {
    pub(super) fn new(version: &str, list: Option<Key>) -> Self {
        Self { version: version.into(), list, content: None, is_confirmed: true }
    }

    /// The keys under which a Jenkins may read the object `key`.
    pub(super) fn keys(&self, key: Key) -> impl Iterator<Item = Key> + use<> {
        [key].into_iter().chain(self.list)
    }
}

pub(super) struct Store {
    pub(super) watch: Watch,
    pub(super) state: State,
    /// The highest `resourceVersion` that the watch has reported.
    pub(super) newest: u64,
    pub(super) entries: BTreeMap<Key, Entry>,
    /// From a list to its objects.
    pub(super) members: Index,
}

impl Store {
    pub(super) fn new(watch: Watch) -> Self {
        Self {
            watch,
            state: State::Listing,
            newest: 0,
            entries: BTreeMap::new(),
            members: Index::default(),
        }
    }

    /// Whether the store has this version of the object already.
    pub(super) fn confirm(&mut self, key: Key, version: &str) -> bool {
        let entry = self.entries.get_mut(&key).filter(|entry| *entry.version == *version);
        entry.map(|entry| entry.is_confirmed = true).is_some()
    }

    pub(super) fn insert(&mut self, key: Key, entry: Entry) {
        self.members.0.extend(entry.list.map(|list| (list, key)));
        self.entries.insert(key, entry);
    }

    /// Returns the keys under which the object may have been read.
    pub(super) fn remove(&mut self, key: Key) -> Vec<Key> {
        let Some(entry) = self.entries.remove(&key) else { return Vec::new() };
        if let Some(list) = entry.list {
            self.members.0.remove(&(list, key));
        }
        entry.keys(key).collect()
    }

    pub(super) fn start_list(&mut self) {
        self.entries.values_mut().for_each(|entry| entry.is_confirmed = false);
    }

    /// At the end of a list, the objects that were deleted while nothing watched.
    pub(super) fn unconfirmed(&self) -> Vec<Key> {
        self.entries.iter().filter(|(_, it)| !it.is_confirmed).map(|(key, _)| *key).collect()
    }

    /// Adds the object if it exists. `None` if it does, and its content was not kept.
    pub(super) fn read(&self, key: Key, objects: &mut Vec<Value>) -> Option<()> {
        let Some(entry) = self.entries.get(&key) else { return Some(()) };
        let mut object = entry.content.as_ref()?.to_value()?;
        // The items of a list come without these.
        object["apiVersion"] = self.watch.api_version.into();
        object["kind"] = self.watch.kind.into();
        objects.push(object);
        Some(())
    }
}
