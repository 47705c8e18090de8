//! What people have changed inside Jenkins, as `by-hand.groovy` reports it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use crate::validate::ValidJenkins;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ByHand {
    pub(crate) plugins: Vec<Archive>,
    /// `None` if Jenkins has no record of what was applied, or cannot export it.
    #[serde(default)]
    pub(crate) settings: Option<Vec<ChangedSetting>>,
    /// By a key under `jenkins` that no file has declared so far, the names of its items.
    #[serde(default)]
    pub(crate) undeclared_lists: BTreeMap<String, Vec<String>>,
    /// The domain and the ID of each credential that no file has declared. The global domain is empty.
    #[serde(default)]
    pub(crate) credentials: Vec<[String; 2]>,
}

/// A plugin in the home.
#[derive(Clone, Deserialize)]
pub(crate) struct Archive {
    pub(crate) name: String,
    pub(crate) version: String,
    /// Its required dependencies.
    pub(crate) needs: Vec<String>,
    /// The version that the last start installed; `None` for a plugin that it did not install.
    pub(crate) chosen: Option<String>,
}

/// A declared setting that is no longer as it was applied. Both values are in the form of the export.
#[derive(Clone, Deserialize)]
pub(crate) struct ChangedSetting {
    /// Its keys, with dots between them.
    pub(crate) path: String,
    /// `bundle`, or the name of a base script.
    pub(crate) script: String,
    pub(crate) applied: Value,
    pub(crate) now: Value,
}

/// The plugins that neither the spec nor the last start accounts for, directly or as a dependency.
pub(crate) fn installed<'a>(archives: &'a [Archive], jenkins: &ValidJenkins) -> Vec<&'a Archive> {
    let is_root = |it: &&Archive| it.chosen.is_some() || jenkins.spec.master.has_plugin(&it.name);
    let mut pending = Vec::from_iter(archives.iter().filter(is_root).map(|it| &it.name));
    let mut accounted = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if accounted.insert(name) {
            pending.extend(archives.iter().filter(|it| it.name == *name).flat_map(|it| &it.needs));
        }
    }
    let mut others = Vec::from_iter(archives.iter().filter(|it| !accounted.contains(&it.name)));
    others.sort_unstable_by_key(|it| &it.name);
    others
}

/// The plugins that someone has updated in Jenkins, unless the spec pins that version by now.
pub(crate) fn updated<'a>(archives: &'a [Archive], jenkins: &ValidJenkins) -> Vec<&'a Archive> {
    let is_updated = |archive: &&Archive| {
        let mut listed = jenkins.intent.plugins();
        archive.chosen.as_ref().is_some_and(|chosen| *chosen != archive.version)
            && !listed.any(|it| it.name == archive.name && it.version == archive.version)
    };
    archives.iter().filter(is_updated).collect()
}
