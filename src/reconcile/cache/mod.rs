//! A controller's copy of what its watches report.
//!
//! It has one rule: it may only conclude that there is nothing to do. It writes nothing,
//! so any plan that writes is made again, by [`control`](super::control), from live reads.

mod check;
mod content;
mod store;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

pub use self::check::{CachedJenkins, Check};
use self::content::SharedFiles;
use self::store::{Entry, Index, Key, Metadata, State, Store};
use super::{Controller, Goal, Query, Reported, Watch, watches};
use crate::diagnostic::Source;
use crate::json::{ValueExt, digest};
use crate::k8s::Kind;
use crate::spec::layout::Layout;

/// What a watch reports. An object is JSON text: it may be too large to hold in any other way.
#[derive(Clone, Copy)]
pub enum WatchEvent<'a> {
    /// A list begins, and each object that exists follows.
    ListStarted,
    /// This object was listed, created or changed.
    Stored(&'a str),
    /// This object was deleted.
    Deleted(&'a str),
    /// The list is complete.
    ListDone,
    /// The cluster does not serve the kind.
    NotServed,
    /// The kind cannot be watched at present.
    Unreadable,
}

/// The Jenkins resources, and the objects that they read. Of any other object it keeps only a digest of the name.
pub struct Cache {
    /// `None` for all namespaces.
    namespace: Option<String>,
    controller: Arc<Controller>,
    /// How often each Jenkins is asked how it is, while the fleet is small.
    ask_every: Duration,
    stores: BTreeMap<&'static str, Store>,
    resources: BTreeMap<Key, Resource>,
    /// From an object or a list to the resources that read it.
    readers: Index,
    files: SharedFiles,
}

#[derive(Default)]
struct Resource {
    namespace: String,
    name: String,
    /// A digest of the generation and the metadata that a person edits.
    generation: String,
    /// Its keys in `readers`, each with the kind.
    reads: Vec<(&'static str, Key)>,
    /// Since the last check, a person has edited the resource or a reconcile has failed.
    needs_reconcile: bool,
    /// When Jenkins itself is next asked. `None` before the first check.
    next_question: Option<i64>,
    /// How often it has been asked, counted from a number that differs across the fleet.
    questions: i64,
    /// For each kind, the highest `resourceVersion` that the last live reconcile saw; and when it ended.
    seen: BTreeMap<&'static str, u64>,
    seen_at: i64,
}

impl Cache {
    /// For a controller of one namespace, or with `None` of all.
    pub fn new(
        namespace: Option<String>,
        controller: Arc<Controller>,
        ask_every: Duration,
    ) -> Self {
        let all = watches().into_iter().chain([Watch::resources()]);
        let stores = all.map(|watch| (watch.kind, Store::new(watch))).collect();
        Self {
            namespace,
            controller,
            ask_every,
            stores,
            resources: BTreeMap::new(),
            readers: Index::default(),
            files: SharedFiles::default(),
        }
    }

    /// Returns the namespace and name of each Jenkins resource that the event concerns or removes.
    pub fn apply(&mut self, watch: &Watch, event: WatchEvent<'_>) -> Vec<(String, String)> {
        let before = self.resources.len();
        let concerned = self.apply_to_the_store(watch, event);
        self.controller.count(before, self.resources.len());
        concerned
    }

    fn apply_to_the_store(
        &mut self,
        watch: &Watch,
        event: WatchEvent<'_>,
    ) -> Vec<(String, String)> {
        let Some(store) = self.stores.get_mut(watch.kind) else { return Vec::new() };
        let mut concerned = BTreeSet::new();
        let mut gone = Vec::new();
        match event {
            WatchEvent::ListStarted => store.start_list(),
            WatchEvent::Stored(json) => {
                concerned = self.store(watch.kind, json).unwrap_or_default()
            }
            WatchEvent::Deleted(json) => {
                gone.extend(self.identify(watch.kind, json).map(|(key, _)| key));
            }
            WatchEvent::ListDone => {
                let was_served = store.state != State::NotServed;
                store.state = State::Listed;
                gone = store.unconfirmed();
                // A spec may have been waiting for this API.
                if !was_served {
                    concerned.extend(self.resources.keys());
                }
            }
            WatchEvent::NotServed => {
                *store = Store { state: State::NotServed, ..Store::new(*watch) }
            }
            WatchEvent::Unreadable => store.state = State::Unreadable,
        }
        for key in &gone {
            let keys = self.stores.get_mut(watch.kind).map(|store| store.remove(*key));
            concerned.extend(self.readers_of(keys.unwrap_or_default()));
        }
        let resources = concerned.iter().filter_map(|key| self.resources.get(key));
        let names = resources.map(|it| (it.namespace.clone(), it.name.clone())).collect();
        for key in gone {
            if let Some(resource) = self.resources.remove(&key) {
                self.replace_reads(key, &resource.reads, &[]);
                self.controller.slots.note(&resource.namespace, &resource.name, None);
            }
        }
        names
    }

    /// Takes in the objects with which a live reconcile has [ended](super::Event::Observed).
    pub fn learn(&mut self, namespace: &str, name: &str, objects: &[Value], unix_seconds: i64) {
        let mut seen = BTreeMap::new();
        for object in objects.iter().filter(|it| self.covers(it.namespace())).collect::<Vec<_>>() {
            let Some(store) = self.stores.get_mut(object.kind()) else { continue };
            let version = object.metadata("resourceVersion").text();
            if store.watch.labels.is_empty() || Layout::of(name).selects(object) {
                let newest: &mut u64 = seen.entry(store.watch.kind).or_default();
                *newest = version.parse().unwrap_or(0).max(*newest);
            }
            // The watch reported this version before any spec named the object.
            let key = Key::object(object.kind(), object.namespace(), object.name());
            if let Some(entry) = store.entries.get_mut(&key)
                && *entry.version == *version
                && entry.content.is_none()
                && is_read(&self.readers, key, entry)
            {
                entry.content = Some(self.files.pack(object.kind(), &object.to_string()));
            }
        }
        if let Some(resource) = self.resources.get_mut(&resource_key(namespace, name)) {
            resource.seen = seen;
            resource.seen_at = unix_seconds;
        }
    }

    /// The next check then asks for a reconcile, whatever its own plan says.
    pub fn note_failure(&mut self, namespace: &str, name: &str) {
        if let Some(resource) = self.resources.get_mut(&resource_key(namespace, name)) {
            resource.needs_reconcile = true;
        }
    }

    fn covers(&self, namespace: &str) -> bool {
        self.namespace.as_ref().is_none_or(|watched| watched == namespace)
    }

    /// Also notes how far the watch has come.
    fn identify(&mut self, kind: &str, json: &str) -> Option<(Key, Metadata)> {
        let metadata = Metadata::of(json)?;
        let store = self.stores.get_mut(kind)?;
        store.newest = store.newest.max(metadata.resource_version.parse().unwrap_or(0));
        Some((Key::object(kind, &metadata.namespace, &metadata.name), metadata))
    }

    fn store(&mut self, kind: &'static str, json: &str) -> Option<BTreeSet<Key>> {
        let (key, metadata) = self.identify(kind, json)?;
        if self.stores.get_mut(kind)?.confirm(key, &metadata.resource_version) {
            return None;
        }
        let is_news = if kind == Kind::JENKINS.name {
            self.register(key, &metadata, json)
        } else {
            // Each try stores the state, which must not end the pause before the next try.
            metadata.owner().is_none_or(|owner| Layout::of(owner).state() != metadata.name)
        };
        let list = metadata.owner().map(|owner| Key::list(kind, &metadata.namespace, owner));
        let mut entry = Entry::new(&metadata.resource_version, list);
        entry.content = is_read(&self.readers, key, &entry).then(|| self.files.pack(kind, json));
        let store = self.stores.get_mut(kind)?;
        let mut keys = store.remove(key);
        keys.extend(entry.keys(key));
        store.insert(key, entry);
        is_news.then(|| self.readers_of(keys))
    }

    fn readers_of(&self, keys: Vec<Key>) -> BTreeSet<Key> {
        keys.into_iter().flat_map(|key| self.readers.get(key)).collect()
    }

    /// Notes what a Jenkins resource reads. Returns whether the resource is new or edited.
    fn register(&mut self, key: Key, metadata: &Metadata, json: &str) -> bool {
        let Metadata { namespace, name, uid, generation, deletion_timestamp, annotations, .. } =
            metadata;
        let generation =
            digest(&format!("{uid} {generation} {deletion_timestamp:?} {annotations:?}"));
        let earlier = self.resources.get(&key);
        if earlier.is_some_and(|it| it.generation == generation) {
            return false;
        }
        let needs_reconcile = earlier.is_some();
        // Every resource is listed before any is planned, so no restart can take this slot first.
        if earlier.is_none() && Reported::of(json).holds_a_slot {
            self.controller.slots.inherit(namespace, name);
        }
        // Even an invalid resource is backed up once its Pod runs.
        let mut reads = vec![
            (Kind::JENKINS.name, key),
            (Kind::POD.name, Key::list(Kind::POD.name, namespace, name)),
        ];
        for target in self.controller.policy.targets(&[Source::new(name, json)]).targets {
            for query in
                [target.queries(Goal::Control), target.further_queries(Goal::Control, &[])].concat()
            {
                let kind = self.stores.get_key_value(&*query.kind).map(|(kind, _)| *kind);
                reads.extend(kind.zip(key_of(&query)));
            }
        }
        reads.shrink_to_fit();
        let earlier = self.resources.remove(&key).unwrap_or_default();
        self.replace_reads(key, &earlier.reads, &reads);
        let resource = Resource {
            namespace: namespace.clone(),
            name: name.clone(),
            generation,
            reads,
            needs_reconcile,
            ..earlier
        };
        self.resources.insert(key, resource);
        true
    }

    /// Drops the content of each object that has lost its last reader.
    fn replace_reads(&mut self, reader: Key, old: &[(&str, Key)], new: &[(&str, Key)]) {
        for (_, key) in old {
            self.readers.0.remove(&(*key, reader));
        }
        self.readers.0.extend(new.iter().map(|(_, key)| (*key, reader)));
        for (kind, key) in old {
            let Some(store) = self.stores.get_mut(*kind) else { continue };
            for key in store.members.get(*key).chain([*key]) {
                let entry = store.entries.get_mut(&key);
                if let Some(entry) = entry.filter(|entry| !is_read(&self.readers, key, entry)) {
                    entry.content = None;
                }
            }
        }
    }
}

fn is_read(readers: &Index, key: Key, entry: &Entry) -> bool {
    entry.keys(key).any(|key| readers.get(key).next().is_some())
}

fn resource_key(namespace: &str, name: &str) -> Key {
    Key::object(Kind::JENKINS.name, namespace, name)
}

/// `None` for a list by other labels than those of a Jenkins.
fn key_of(query: &Query) -> Option<Key> {
    let Query { kind, namespace, labels, .. } = query;
    match &query.name {
        Some(name) => Some(Key::object(kind, namespace, name)),
        None => {
            Some(Key::list(kind, namespace, labels.strip_prefix(&Layout::of("").label_selector())?))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_held_only_while_a_jenkins_names_it() {
        let secrets = watches().into_iter().find(|it| it.kind == "Secret").unwrap();
        let metadata = |name: &str, version: usize| {
            let version_text = version.to_string();
            json!({ "name": name, "namespace": "a", "generation": version, "resourceVersion": version_text })
        };
        let resource = |version, secret: &str| {
            let spec = json!({ "groovyScripts": { "secret": { "name": secret }, "inline": { "a.groovy": "a" } } });
            let metadata = metadata("ci", version);
            json!({ "apiVersion": "jenkins.io/v1alpha2", "kind": "Jenkins", "metadata": metadata, "spec": spec })
                .to_string()
        };
        let secret = json!({ "kind": "Secret", "metadata": metadata("theirs", 1) });
        let key = Key::object("Secret", "a", "theirs");
        let is_held = |cache: &Cache| cache.stores["Secret"].entries[&key].content.is_some();

        let mut cache = Cache::new(None, Arc::default(), Duration::from_secs(900));
        cache.apply(&secrets, WatchEvent::Stored(&secret.to_string()));
        for (version, named, expected) in
            [(2, "other", false), (3, "theirs", true), (4, "other", false), (5, "theirs", true)]
        {
            cache.apply(&Watch::resources(), WatchEvent::Stored(&resource(version, named)));
            cache.learn("a", "ci", std::slice::from_ref(&secret), 0);
            assert_eq!(is_held(&cache), expected, "version {version}");
        }
        cache.apply(&Watch::resources(), WatchEvent::Deleted(&resource(6, "theirs")));
        assert!(!is_held(&cache));
    }
}
