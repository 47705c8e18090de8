//! Every difference between two normalised values, each at a path that names list items.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::Value;

use super::normalize::{has_free_keys, identity};
use crate::json::{Gather, ValueExt, sort_by};

/// Field names, map keys and item identities, from the root down.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Path(Vec<Segment>);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Segment {
    name: String,
    /// Named by the user rather than by the API, and so written in brackets.
    is_key: bool,
}

impl Path {
    pub(crate) fn field(&self, name: &str) -> Self {
        self.join(name, false)
    }

    pub(crate) fn key(&self, name: &str) -> Self {
        self.join(name, true)
    }

    fn join(&self, name: &str, is_key: bool) -> Self {
        let name = name.to_owned();
        Self(self.0.iter().cloned().chain([Segment { name, is_key }]).collect())
    }

    /// For matching with slice patterns.
    pub(crate) fn names(&self) -> Vec<&str> {
        self.0.iter().map(|segment| segment.name.as_str()).collect()
    }

    fn last(&self) -> &str {
        self.0.last().map_or("", |segment| &segment.name)
    }

    /// What `root` holds at this path.
    pub(crate) fn find<'v>(&self, root: &'v Value) -> Option<&'v Value> {
        let mut value = root;
        let mut parent = "";
        for Segment { name, .. } in &self.0 {
            value = match value {
                Value::Array(items) => by_identity(parent, items).remove(name)?,
                _ => value.get(name)?,
            };
            parent = name;
        }
        Some(value)
    }
}

impl fmt::Display for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Segment { name, is_key }) in self.0.iter().enumerate() {
            match (is_key, index) {
                (true, _) => write!(formatter, "[{name}]")?,
                (false, 0) => formatter.write_str(name)?,
                (false, _) => write!(formatter, ".{name}")?,
            }
        }
        Ok(())
    }
}

/// A set of paths that can say quickly whether another lies above, at or below one of them.
pub(crate) struct PathSet(BTreeSet<Path>);

impl PathSet {
    pub(crate) fn of(changes: &[Change]) -> Self {
        Self(changes.iter().map(|change| change.path.clone()).gather())
    }

    pub(crate) fn overlaps(&self, path: &Path) -> bool {
        let at_or_below =
            self.0.range(path..).next().is_some_and(|next| next.0.starts_with(&path.0));
        at_or_below
            || (1..path.0.len()).any(|length| self.0.contains(&Path(path.0[..length].to_vec())))
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Change {
    pub(crate) path: Path,
    pub(crate) from: Option<Value>,
    pub(crate) to: Option<Value>,
}

/// Sorted by path. A list item that only one side has is one change; otherwise changes are leaves.
pub(crate) fn diff(from: &Value, to: &Value) -> Vec<Change> {
    let mut changes = Changes(Vec::new());
    changes.compare(&Path::default(), Some(from), Some(to));
    sort_by(&mut changes.0, |a, b| a.path.cmp(&b.path));
    changes.0
}

struct Changes(Vec<Change>);

impl Changes {
    fn note(&mut self, path: Path, from: Option<&Value>, to: Option<&Value>) {
        self.0.push(Change { path, from: from.cloned(), to: to.cloned() });
    }

    fn compare(&mut self, path: &Path, from: Option<&Value>, to: Option<&Value>) {
        if from == to {
            return;
        }
        let both = |is: fn(&Value) -> bool| from.is_none_or(is) && to.is_none_or(is);
        let old = from.unwrap_or(&Value::Null);
        let new = to.unwrap_or(&Value::Null);
        if both(Value::is_object) && old.fields().chain(new.fields()).next().is_some() {
            let keys: BTreeSet<_> = old.fields().chain(new.fields()).map(|(key, _)| key).gather();
            for key in keys {
                self.compare(
                    &path.join(key, has_free_keys(path.last())),
                    old.get(key),
                    new.get(key),
                );
            }
        } else if both(Value::is_array) && identity(path.last(), &Value::Null).is_some() {
            self.compare_items(path, old.items(), new.items());
        } else {
            self.note(path.clone(), from, to);
        }
    }

    fn compare_items(&mut self, path: &Path, from: &[Value], to: &[Value]) {
        let list = path.last();
        let old = by_identity(list, from);
        let new = by_identity(list, to);
        for identity in old.keys().chain(new.keys()).gather::<BTreeSet<_>>() {
            match (old.get(identity).copied(), new.get(identity).copied()) {
                (from, to) if from == to => {}
                (from @ Some(_), to @ Some(_)) => self.compare(&path.key(identity), from, to),
                (from, to) => self.note(path.key(identity), from, to),
            }
        }
        let unchanged =
            |item: &&Value| old.get(item["name"].text()) == new.get(item["name"].text());
        let [from, to] = [from, to].map(|items| items.iter().filter(unchanged));
        match list {
            "env" => self.compare_expansions(path, expansions(from), expansions(to)),
            "initContainers" if !from.clone().eq(to.clone()) => {
                let [from, to] =
                    [from, to].map(|items| items.map(|item| item["name"].clone()).collect());
                self.note(path.field("order"), Some(&from), Some(&to));
            }
            _ => {}
        }
    }

    fn compare_expansions(
        &mut self,
        path: &Path,
        from: BTreeMap<&str, Value>,
        to: BTreeMap<&str, Value>,
    ) {
        for (name, expanded) in &from {
            self.compare(&path.key(name).field("expands"), Some(expanded), to.get(name));
        }
    }
}

/// A second item of one identity is called `identity#2`.
fn by_identity<'v>(list: &str, items: &'v [Value]) -> BTreeMap<String, &'v Value> {
    let mut counts = BTreeMap::<String, usize>::new();
    let identified = items.iter().map(|item| {
        let identity = identity(list, item).unwrap_or_default();
        match *counts.entry(identity.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => (identity, item),
            count => (format!("{identity}#{count}"), item),
        }
    });
    identified.gather()
}

/// For each variable that uses `$(VAR)`, the references that expand: those defined before it.
/// This is all that the order of variables means.
fn expansions<'v>(env: impl Iterator<Item = &'v Value>) -> BTreeMap<&'v str, Value> {
    let mut defined = BTreeSet::new();
    let mut expansions = BTreeMap::new();
    for variable in env {
        let name = variable["name"].text();
        let value = variable["value"].text();
        if value.contains("$(") {
            // `$$` is an escaped dollar sign.
            let value = value.replace("$$", " ");
            let references =
                value.split("$(").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
            expansions
                .insert(name, references.filter(|reference| defined.contains(reference)).collect());
        }
        defined.insert(name);
    }
    expansions
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn paths(from: Value, to: Value) -> Vec<String> {
        diff(&from, &to).iter().map(|change| change.path.to_string()).collect()
    }

    #[test]
    fn init_containers_may_be_added_anywhere_but_not_swapped() {
        let pod = |names: &[&str]| {
            json!({
                "initContainers": names.iter().map(|name| json!({ "name": name })).collect::<Value>(),
            })
        };
        assert_eq!(paths(pod(&["a", "b"]), pod(&["x", "a", "b"])), ["initContainers[x]"]);
        assert_eq!(paths(pod(&["a", "b"]), pod(&["b", "a"])), ["initContainers.order"]);
    }

    #[test]
    fn an_empty_block_differs_from_none() {
        assert_eq!(paths(json!({}), json!({ "emptyDir": {} })), ["emptyDir"]);
    }
}
