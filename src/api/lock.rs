//! Pins the whole closure of a spec's plugins, in the user's own text.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::catalog::resolve::{pins, resolve};
use crate::catalog::upgrade::{Upgrade, upgrade};
use crate::catalog::{Catalog, is_jenkins_version, security, version_in_tag};
use crate::diagnostic::{Code, Diagnostic, Source, did_you_mean, has_errors, printable, quoted};
use crate::input::{Input, LoadedJenkins};
use crate::json::{Gather, to_value};
use crate::model::Options;
use crate::report::upgrade::{PluginMove, Upgraded};
use crate::spec::{Master, Plugin};
use crate::yaml::Place;
use crate::yaml::edit::{self, Step};

/// The result of [`lock`].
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
        let lenient = options.lenient;
        let locked = resource.document.inspect(lenient, &mut diagnostics, |root| {
            let at = root.key("spec").key("master");
            let master = &resource.jenkins.spec.master;
            let wanted = match &options.upgrade {
                None => pinned(master, catalog, &at)?,
                Some(names) => {
                    let (moved, held) = with_moved_pins(master, names, catalog, &at);
                    let wanted = pinned(&moved, catalog, &at)?;
                    let moves = moves(master, &wanted, catalog);
                    upgraded.push(Upgraded { jenkins: resource.jenkins.name.clone(), moves, held });
                    wanted
                }
            };
            let edited = rewritten(resource, &wanted, &at)
                .filter(|edited| says(edited, resource, &wanted, options));
            if edited.is_none() {
                at.error(Code::CannotLock, "the pins cannot be written into this text").help(
                    "write the resource as a `v1alpha2` document of its own, with no alias or `<<` \
                     on the way to its plugins; `jenkube convert` does most of that",
                );
            }
            edited.filter(|edited| edited != document)
        });
        let start = document.as_ptr().addr() - original.as_ptr().addr();
        if let Some((before, locked)) = original.get(copied..start).zip(locked) {
            text.extend([before, &locked]);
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
fn with_moved_pins(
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
    for plugin in moved.base_plugins.iter_mut().flatten().chain(&mut moved.plugins) {
        if let Some(version) = versions.get(&plugin.name) {
            plugin.version.clone_from(version);
        }
    }
    (moved, held.into_values().collect())
}

fn moves(before: &Master, after: &Master, catalog: &Catalog) -> Vec<PluginMove> {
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
fn pinned(master: &Master, catalog: &Catalog, at: &Place<'_>) -> Option<Master> {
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
    for plugin in wanted.base_plugins.iter_mut().flatten().chain(&mut wanted.plugins) {
        if let Some(version) = chosen.get(&*plugin.name) {
            plugin.version.clone_from(version);
        } else if let Some(listed) = master.plugins.iter().find(|it| it.name == plugin.name) {
            // A default base plugin is written out as the entry that overrides it.
            plugin.clone_from(listed);
        }
    }
    // A default base plugin that `plugins` lists is pinned there alone. `[]` would mean none at all.
    let is_default_list = at.key("basePlugins").node().is_none();
    let is_listed = |plugin: &Plugin| master.plugins.iter().any(|it| it.name == plugin.name);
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

fn rewritten(resource: &LoadedJenkins<'_>, wanted: &Master, at: &Place<'_>) -> Option<String> {
    let master = &resource.jenkins.spec.master;
    let mut text = resource.document.text().to_owned();
    let path =
        |below: &[Step<'static>]| [&[Step::Key("spec"), Step::Key("master")], below].concat();
    if master.latest_plugins != wanted.latest_plugins {
        text = edit::set(&text, &path(&[Step::Key("latestPlugins")]), &json!(false))?;
    }
    for (key, was, next) in [
        ("basePlugins", master.base(), wanted.base()),
        ("plugins", &master.plugins, &wanted.plugins),
    ] {
        // Default base plugins are written out, or an upgrade of jenkube would move them.
        let written = at.key(key).node().map_or(0, |list| list.items().len());
        let is_text = |index| at.key(key).index(index).node().is_some_and(|it| it.text().is_some());
        for (index, (_, next)) in
            was.iter().zip(next).enumerate().take(written).filter(|(_, (was, next))| was != next)
        {
            let mut path = path(&[Step::Key(key), Step::Index(index)]);
            let value = if is_text(index) {
                as_text(next)
            } else {
                path.push(Step::Key("version"));
                json!(next.version)
            };
            text = edit::set(&text, &path, &value)?;
        }
        let write = if is_text(0) { as_text } else { |plugin: &Plugin| to_value(plugin) };
        let added: Vec<Value> = next.iter().skip(written).map(write).collect();
        if !added.is_empty() {
            text = edit::append(&text, &path(&[Step::Key(key)]), &added)?;
        }
    }
    Some(text)
}

fn as_text(plugin: &Plugin) -> Value {
    let text = format!("{}:{}:{}", plugin.name, plugin.version, plugin.download_url);
    text.trim_end_matches(':').into()
}

/// Whether `edited` is the same resource, with `wanted` as its `master` and no other change.
fn says(edited: &str, resource: &LoadedJenkins<'_>, wanted: &Master, options: &Options) -> bool {
    let source = [Source::new("", edited)];
    let mut expected = resource.jenkins.spec.clone();
    expected.master.clone_from(wanted);
    let specs: Vec<_> = Input::load(&source, options)
        .resources
        .into_iter()
        .map(|it| it.jenkins.spec.clone())
        .collect();
    specs == [expected]
}
