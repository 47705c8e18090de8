//! What a controller has to watch.

use std::collections::BTreeSet;

use crate::k8s::Kind;
use crate::render::inventory::INVENTORY;

/// The label selector of the objects that jenkube renders, for any Jenkins.
pub(super) const OWN_OBJECTS: &str = "app=jenkins-operator,jenkins-cr";
/// A spec can name such an object of the user's, or of the Helm chart's. Those get no label of jenkube's.
const NAMED_BY_SPECS: [Kind; 6] = [
    Kind::JENKINS,
    Kind::CONFIG_MAP,
    Kind::SECRET,
    Kind::CLAIM,
    Kind::SERVICE_ACCOUNT,
    Kind::STATEFUL_SET,
];

/// The objects of one kind that a controller has to watch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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

impl Watch {
    /// The Jenkins resources. List them first: a [`Cache`](super::Cache) keeps only what they name.
    pub fn resources() -> Self {
        Self::of(Kind::JENKINS)
    }

    fn of(kind: Kind) -> Self {
        let labels = if NAMED_BY_SPECS.contains(&kind) { "" } else { OWN_OBJECTS };
        Self { api_version: kind.api_version, kind: kind.name, plural: kind.plural, labels }
    }
}

/// What to watch besides the [Jenkins resources](Watch::resources). A cluster need not serve them all.
pub fn watches() -> Vec<Watch> {
    let kinds: BTreeSet<_> = INVENTORY.iter().map(|owned| owned.kind).chain([Kind::JOB]).collect();
    kinds.into_iter().map(Watch::of).collect()
}
