//! Moves pins to the newest versions that the image allows.

use std::collections::BTreeMap;

use super::resolve::{Pins, Resolution, pins, resolve};
use super::{Catalog, is_older};
use crate::json::Gather;
use crate::spec::Master;

#[derive(Default)]
pub(crate) struct Upgrade {
    /// The new version of each pin that moves.
    pub(crate) versions: BTreeMap<String, String>,
    /// For each plugin that was asked for and is not at its newest: why not.
    pub(crate) held: BTreeMap<String, String>,
}

/// `names` is empty for all. Other pins move only if one of those needs them newer.
pub(crate) fn upgrade(catalog: &Catalog, master: &Master, names: &[String]) -> Upgrade {
    let present = pins(master);
    let best = newest_set(catalog, master, &present);
    let is_asked = |name: &str| names.is_empty() || names.iter().any(|it| it == name);
    let mut pending =
        Vec::from_iter(best.chosen.keys().map(String::as_str).filter(|it| is_asked(it)));
    let mut versions = BTreeMap::new();
    while let Some(name) = pending.pop() {
        let Some(version) = best.chosen.get(name) else { continue };
        if versions.insert(name.to_owned(), version.clone()).is_some() {
            continue;
        }
        for needed in &catalog.releases[name][version].dependencies {
            let has_to_move = match present.get(needed.name.as_str()) {
                Some(Some(pin)) => is_older(pin, &needed.version),
                Some(None) => true,
                None => !needed.optional,
            };
            pending.extend(has_to_move.then_some(needed.name.as_str()));
        }
    }
    let held = best.held.into_iter().filter(|(name, _)| is_asked(name)).gather();
    Upgrade { versions, held }
}

/// With every pin free that the catalog can move, and none moved back.
fn newest_set(catalog: &Catalog, master: &Master, present: &Pins<'_>) -> Resolution {
    let mut pins = present.clone();
    for plugin in master.all_plugins() {
        let is_catalogued =
            plugin.download_url.is_empty() && !plugin.version.starts_with("incrementals;");
        let is_free = is_catalogued && catalog.releases.contains_key(&plugin.name);
        pins.insert(&plugin.name, if is_free { None } else { present[plugin.name.as_str()] });
    }
    let mut held = BTreeMap::new();
    loop {
        let outcome = resolve(catalog, &pins, catalog.jenkins_version(master));
        let mut staying: Vec<String> = match &outcome {
            Ok(found) => {
                held.extend(found.held.clone());
                let is_behind = |name: &&String| {
                    let pin = present.get(name.as_str()).copied().flatten();
                    pin.is_some_and(|pin| is_older(&found.chosen[*name], pin))
                };
                found.chosen.keys().filter(is_behind).cloned().collect()
            }
            Err(conflicts) => {
                held.extend(conflicts.iter().map(|it| (it.plugin.to_owned(), it.chain.clone())));
                conflicts.iter().map(|it| it.plugin.to_owned()).collect()
            }
        };
        staying.retain(|name| pins.get(name.as_str()) != present.get(name.as_str()));
        if staying.is_empty() {
            // A conflict that is left is between the user's pins, which locking reports.
            return Resolution { held, chosen: outcome.map(|it| it.chosen).unwrap_or_default() };
        }
        let fixed = present.iter().filter(|(name, _)| staying.iter().any(|it| it == *name));
        pins.extend(fixed);
    }
}
