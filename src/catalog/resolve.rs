//! Picks a version for every plugin that the listed ones need.
//!
//! A dependency is only ever a minimum. So each plugin without a pin starts at its newest release,
//! and steps back for as long as that needs more than the pins or Jenkins can give.

use std::collections::{BTreeMap, VecDeque};

use super::version::compare;
use super::{Catalog, Dependency, Release};
use crate::diagnostic::quoted;
use crate::json::Gather;
use crate::spec::Master;

/// The listed plugins. One that floats has `None`.
pub(crate) type Pins<'a> = BTreeMap<&'a str, Option<&'a str>>;

pub(crate) fn pins(master: &Master) -> Pins<'_> {
    let mut pins = Pins::new();
    for plugin in master.all_plugins() {
        let is_free = plugin.floats() && plugin.download_url.is_empty();
        pins.insert(&plugin.name, (!is_free).then(|| plugin.version()));
    }
    pins
}

/// A listed plugin that cannot be had.
pub(crate) struct Conflict<'a> {
    pub(crate) plugin: &'a str,
    pub(crate) chain: String,
    /// Only pins take part, so no further release could resolve it.
    pub(crate) is_between_pins: bool,
}

#[derive(Clone, Copy)]
enum Need<'a> {
    Jenkins(&'a str),
    Plugin(&'a Dependency),
}

struct Resolver<'a> {
    catalog: &'a Catalog,
    pins: &'a Pins<'a>,
    jenkins: Option<&'a str>,
    /// For each plugin, the releases that were given up and why, from the newest.
    rejected: BTreeMap<&'a str, Vec<(&'a Release, Need<'a>)>>,
}

pub(crate) struct Resolution {
    /// The version of each plugin of the closure that has no pin.
    pub(crate) chosen: BTreeMap<String, String>,
    /// For each of those that is not at its newest, the chain from its newest to the limit.
    pub(crate) held: BTreeMap<String, String>,
}

pub(crate) fn resolve<'a>(
    catalog: &'a Catalog,
    pins: &'a Pins<'a>,
    jenkins: Option<&'a str>,
) -> Result<Resolution, Vec<Conflict<'a>>> {
    let mut resolver = Resolver { catalog, pins, jenkins, rejected: BTreeMap::new() };
    loop {
        let closure = resolver.closure();
        // An optional dependency binds only while something else brings it in, so those come last.
        let unmet = [false, true].map(|optional| resolver.unmet(&closure, optional));
        let is_free = |(name, ..): &&(&str, _, _)| resolver.pin(name).is_none();
        let free =
            unmet.iter().map(|unmet| unmet.iter().filter(is_free).copied().collect::<Vec<_>>());
        if let Some(to_reject) = free.into_iter().find(|free| !free.is_empty()) {
            for (name, release, need) in to_reject {
                resolver.rejected.entry(name).or_default().push((release, need));
            }
            continue;
        }
        let exhausted = pins.keys().filter(|name| closure[*name].is_none()).filter_map(|name| {
            let (release, need) = *resolver.rejected.get(name)?.first()?;
            Some((*name, release, need))
        });
        let conflicts = unmet.into_iter().flatten().chain(exhausted);
        let conflicts: Vec<_> = conflicts
            .map(|(plugin, release, need)| Conflict {
                plugin,
                chain: resolver.chain(plugin, release, need),
                is_between_pins: resolver.pin(plugin).is_some()
                    && match need {
                        Need::Jenkins(_) => true,
                        Need::Plugin(dependency) => resolver.pin(&dependency.name).is_some(),
                    },
            })
            .collect();
        if !conflicts.is_empty() {
            return Err(conflicts);
        }
        let free = || closure.iter().filter(|(name, _)| resolver.pin(name).is_none());
        let chosen = free().filter_map(|(name, it)| Some(((*name).into(), (*it)?.version.clone())));
        let held = free().filter_map(|(name, _)| {
            let (release, need) = *resolver.rejected.get(name)?.first()?;
            Some(((*name).into(), resolver.chain(name, release, need)))
        });
        return Ok(Resolution { chosen: chosen.gather(), held: held.gather() });
    }
}

type Closure<'a> = BTreeMap<&'a str, Option<&'a Release>>;

impl<'a> Resolver<'a> {
    fn pin(&self, name: &str) -> Option<&'a str> {
        *self.pins.get(name)?
    }

    /// `None` for a pin that the catalog lacks, and when no release is left.
    fn choice(&self, name: &str) -> Option<&'a Release> {
        if let Some(pin) = self.pin(name) {
            return self.catalog.releases.get(name)?.get(pin);
        }
        let rejected = self.rejected.get(name).map_or(&[][..], Vec::as_slice);
        self.catalog
            .newest(name, |release| !rejected.iter().any(|(it, _)| it.version == release.version))
    }

    fn closure(&self) -> Closure<'a> {
        let mut closure = Closure::new();
        let mut pending = VecDeque::from_iter(self.pins.keys().copied());
        while let Some(name) = pending.pop_front() {
            closure.entry(name).or_insert_with(|| {
                let release = self.choice(name);
                let dependencies = release.iter().flat_map(|release| &release.dependencies);
                pending.extend(dependencies.filter(|it| !it.optional).map(|it| it.name.as_str()));
                release
            });
        }
        closure
    }

    fn unmet(
        &self,
        closure: &Closure<'a>,
        optional: bool,
    ) -> Vec<(&'a str, &'a Release, Need<'a>)> {
        let is_unmet = |dependency: &&Dependency| {
            let Some(chosen) = closure.get(dependency.name.as_str()) else { return false };
            let version = self.pin(&dependency.name).or(chosen.map(|it| it.version.as_str()));
            dependency.optional == optional
                && // What a URL holds under `latest` is not known.
            version.is_none_or(|it| it != "latest" && compare(it, &dependency.version).is_lt())
        };
        let unmet = closure.iter().filter_map(|(name, release)| {
            let (release, core) = ((*release)?, (*release)?.required_core.as_str());
            let is_too_new = !optional && self.jenkins.is_some_and(|it| compare(it, core).is_lt());
            let plugin = || release.dependencies.iter().find(is_unmet).map(Need::Plugin);
            Some((*name, release, is_too_new.then_some(Need::Jenkins(core)).or_else(plugin)?))
        });
        unmet.collect()
    }

    /// From a listed plugin to the limit that it runs into.
    fn chain(&self, mut name: &'a str, mut release: &'a Release, mut need: Need<'a>) -> String {
        const LONGEST: usize = 30;
        let mut links = Vec::new();
        while links.len() < LONGEST {
            let subject = format!("{} {}", quoted(name), release.version);
            let dependency = match need {
                Need::Plugin(dependency) => dependency,
                Need::Jenkins(core) => {
                    let jenkins = self.jenkins.unwrap_or_default();
                    links.push(format!(
                        "{subject} needs Jenkins {core} or later, but the image has {jenkins}"
                    ));
                    break;
                }
            };
            let verb = if dependency.optional { "works only with" } else { "needs" };
            let link = format!(
                "{subject} {verb} {} {} or later",
                quoted(&dependency.name),
                dependency.version
            );
            // The oldest release that would do asks for the least.
            let rejected = self.rejected.get(dependency.name.as_str()).into_iter().flatten();
            let would_do =
                rejected.rev().find(|(it, _)| compare(&it.version, &dependency.version).is_ge());
            match (self.pin(&dependency.name), would_do) {
                (Some(pin), _) => links.push(format!("{link}, but that is pinned at {pin}")),
                (None, None) => links.push(format!("{link}, which the catalog does not have")),
                (None, Some(next)) => {
                    links.push(link);
                    (name, (release, need)) = (&dependency.name, *next);
                    continue;
                }
            }
            break;
        }
        crate::diagnostic::printable(&links.join("; "))
    }
}
