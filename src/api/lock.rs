//! Pins the whole closure of a spec's plugins, in the user's own text.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::spec_text;
use crate::catalog::resolve::{pins, resolve};
use crate::catalog::upgrade::{Upgrade, upgrade};
use crate::catalog::{Catalog, is_jenkins_version, security, version_in_tag};
use crate::diagnostic::{Code, Diagnostic, Source, did_you_mean, has_errors, printable, quoted};
use crate::input::{Input, LoadedJenkins};
use crate::json::Gather;
use crate::model::Options;
use crate::report::upgrade::{PluginMove, Upgraded};
use crate::spec::{Master, Plugin};
use crate::yaml::Place;

/// The result of [`lock`] and of [`upgrade`](crate::upgrade()).
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Locked {
    /// The input with its plugins pinned; empty when any diagnostic is an error.
    pub text: String,
    /// With [`Options::upgrade`], what has moved in each resource.
    pub upgraded: Vec<Upgraded>,
    /// Errors and warnings.
    pub diagnostics: Vec<Diagnostic>,
}

/// Pins every plugin that a Jenkins resource needs, and sets `latestPlugins: false`. Pins that are
/// there stay, unless [`Options::upgrade`] names them, and so do comments and layout.
pub fn lock(source: &Source, catalog: &Catalog, options: &Options) -> Locked {
    rewrite(source, catalog, options, |resource, at, upgraded| {
        let master = &resource.jenkins.spec.master;
        let wanted = match &options.upgrade {
            None => pinned(master, catalog, at)?,
            Some(names) => {
                let (moved, held) = with_moved_pins(master, names, catalog, at);
                let wanted = pinned(&moved, catalog, at)?;
                upgraded.push(Upgraded::of(
                    &resource.jenkins.name,
                    moves(master, &wanted, catalog),
                    held,
                ));
                wanted
            }
        };
        write_pins(resource, &wanted, at, options)
    })
}

pub(super) fn write_pins(
    resource: &LoadedJenkins<'_>,
    wanted: &Master,
    at: &Place<'_>,
    options: &Options,
) -> Option<String> {
    let edited = spec_text::with_plugins(resource, wanted, at, options);
    if edited.is_none() {
        at.error(Code::CannotLock, "the pins cannot be written into this text")
            .help(spec_text::HELP);
    }
    edited
}

/// Has `edit` rewrite the document of each resource. It gets the place of `master`.
pub(super) fn rewrite(
    source: &Source,
    catalog: &Catalog,
    options: &Options,
    mut edit: impl FnMut(&LoadedJenkins<'_>, &Place<'_>, &mut Vec<Upgraded>) -> Option<String>,
) -> Locked {
    let Input { resources, mut diagnostics, .. } =
        Input::require_jenkins(std::slice::from_ref(source), options);
    diagnostics.retain(|found| found.code != Code::FloatingVersion.as_str());
    diagnostics.extend(catalog.diagnostics.iter().cloned());
    let original = source.text().unwrap_or_default();
    let mut text = String::new();
    let mut copied = 0;
    let mut upgraded = Vec::new();
    if has_errors(&diagnostics) {
        return Locked { text, upgraded, diagnostics };
    }
    for resource in &resources {
        let document = resource.document.text();
        let edited = resource.document.inspect(options.lenient, &mut diagnostics, |root| {
            edit(resource, &root.key("spec").key("master"), &mut upgraded)
        });
        let start = document.as_ptr().addr() - original.as_ptr().addr();
        if let Some((before, edited)) = original.get(copied..start).zip(edited) {
            text.extend([before, &edited]);
            copied = start + document.len();
        }
    }
    text += &original[copied..];
    if has_errors(&diagnostics) {
        return Locked { text: String::new(), upgraded: Vec::new(), diagnostics };
    }
    Locked { text, upgraded, diagnostics }
}

/// The URLs of Jenkins' public update center, for `version` or else that of the spec's image.
pub fn public_catalog(source: &Source, version: Option<&str>, options: &Options) -> [String; 2] {
    let resources = Input::load(std::slice::from_ref(source), options).resources;
    let images = resources.iter().filter_map(|it| it.jenkins.spec.master.jenkins());
    let tagged = images.filter_map(|it| version_in_tag(&it.image)).next();
    let version = version.filter(|it| is_jenkins_version(it)).or(tagged);
    let query = version.map(|it| format!("?version={it}")).unwrap_or_default();
    [
        format!("https://updates.jenkins.io/update-center.json{query}"),
        "https://updates.jenkins.io/current/plugin-versions.json".into(),
    ]
}

/// Also returns what holds each plugin back.
pub(super) fn with_moved_pins(
    master: &Master,
    names: &[String],
    catalog: &Catalog,
    at: &Place<'_>,
) -> (Master, Vec<String>) {
    for name in names.iter().filter(|name| !master.has_plugin(name)) {
        at.key("plugins")
            .error(
                Code::InvalidOption,
                format!("`--upgrade` names {}, which the spec does not list", quoted(name)),
            )
            .help_with(|| did_you_mean(name, master.all_plugins().map(|it| it.name.as_str())));
    }
    let Upgrade { versions, held } = upgrade(catalog, master, names);
    let mut moved = master.clone();
    for plugin in moved.plugins_mut() {
        if let Some(version) = versions.get(&plugin.name) {
            plugin.version.clone_from(version);
        }
    }
    (moved, held.into_values().collect())
}

pub(super) fn moves(before: &Master, after: &Master, catalog: &Catalog) -> Vec<PluginMove> {
    let before = pins(before);
    let moves = pins(after).into_iter().filter_map(|(name, to)| {
        let from = before.get(name).copied().flatten();
        let to = to.filter(|to| from != Some(to))?;
        Some(PluginMove {
            name: printable(name),
            from: from.map(printable),
            to: printable(to),
            closes: from.map(|from| security::closed(catalog, name, from, to)).unwrap_or_default(),
        })
    });
    moves.collect()
}

/// `master` as it should read.
pub(super) fn pinned(master: &Master, catalog: &Catalog, at: &Place<'_>) -> Option<Master> {
    if master.skip_plugins {
        at.key("skipPlugins")
            .warning(Code::NoEffect, "there is nothing to pin: the plugins are the image's");
        return None;
    }
    let listed = || master.plugins_at(at).into_iter();
    listed().for_each(|(plugin, at)| require_known(plugin, catalog, &at));
    let jenkins = catalog.jenkins_version(master);
    if jenkins.is_none() {
        let message =
            "the image does not say which Jenkins it has, so the plugins may be too new for it";
        let at = at.key("containers").index(0).key("image");
        at.warning(Code::UnknownJenkinsVersion, message).help("give `--jenkins-version`");
    }
    if at.has_errors() {
        return None;
    }
    let pins = pins(master);
    let chosen = resolve(catalog, &pins, jenkins).map_err(|conflicts| {
        let chains: BTreeMap<_, _> = conflicts.into_iter().map(|it| (it.plugin, it.chain)).gather();
        for (chain, at) in
            listed().filter_map(|(plugin, at)| Some((chains.get(&*plugin.name)?, at)))
        {
            at.key("version").error(Code::PluginConflict, chain).help(
                "raise what is too old, or remove a pin to have it chosen; with \
                 `plugin-versions.json` as a further catalog, older releases are tried too",
            );
        }
    });
    let chosen = chosen.ok()?.chosen;
    let mut wanted = master.clone();
    for plugin in wanted.plugins_mut() {
        if let Some(version) = chosen.get(&*plugin.name) {
            plugin.version.clone_from(version);
        } else if let Some(listed) = master.added_plugins().find(|it| it.name == plugin.name) {
            // A default base plugin is written out as the entry that overrides it.
            plugin.clone_from(listed);
        }
    }
    // A default base plugin that `plugins` lists is pinned there alone. `[]` would mean none at all.
    let is_default_list = at.key("basePlugins").node().is_none();
    let is_listed = |plugin: &Plugin| master.added_plugins().any(|it| it.name == plugin.name);
    if let Some(base) = &mut wanted.base_plugins
        && is_default_list
        && !base.iter().all(is_listed)
    {
        base.retain(|plugin| !is_listed(plugin));
    }
    let unlisted = chosen.iter().filter(|(name, _)| !pins.contains_key(name.as_str()));
    wanted.plugins.extend(unlisted.map(|(name, version)| Plugin {
        name: name.clone(),
        version: version.clone(),
        ..Plugin::default()
    }));
    wanted.latest_plugins = Some(false);
    Some(wanted)
}

fn require_known(plugin: &Plugin, catalog: &Catalog, at: &Place<'_>) {
    let name = quoted(&plugin.name);
    let releases = catalog.releases.get(&plugin.name);
    let is_elsewhere =
        !plugin.download_url.is_empty() || plugin.version.starts_with("incrementals;");
    match releases {
        Some(releases) if releases.contains_key(&plugin.version) => {}
        _ if is_elsewhere => {
            let message =
                format!("the catalog does not know what {name} needs, so that is not pinned");
            at.warning(Code::NotInCatalog, message).help("list its dependencies yourself");
        }
        Some(_) if plugin.floats() => {}
        Some(_) => {
            let message =
                format!("the catalog has no version {} of {name}", quoted(&plugin.version));
            at.key("version")
                .error(Code::NotInCatalog, message)
                .help(catalog.other_versions(plugin));
        }
        None => at
            .key("name")
            .error(Code::NotInCatalog, format!("the catalog has no plugin {name}"))
            .help_with(|| did_you_mean(&plugin.name, catalog.releases.keys().map(String::as_str))),
    }
}
