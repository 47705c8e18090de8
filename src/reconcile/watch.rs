//! Which changes in a cluster concern which Jenkins.

use std::collections::{BTreeMap, BTreeSet};

use crate::k8s::Kind;
use crate::render::inventory::INVENTORY;
use crate::spec::layout::Layout;

/// The label selector of the objects that jenkube renders, for any Jenkins.
const OWN_OBJECTS: &str = "app=jenkins-operator,jenkins-cr";

/// The objects of one kind that a controller has to watch.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Watch {
    /// The API version.
    pub api_version: &'static str,
    /// The kind.
    pub kind: &'static str,
    /// The resource's name in URLs.
    pub plural: &'static str,
    /// A label selector; empty for all objects.
    pub labels: &'static str,
}

/// What to watch besides the Jenkins resources.
pub fn watches() -> Vec<Watch> {
    let watched = INVENTORY.iter().filter(|owned| !owned.is_optional());
    let kinds: BTreeSet<_> = watched.map(|owned| owned.kind).collect();
    let watch = |kind: Kind| {
        // The user's own have no labels of jenkube's, and get none.
        let has_users_own = [Kind::CONFIG_MAP, Kind::SECRET].contains(&kind);
        let labels = if has_users_own { "" } else { OWN_OBJECTS };
        Watch { api_version: kind.api_version, kind: kind.name, plural: kind.plural, labels }
    };
    kinds.into_iter().map(watch).collect()
}

/// The name of the Jenkins resource to which an object with these labels belongs.
pub fn owner(labels: &BTreeMap<String, String>) -> Option<&str> {
    labels.get("jenkins-cr").map(String::as_str)
}

/// Whether an object is the state of a Jenkins. Each try stores that, so a write to it must not
/// end the pause before the next try.
pub fn is_state(kind: &str, name: &str, labels: &BTreeMap<String, String>) -> bool {
    kind == "ConfigMap" && owner(labels).is_some_and(|owner| Layout::of(owner).state() == name)
}
